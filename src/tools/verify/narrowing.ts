/** What `verify` says of the first operation that differs between the back ends. */
import { narrow, type Culprit } from "./narrow.js";
import { Probes, type BackEnd } from "./probes.js";
import { showBits, showCall, showNumber, showIteration } from "../show.js";
import type { Built, BuiltKernel } from "../../build.js";
import { locate, placeOf, type Location } from "../../diagnostics/diagnostic.js";
import { excerpt } from "../../diagnostics/source.js";
import type { ScalarType } from "../../ir/nodes.js";
import { showShape } from "../../runtime/host/arguments.js";
import { WORDS, type Executor } from "../executors/executor.js";
import { cpuRunner } from "../run/execute.js";
import type { Argument } from "../run/runners.js";

interface Shown {
  readonly value: string;
  readonly bits: string;
}

export interface FirstDifference {
  readonly message: string;
  /** `file.stc:line:column`. */
  readonly place?: string;
  readonly location?: Location;
  /** Both are absent where the search ended at something larger than one operation. */
  readonly operation?: string;
  readonly operands?: readonly Shown[];
  readonly cpu: Shown;
  /** The other back end's result, even where that is native code. */
  readonly gpu: Shown;
  readonly cell: readonly number[];
  readonly steps: readonly number[];
  readonly notes: readonly string[];
  readonly help: string;
}

const TIME_LIMIT_MS = 60_000;

const valueAndBits = (type: ScalarType, value: number): Shown => ({
  value: showNumber(type, value),
  bits: showBits(type, value),
});

const withBits = ({ value, bits }: Shown): string => `${value} (${bits})`;

function describeCulprit(
  { node, type, operands: given, cell, iterations, ...results }: Culprit,
  help: string,
  kind: Executor["kind"],
): FirstDifference {
  const { span } = node;
  const text = span ? `${span.derived ? "the derivative of " : ""}\`${excerpt(span)}\`` : "an operation";
  const operation = given && (node.kind === "operation" ? node.op : "read");
  const operands = given?.map((operand) => valueAndBits(operand.type, operand.value));
  const [cpu, gpu] = [results.cpu, results.gpu].map((value) => valueAndBits(type, value));
  const occasion = [
    ...iterations.map((iteration) => `in ${showIteration(iteration)}`),
    ...(cell.length > 0 ? [`at ${showShape(cell)}`] : []),
  ];
  const call = operation && operands?.length ? [`both have ${showCall(operation, operands.map(withBits))}`] : [];
  return {
    message: !given
      ? `the results differ by the end of ${text}, and no smaller piece was found to`
      : node.kind === "read"
        ? `the first operation to differ is reading \`${node.array.name}\``
        : `the first operation to differ is in ${text}`,
    ...(span && { place: placeOf(span), location: locate(span) }),
    operation,
    operands,
    cpu,
    gpu,
    cell,
    steps: iterations.map(({ step }) => step),
    notes: [
      [...occasion, ...call].join(", "),
      `the CPU gives ${withBits(cpu)}`,
      `${WORDS[kind].subject} gives ${withBits(gpu)}`,
    ].filter(Boolean),
    help,
  };
}

function adviceFor({ arithmetic }: Built, kind: Executor["kind"]): string {
  if (kind === "native")
    return "this is a fault in the C compiler or in stencilc; please report it with the program, CC and CFLAGS";
  if (arithmetic === "relaxed")
    return "under `relaxed` a driver may regroup, fuse and approximate; leave out --arithmetic for the same bits";
  return arithmetic === "integer"
    ? "this is a fault in the driver or in stencilc; please report it with the program"
    : "`stencilc doctor` tests this device, and `--arithmetic integer` uses none of its floats";
}

/** `outputs` names those that differ. With none, it looks at why only one back end failed. */
export async function firstDifference(
  built: Built,
  args: ReadonlyMap<string, Argument>,
  outputs: readonly string[],
  { kind, runner }: Pick<Executor, "kind" | "runner">,
): Promise<FirstDifference | undefined> {
  const [kernel] = built.kernels;
  const cpu: BackEnd = async (piece: BuiltKernel) => cpuRunner(built, piece);
  const tested: BackEnd = (piece) => runner({ ...built, kernels: [piece] });
  const culprit = await narrow(new Probes(kernel, args, [cpu, tested], TIME_LIMIT_MS), kernel.optimised, outputs);
  return culprit && describeCulprit(culprit, adviceFor(built, kind), kind);
}
