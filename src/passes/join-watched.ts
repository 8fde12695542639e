/** Lets each loop that prints or saves give the program its results too, so that it does not run beside its silent twin. */
import type { Graph } from "../ir/graph.js";
import type { Kernel, Loop, Node } from "../ir/nodes.js";
import { rewrite, rewriteKernel, type Rule } from "../ir/rewrite.js";

/** Replacing stays inside `owner`, since the twin that prints may use more of the variables around it. */
function joinedIn<Owner extends Kernel | Loop>(
  graph: Graph,
  owner: Owner,
  apply: (owner: Owner, rule: Rule) => Owner,
): Owner {
  for (;;) {
    const twin = owner.loops.find(({ silent }) => silent);
    if (!twin?.silent) return owner;
    const both: readonly Node[] = [twin, twin.silent];
    const whole = joinedIn(graph, graph.loop({ ...twin, silent: undefined }), (loop, rule) =>
      rewrite(graph, [loop], rule)(loop),
    );
    owner = apply(owner, {
      enter: (node) => node.id > both[1].id && node !== twin,
      leave: (_, original) => (both.includes(original) ? whole : undefined),
    });
  }
}

export function joinWatched(graph: Graph, kernel: Kernel): Kernel {
  return joinedIn(graph, kernel, (owner, rule) => rewriteKernel(graph, owner, rule));
}
