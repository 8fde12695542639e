/** Prints a fold or a tree that a chunk of a row takes together. Each cell's result ends in the first row of its buffer. */
import type { ArrayNode, Loop, Node, Reduce, Scalar } from "../../ir/nodes.js";
import type { RowFold } from "../../schedule/native/form.js";
import type { CellPrinter } from "../shared/cell-printer.js";
import { bare } from "../shared/syntax.js";

export interface Chunk {
  readonly out: CellPrinter;
  /** Prints a vector loop over the chunk's cells, in which the binders have these names too. */
  readonly eachCell: (body: () => void, names?: readonly (readonly [Node, string])[]) => void;
  /** A cell's place in each buffer. `level` counts rows of the buffer. */
  readonly places: (buffers: readonly ArrayNode[], level?: string) => string[];
}

/** The iterations between a load of the totals and their store. */
const ITERATIONS_AT_ONCE = 4;

const paired = (nodes: readonly Node[], names: readonly string[]): [Node, string][] =>
  nodes.map((node, k) => [node, names[k]]);

export function store(out: CellPrinter, places: readonly string[], values: readonly Scalar[]): void {
  const texts = values.map((value) => (values.length > 1 ? out.snapshot(value) : bare(out.text(value))));
  out.add(...places.map((place, k) => `${place} = ${texts[k]};`));
}

function printLoop(
  { out, eachCell, places }: Chunk,
  fold: RowFold,
  { count, counter, carried, init, next }: Loop,
): void {
  const total = out.named(count as Scalar, "count");
  const [done, ahead] = ["done", "ahead"].map((name) => out.namer.fresh(name));
  const totals = carried.map(({ name }) => out.namer.fresh(name ?? "total"));
  eachCell(() => store(out, places(fold.buffers), init as Scalar[]));
  out.add(`int32_t ${done} = 0;`);
  for (const step of [ITERATIONS_AT_ONCE, 1]) {
    out.block(`for (; (int64_t)${done} + ${step} <= ${total}; ${done} += ${step})`, [], () =>
      eachCell(() => {
        out.add(...carried.map(({ type }, k) => out.syntax.declare(totals[k], type, places(fold.buffers)[k], true)));
        const header = `UNROLLED for (int32_t ${ahead} = 0; ${ahead} < ${step}; ${ahead}++)`;
        const names = paired([counter, ...carried], [step > 1 ? `(${done} + ${ahead})` : done, ...totals]);
        out.block(step > 1 ? header : "", names, () => out.assign(totals, next as Scalar[]));
        out.add(...places(fold.buffers).map((place, k) => `${place} = ${totals[k]};`));
      }),
    );
  }
}

/** A stack of the totals of aligned blocks. An element joins one for each 1 that ends its position in binary. */
function printTree({ out, eachCell, places }: Chunk, fold: RowFold, tree: Reduce): void {
  const total = out.named(tree.count, "count");
  const [depth, position, rest] = ["depth", "position", "rest"].map((name) => out.namer.fresh(name));
  const [below, top] = [2, 1].map((back) => places(fold.buffers, `(${depth} - ${back})`));
  const joinTopTwo = (): void =>
    eachCell(() => store(out, below, tree.combined), paired([...tree.left, ...tree.right], [...below, ...top]));
  out.add(`int32_t ${depth} = 0;`);
  eachCell(() => out.add(...places(fold.buffers).map((place) => `${place} = 0;`)));
  const header = `for (int32_t ${position} = 0; ${position} < ${total}; ${position}++)`;
  out.block(header, [[tree.counter, position]], () => {
    out.add(`${depth}++;`);
    eachCell(() => store(out, top, tree.element));
    out.block(`for (int32_t ${rest} = ${position}; ${rest} & 1; ${rest} >>= 1, ${depth}--)`, [], joinTopTwo);
  });
  out.block(`for (; ${depth} > 1; ${depth}--)`, [], joinTopTwo);
}

export function printRowFold(chunk: Chunk, fold: RowFold): void {
  if (fold.node.kind === "loop") printLoop(chunk, fold, fold.node);
  else printTree(chunk, fold, fold.node);
}
