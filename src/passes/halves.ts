/** Packs each Float16 output two to a word. Until then it is one to a word, so that no two threads write the same. */
import type { Graph } from "../ir/graph.js";
import type { Kernel, Output, Scalar } from "../ir/nodes.js";

function packOutput(graph: Graph, output: Output): Output {
  const { array } = output;
  if (array.type !== "Float16") return output;
  const count = graph.product(array.shape);
  const first = graph.apply("mul", graph.int(2), graph.index(0));
  const bits = (position: Scalar): Scalar => {
    const word = graph.apply("bits", graph.read(array, graph.unflatten(array.shape, position)));
    return graph.apply("select", graph.apply("lt", position, count), word, graph.zero("UInt32"));
  };
  const both = graph.apply("or", bits(first), graph.apply("shl", bits(graph.plus(first, 1)), graph.int(16)));
  return { ...output, array: graph.map([graph.blocks(count, 2)], both), halves: array.shape };
}

export function packHalves(graph: Graph, kernel: Kernel): Kernel {
  return { ...kernel, outputs: kernel.outputs.map((output) => packOutput(graph, output)) };
}
