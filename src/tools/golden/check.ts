/** Holds outputs against a golden, for `run --golden` and for the vitest matcher. */
import { counted } from "../../diagnostics/diagnostic.js";
import { NUMERICS_VERSION } from "../../ir/numerics-1/thresholds.js";
import { compareArrays, comparisonLines, type Comparison } from "../arrays/compare.js";
import { readGolden, writeGolden, type Golden, type Origin, type Stored } from "./store.js";
import type { WholeArray } from "../arrays/gather.js";
import { decodeNpy } from "../arrays/npy.js";

/** Which goldens may be written. These are vitest's three modes for snapshots. */
export type Updating = "all" | "new" | "none";

export interface GoldenReport {
  readonly status: "matched" | "written" | "updated" | "differs" | "missing";
  readonly ok: boolean;
  /** The outputs that differ. */
  readonly differences: readonly Comparison[];
  readonly lines: readonly string[];
}

const scalarIn = ({ data }: WholeArray): number => Number(data.at(-1));

/** A scalar whose type is not known, as one of the other side's type if that holds it. */
function retyped(array: WholeArray, { dtype, shape }: WholeArray): WholeArray {
  const x = scalarIn(array);
  const fits = dtype.startsWith("float")
    ? dtype === "float32" && Object.is(Math.fround(x), x)
    : dtype !== "bool" && Number.isInteger(x);
  return fits && shape.length === 0 ? { ...array, dtype } : array;
}

function compareOutput(kept: Golden["outputs"][number], now: Stored): Comparison | undefined {
  if (kept.bytes.equals(now.bytes)) return undefined;
  const [a, b] = [kept.array, decodeNpy(now.bytes)];
  const isLoose =
    (kept.untyped || now.untyped) && [a, b].every(({ shape, dtype }) => shape.length === 0 && dtype !== "bool");
  if (isLoose && Object.is(scalarIn(a), scalarIn(b))) return undefined;
  const [comparison] = compareArrays(now.name, kept.untyped ? retyped(a, b) : a, now.untyped ? retyped(b, a) : b);
  return comparison.ok ? undefined : comparison;
}

function changesOfOrigin(kept: Origin, now: Origin): string[] {
  if (kept.kernel && now.kernel && kept.kernel !== now.kernel)
    return [`note: the golden was made by the kernel \`${kept.kernel}\``];
  const [before, after] = [kept, now].map((it) => new Map(Object.entries(it.arguments ?? {})));
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => before.get(name) !== after.get(name),
  );
  if (!kept.arguments || !now.arguments || changed.length === 0) return [];
  return [`note: the golden was made with another ${changed.map((name) => `\`${name}\``).join(", ")}`];
}

function changeOfNumerics({ numerics = 1 }: Golden): string[] {
  if (numerics === NUMERICS_VERSION) return [];
  return [`note: the golden was made with numerics version ${numerics}, and this stencilc has ${NUMERICS_VERSION}`];
}

function compareAll(golden: Golden, outputs: readonly Stored[]): Pick<GoldenReport, "differences" | "lines"> {
  const keptAs = (name: string): Golden["outputs"][number] | undefined => golden.outputs.find((it) => it.name === name);
  const differences = outputs.flatMap((output) => {
    const kept = keptAs(output.name);
    return (kept && compareOutput(kept, output)) ?? [];
  });
  const lines = [
    ...differences.flatMap((it) => comparisonLines(it, ["in the golden", "now"])),
    ...outputs.filter(({ name }) => !keptAs(name)).map(({ name }) => `${name}: the golden has no such output`),
    ...golden.outputs
      .filter(({ name }) => !outputs.some((it) => it.name === name))
      .map(({ name }) => `${name}: only the golden has this output`),
  ];
  return { differences, lines };
}

/** An update replaces damaged array files. A damaged index is refused later, by `writeGolden`. */
function readToUpdate(folder: string): Golden | undefined {
  try {
    return readGolden(folder);
  } catch {
    return { outputs: [] };
  }
}

export function checkGolden(
  folder: string,
  outputs: readonly Stored[],
  updating: Updating,
  origin: Origin = {},
): GoldenReport {
  const report = (status: GoldenReport["status"], line: string): GoldenReport => ({
    status,
    ok: status !== "missing",
    differences: [],
    lines: [line],
  });
  const golden = updating === "all" ? readToUpdate(folder) : readGolden(folder);
  if (!golden && updating === "none") return report("missing", `there is no golden in ${folder}`);
  const found = golden && compareAll(golden, outputs);
  if (golden && found && found.lines.length > 0 && updating !== "all") {
    const lines = [
      `the outputs differ from the golden in ${folder}`,
      ...found.lines,
      ...changesOfOrigin(golden, origin),
      ...changeOfNumerics(golden),
    ];
    return { status: "differs", ok: false, differences: found.differences, lines };
  }
  // A golden that holds is written again only to finish an update that was interrupted, or to note new arguments.
  const isSame = golden && found?.lines.length === 0;
  if (updating === "all" || !golden)
    writeGolden(
      folder,
      isSame ? golden.outputs : outputs,
      isSame ? { kernel: golden.kernel, arguments: golden.arguments, ...origin } : origin,
    );
  if (isSame)
    return report(
      "matched",
      `${counted(outputs.length, "output has", "outputs have")} the bits of the golden in ${folder}`,
    );
  return golden
    ? report("updated", `updated the golden in ${folder}`)
    : report("written", `wrote a new golden in ${folder}`);
}
