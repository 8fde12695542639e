/** Prints a scan that a chunk of a row takes together. Each cell makes the operations of `printScan`, in the same order. */
import type { ArrayNode } from "../../ir/nodes.js";
import type { StageScan } from "../../plan/plan.js";
import type { RowScan } from "../../schedule/native/form.js";
import { combine, counting, extendLeft, writePrefix } from "../shared/loops.js";
import { store, type Chunk } from "./row-folds.js";

export function printRowScan({ out, eachCell, places }: Chunk, scan: StageScan, { prefixes, runs }: RowScan): void {
  const { node } = scan;
  const { seed, left, counter } = node;
  const count = out.named(node.count, "count");
  const seeded = (): string | undefined => seed && out.text(seed.when);
  const load = (buffers: readonly ArrayNode[], name: string, level?: string): string[] =>
    places(buffers, level).map((place, part) => {
      const variable = out.namer.fresh(name);
      out.add(out.syntax.declare(variable, left[part].type, place, true));
      return variable;
    });
  const keep = (names: readonly string[], level?: string): void =>
    out.add(...places(prefixes, level).map((place, part) => `${place} = ${names[part]};`));
  eachCell(() => store(out, places(prefixes), seed?.values ?? left.map(({ type }) => out.graph.zero(type))));
  if (node.order === "left") {
    return counting(out, counter, count, [], (k) =>
      eachCell(() => {
        const state = load(prefixes, "prefix");
        extendLeft(out, node, state, k, seeded());
        writePrefix(out, scan, state);
        keep(state);
      }),
    );
  }
  const [top, rest] = ["top", "rest"].map((name) => out.namer.fresh(name));
  const [below, above] = [`(${top} - 1)`, `(${top} + 1)`];
  out.add(`int32_t ${top} = 0;`);
  counting(out, counter, count, [], (k) => {
    eachCell(() => store(out, places(runs, top), node.element));
    out.block(`for (int32_t ${rest} = ${k}; ${rest} & 1; ${rest} >>= 1, ${top}--)`, [], () =>
      eachCell(() => combine(out, "", node, load(runs, "earlier", below), places(runs, top), places(runs, below))),
    );
    eachCell(() => {
      const [before, run] = [load(prefixes, "before", top), load(runs, "run", top)];
      combine(out, `if (${top} > 0${seed ? ` || ${seeded()}` : ""})`, node, before, run, run);
      keep(run, above);
      writePrefix(out, scan, run);
    });
    out.add(`${top}++;`);
  });
}
