/**
 * Makes a kernel that can stop and go on. Before each iteration of a loop around whole arrays, it offers its state to the
 * host, as the values of extra parameters. A call with those arguments skips to that iteration. This comes before the
 * passes that differ between back ends, so one state serves them all.
 */
import { lineOf, type Span } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { isArray, reachable, rootsOf } from "../../ir/nodes.js";
import type { ArrayNode, Kernel, KernelParameter, Loop, Node, Scalar, ScalarType, Slot } from "../../ir/nodes.js";
import { rewrite, withKernelNodes, type Rule } from "../../ir/rewrite.js";
import { watchesIn, watchLoop } from "../../ir/watches.js";
import { prune } from "../prune.js";
import { inRunningOrder, isLoop, loopsIn, neededWith, type Block } from "./blocks.js";
import { finishedName, givenName, loopName, variableName } from "./names.js";

type Kept = readonly (readonly [name: string, value: Scalar | ArrayNode])[];

/** What the loops around a block pass down to it. */
interface Around {
  readonly binders: readonly Node[];
  /** Whether this pass through the block is the one that the state was saved in. */
  readonly isResuming: Scalar;
  readonly kept: Kept;
}

interface Point {
  readonly name: string;
  readonly isRunning: Scalar;
  readonly isFinished: Scalar;
}

class Resumer {
  readonly parameters: KernelParameter[] = [];
  private readonly graph: Graph;
  private readonly counters: ReadonlySet<Node>;
  /** A name for each carried variable, which pruning does not change. */
  private readonly names = new Map<Node, string>();
  private readonly loopsByCounter = new Map<Node, number>();
  private readonly loopsByLine = new Map<number, number>();

  constructor(graph: Graph, kernel: Kernel, counters: ReadonlySet<Node>) {
    this.graph = graph;
    this.counters = counters;
    for (const loop of reachable(rootsOf(kernel))) {
      if (loop.kind !== "loop") continue;
      this.loopsByCounter.set(loop.counter, (this.loopsByCounter.get(loop.counter) ?? 0) + 1);
      loop.carried.forEach((it, k) => {
        const earlier = loop.carried.slice(0, k).filter(({ name }) => name === it.name).length;
        this.names.set(it, `${it.name ?? "value"}${earlier > 0 ? `#${earlier + 1}` : ""}`);
      });
    }
  }

  block<Own extends Block>(given: Own, around: Around, name: string = ""): Own {
    const { graph } = this;
    // A derivative's copy of a loop has the same counter, and may share an inner loop that depends on nothing else.
    const own = isLoop(given)
      ? [...given.carried, ...(this.loopsByCounter.get(given.counter) === 1 ? [given.counter] : [])]
      : [];
    const resumable = loopsIn(given, own, around.binders).filter(({ counter }) => this.counters.has(counter));
    if (resumable.length === 0) return given;
    const effects = inRunningOrder([...given.loops, ...resumable]);
    const originals = effects.filter((loop) => resumable.includes(loop));
    const points = originals.map((loop) => this.point(loop, around.isResuming));
    const needs = originals.map((_, k) => neededWith(given, originals.slice(0, k + 1)));

    let block = isLoop(given) ? (graph.loop({ ...given, loops: effects }) as Own) : { ...given, loops: effects };
    let loops = originals;
    const apply = (rule: Rule): void => {
      const get = rewrite(graph, isLoop(block) ? [block] : rootsOf(block), rule);
      block = (isLoop(block) ? get(block) : withKernelNodes(block, get)) as Own;
      loops = loops.map<Loop>(get);
    };
    apply(this.silencing(effects, originals, points));
    points.forEach((point, k) => {
      const [loop, needed] = [loops[k], needs[k]];
      const kept: Kept = [
        ...around.kept,
        ...(isLoop(given) ? this.variables(name, given, given.carried).filter(([, value]) => needed.has(value)) : []),
        ...points.slice(0, k).flatMap((earlier, n): Kept => {
          const before = graph.resultsOf(originals[n]);
          const results = this.variables(earlier.name, originals[n], graph.resultsOf(loops[n]));
          return [
            [finishedName(earlier.name), graph.true],
            ...results.filter((_, position) => needed.has(before[position])),
          ];
        }),
      ];
      const made = this.loop(loop, point, { ...around, kept });
      apply({ enter: ({ id }) => id > loop.id, leave: (_, original) => (original === loop ? made : undefined) });
    });
    return block;
  }

  /** A run that resumes in a loop has already printed and saved what comes before that loop. */
  private silencing(effects: readonly Loop[], resumable: readonly Loop[], points: readonly Point[]): Rule {
    const { graph } = this;
    const isPast = new Map<Node, Scalar>();
    effects.forEach((effect, k) => {
      const next = points[resumable.findIndex((loop) => effects.indexOf(loop) > k)];
      if (!next || resumable.includes(effect)) return;
      for (const watch of watchesIn({ checks: [], loops: [effect] }))
        isPast.set(watch, graph.apply("or", next.isRunning, next.isFinished));
    });
    const leave = (node: Node, original: Node): Node | undefined => {
      const past = isPast.get(original);
      if (!past || node.kind !== "loop") return undefined;
      return graph.loop({ ...node, condition: graph.apply("and", node.condition, graph.apply("not", past)) });
    };
    return { leave };
  }

  private loop(loop: Loop, { name, isRunning, isFinished }: Point, around: Around): Loop {
    const { graph } = this;
    const { counter, carried } = loop;
    const first = graph.apply("select", isRunning, this.scalar(name, "Int32"), graph.int(0));
    const isResuming = graph.apply("and", isRunning, graph.apply("eq", counter, first));
    const kept: Kept = [...around.kept, [name, counter]];
    const inner = this.block(loop, { binders: [...around.binders, counter, ...carried], isResuming, kept }, name);

    const variables = this.variables(name, loop, carried);
    const state = [...kept, ...variables];
    const offer = watchLoop(
      graph,
      { kept: state.map(([key]) => key) },
      graph.apply("not", isResuming),
      state.map(([, value]) => value),
      [counter],
    );
    const isRestored = graph.apply("or", isRunning, isFinished);
    const saved = variables.map(([key, it]) => (it.kind === "slot" ? this.array(key, it) : this.scalar(key, it.type)));
    const arrays = graph.branch(isRestored, saved.filter(isArray), loop.init.filter(isArray));
    let position = 0;
    const init = loop.init.map((value, k) =>
      isArray(value)
        ? graph.arrayResult(arrays, position++)
        : graph.apply("select", isRestored, saved[k] as Scalar, value),
    );
    const condition = graph.apply("and", graph.apply("not", isFinished), inner.condition);
    return graph.loop({ ...inner, first, init, condition, loops: [offer, ...inner.loops] });
  }

  private point({ counter }: Loop, isResuming: Scalar): Point {
    const line = lineOf(counter.span as Span);
    const copy = (this.loopsByLine.get(line) ?? 0) + 1;
    this.loopsByLine.set(line, copy);
    const name = loopName(line, copy);
    const [isRunning, isFinished] = [givenName(name), finishedName(name)].map((it) =>
      this.graph.apply("and", isResuming, this.scalar(it, "Bool")),
    );
    return { name, isRunning, isFinished };
  }

  private variables(name: string, { carried }: Loop, values: readonly (Scalar | ArrayNode)[]): Kept {
    return values.map((value, k) => [variableName(name, this.names.get(carried[k]) as string), value]);
  }

  private scalar(name: string, type: ScalarType): Scalar {
    const node = this.graph.parameter(name, type);
    this.parameters.push({ node, fallback: this.graph.zero(type) });
    return node;
  }

  /** An array that the state lacks is given as empty, and nothing reads the zeros that stand for it. */
  private array(name: string, { type, shape }: Slot): ArrayNode {
    const { graph } = this;
    if (shape.length === 0) return graph.map([], this.scalar(name, type));
    const isGiven = this.scalar(givenName(name), "Bool");
    const node = graph.input(
      name,
      type,
      shape.map((size) => graph.apply("select", isGiven, size, graph.int(0))),
    );
    this.parameters.push({ node, declared: "the loop's array" });
    const [copy, zeros] = [graph.read(node, graph.indices(shape.length)), graph.zero(type)].map((body) =>
      graph.map(shape, body),
    );
    return graph.arrayResult(graph.branch(isGiven, [copy], [zeros]), 0);
  }
}

/** `kernel` is as `joinWatched` left it, and `counters` are those of its loops around whole arrays. */
export function resumable(graph: Graph, kernel: Kernel, counters: ReadonlySet<Node>): Kernel {
  const resumer = new Resumer(graph, kernel, counters);
  const made = resumer.block(prune(graph, kernel), { binders: [], isResuming: graph.true, kept: [] });
  return { ...made, parameters: [...kernel.parameters, ...resumer.parameters] };
}
