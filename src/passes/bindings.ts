/** Keeps each cell within the storage buffers that one shader may bind. */
import type { Graph } from "../ir/graph.js";
import { isInCell, isScalar, isUniform, type ArrayNode, type Kernel, type Node, type Scalar } from "../ir/nodes.js";
import { rewrite, withChildren, type Mapping } from "../ir/rewrite.js";
import { mayLoop, type Settings } from "./backend.js";
import { arraysRead, rewriteCells, UNCHANGED, type Cell } from "./cells.js";

/** Stores parts of an expression in arrays of their own, until what is left reads few enough. */
function storeSubexpressions(graph: Graph, { domain, roots }: Cell, most: number): Mapping {
  const own = graph.indices(domain.length);
  const arrays = new Map<Node, ReadonlySet<Node>>();
  const arraysOf = (node: Node): ReadonlySet<Node> => {
    if (!arrays.has(node)) {
      const below = isInCell(node) ? node.children.flatMap((child) => [...arraysOf(child)]) : arraysRead([node]);
      arrays.set(node, new Set(below));
    }
    return arrays.get(node) as ReadonlySet<Node>;
  };
  const canStore = (node: Node): node is Scalar =>
    isScalar(node) &&
    arraysOf(node).size > 1 &&
    arraysOf(node).size <= most &&
    node.free.every((it) => it.kind === "index" || isUniform(it));
  const leave = (rebuilt: Node): Node => {
    let node = rebuilt;
    while (isInCell(node) && arraysOf(node).size > most) {
      const [widest] = node.children.filter(canStore).sort((a, b) => arraysOf(b).size - arraysOf(a).size);
      if (!widest) break;
      const stored = graph.read(graph.map(domain, widest), own);
      node = withChildren(graph, node, ((child: Node) => (child === widest ? stored : child)) as Mapping);
    }
    return node;
  };
  return rewrite(graph, roots, { enter: isInCell, leave });
}

/** Copies arrays end to end into one. It serves where reads depend on a loop in the cell, so that nothing can be cut. */
function packArrays(graph: Graph, roots: readonly Scalar[], arrays: readonly ArrayNode[]): Mapping {
  const widths = arrays.map(({ type }) => (type === "Float64" ? 2 : 1));
  const counts = arrays.map(({ shape }) => graph.product(shape));
  const starts: Scalar[] = [graph.int(0)];
  counts.forEach((count, k) =>
    starts.push(graph.apply("add", starts[k], graph.apply("mul", graph.int(widths[k]), count))),
  );
  const place = (k: number, position: Scalar, word: number): Scalar[] => [
    graph.plus(graph.apply("add", starts[k], graph.apply("mul", graph.int(widths[k]), position)), word),
  ];
  const position = graph.index(0);
  let packed = graph.map([starts[arrays.length]], graph.zero("UInt32"));
  arrays.forEach((array, k) => {
    const words = graph.words(graph.read(array, graph.unflatten(array.shape, position)));
    words.forEach((word, n) => (packed = graph.update(packed, [counts[k]], place(k, position, n), word)));
  });
  packed.name ??= "packed";
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "read" || !arrays.includes(node.array)) return undefined;
    const k = arrays.indexOf(node.array);
    const offset = graph.offset(node.array.shape, node.indices);
    const words = Array.from({ length: widths[k] }, (_, n) => graph.read(packed, place(k, offset, n)));
    return graph.fromWords(node.type, words);
  };
  return rewrite(graph, roots, { enter: isInCell, leave });
}

export function limitBindings(graph: Graph, kernel: Kernel, { bindings, backend }: Settings): Kernel {
  return rewriteCells(graph, kernel, (cell) => {
    // One binding is for the output or a check's failure, and a loop needs another for its own.
    const most = bindings - (cell.owner?.kind === "scan" || mayLoop(cell.roots, backend) ? 2 : 1);
    if (cell.onHost || arraysRead(cell.roots).length <= most) return UNCHANGED;
    const first = storeSubexpressions(graph, cell, most);
    const roots = cell.roots.map(first);
    const left = arraysRead(roots);
    if (left.length <= most) return first;
    // Packing them all leaves room for the loop's other results in the same stage. But if only one changes in a
    // loop of the host, the others are packed once, before that loop.
    const deepest = Math.max(...left.map(({ free }) => free.length));
    const steady = left.filter(({ free }) => free.length < deepest);
    const second = packArrays(graph, roots, most > 1 && steady.length === left.length - 1 ? steady : left);
    return ((node: Node) => second(first(node))) as Mapping;
  });
}
