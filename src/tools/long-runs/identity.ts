/** What a run's results depend on, as text that can be stored and compared. */
import { programIdentity, type ProgramIdentity } from "../../codegen/shared/identity.js";
import { showShape } from "../../runtime/host/arguments.js";
import { showScalar } from "../../runtime/host/formatting.js";
import type { CompileJob } from "../compile/job.js";
import { hashArray } from "../run/results.js";
import type { Argument, Arguments } from "../run/runners.js";
import type { Signature } from "../run/signature.js";

type Texts = Readonly<Record<string, string>>;

export interface Identity extends ProgramIdentity {
  readonly kernel: string;
  readonly arguments: Texts;
}

export function identityOf(
  job: CompileJob,
  texts: ReadonlyMap<string, string>,
  signature: Signature,
  args: Arguments,
): Identity {
  const { sources, options } = programIdentity(texts, job.options);
  const given = signature.parameters.filter(({ name }) => args.has(name));
  const shown = given.map(({ name, type }) => {
    const value = args.get(name) as Argument;
    return [
      name,
      typeof value === "object"
        ? `${showShape(value.shape)} sha256 ${hashArray(value)}`
        : showScalar(type, Number(value), "print"),
    ];
  });
  return { sources, kernel: signature.name, options, arguments: Object.fromEntries(shown) };
}

function changes(before: Texts, now: Texts): string[] {
  const [earlier, later] = [before, now].map((texts) => new Map(Object.entries(texts)));
  const show = (text: string = "not given"): string => text.replace(/(sha256 \w{8})\w+/, "$1…");
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .filter((name) => earlier.get(name) !== later.get(name))
    .map((name) => `\`${name}\` was ${show(earlier.get(name))}, and is now ${show(later.get(name))}`);
}

/** Each way in which this run is not the one that saved a state. A source file may have been moved or renamed. */
export function differences(saved: Identity, now: Identity): string[] {
  const changed = now.sources.flatMap(({ name, sha256 }, k) => {
    const before = saved.sources.at(k);
    if (before?.sha256 === sha256) return [];
    return before?.name === name
      ? `the source of ${name} has changed`
      : `the program was ${before?.name ?? "without an include"}, and is now ${name}`;
  });
  if (changed.length > 0) return changed.slice(0, 1);
  if (saved.kernel !== now.kernel) return [`the kernel was \`${saved.kernel}\`, and is now \`${now.kernel}\``];
  return [...changes(saved.options, now.options), ...changes(saved.arguments, now.arguments)];
}
