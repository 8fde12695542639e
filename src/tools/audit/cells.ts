/** Compiles the code of a cell to a function on tracked numbers. Integers and Bools stay as the reference has them. */
import { CellPrinter } from "../../codegen/shared/cell-printer.js";
import { Namer } from "../../codegen/shared/names.js";
import type { Syntax } from "../../codegen/shared/syntax.js";
import { referenceNamer, referenceRoutines } from "../../codegen/typescript/reference.js";
import { typescriptSyntax } from "../../codegen/typescript/syntax.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, type Node, type Operation, type Scalar, type Scan } from "../../ir/nodes.js";
import type { Definition } from "../../ir/operations.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import { ARITHMETIC, given, TrackedSum } from "./arithmetic.js";
import { DECISIONS } from "./decisions.js";
import { CellLoops, isStamp } from "./steps.js";
import { exactly, NOTHING, Site, type Cursor } from "./tracked.js";
import * as operations from "../../runtime/numerics/operations.js";

/** The values of the parameters, arrays and host variables. */
export type State = Map<Node, unknown>;

/** A check failed. */
export class CheckFailed extends Error {}

/** The run has passed its limit on work. */
export class TooLong extends Error {}

export function spend(cursor: Cursor, work: number): void {
  if ((cursor.work += work) > cursor.workLimit) throw new TooLong();
}

const PLAIN = typescriptSyntax(false, false);

const TRACKED: Readonly<Record<string, unknown>> = { ...ARITHMETIC, ...DECISIONS };

/** Every name that the generated code is given starts with `$`, as none that a namer makes does. */
const SUPPORT = Object.fromEntries(
  Object.entries({ ...TRACKED, given, spend, NOTHING, TrackedSum, CheckFailed }).map(([name, it]) => [`$${name}`, it]),
);

function evaluateCode<T>(code: string, names: Readonly<Record<string, unknown>>): T {
  const all = { ...operations, ...names };
  return new Function("$all", `"use strict"; const { ${Object.keys(all).join(", ")} } = $all; ${code}`)(all) as T;
}

const routines = new Map<Definition, Site["evaluate"]>();

/** An elementary function's own `evaluate` is the interpreter, which is far too slow here. */
function evaluatorOf(definition: Definition): Site["evaluate"] {
  const { name, routine, evaluate } = definition;
  if (!routine) return evaluate as Site["evaluate"];
  if (!routines.has(definition))
    routines.set(
      definition,
      evaluateCode(`${referenceRoutines(name, referenceNamer(), false).join("\n")}\nreturn ${name};`, {}),
    );
  return routines.get(definition) as Site["evaluate"];
}

/** Prints what keeps the cursor up to date at the start of each iteration of a loop. */
class CountingPrinter extends CellPrinter {
  /** The place of each loop's counter in the cursor. */
  slots: ReadonlyMap<Node, number> = new Map();
  /** The counters of the loops that are being printed, the innermost last. */
  readonly open: Node[] = [];

  override block(header: string, names: Iterable<readonly [Node, string]>, body: () => void): void {
    const bound = [...names];
    const [counter, name] = bound.find(([binder]) => this.slots.has(binder)) ?? [];
    if (!counter) return super.block(header, bound, body);
    this.open.push(counter);
    super.block(header, bound, () => {
      this.add(`$cursor.counters[${this.slots.get(counter)}] = ${name};`, "$spend($cursor, 1);");
      body();
    });
    this.open.pop();
  }
}

export class CellCompiler {
  readonly sites: Site[] = [];
  private readonly graph: Graph;
  private readonly cursor: Cursor;
  private readonly scalars = new Map<Scalar, (state: State) => unknown>();
  private readonly stages = new Map<Stage, (state: State) => void>();
  private slots = 0;

  constructor(graph: Graph, cursor: Cursor) {
    this.graph = graph;
    this.cursor = cursor;
  }

  /** Each scalar and each stage is compiled once. */
  scalar(node: Scalar): (state: State) => unknown {
    if (!this.scalars.has(node))
      this.scalars.set(
        node,
        this.compileCell([node], undefined, (out) => out.add(`return ${out.text(node)};`)),
      );
    return this.scalars.get(node) as (state: State) => unknown;
  }

  stage(stage: Stage): (state: State) => void {
    if (!this.stages.has(stage)) this.stages.set(stage, this.compileStage(stage));
    return this.stages.get(stage) as (state: State) => void;
  }

  private compileStage(stage: Stage): (state: State) => void {
    const { graph } = this;
    const { domain, stores, failure } = stage;
    const offsets = stores.map(({ array, indices }) => graph.offset(array.shape, indices));
    const roots = [...domain, ...offsets, ...offsets.slice(0, 1), ...stageRoots(stage)];
    return this.compileCell(roots, stage.scan?.node, (out) => {
      const extents = domain.map((size) => out.snapshot(size, "extent"));
      const nest = (axis: number): void => {
        if (axis >= 0) {
          const index = out.namer.fresh("index");
          const header = `for (let ${index} = 0; ${index} < ${extents[axis]}; ${index}++)`;
          return out.block(header, [[graph.index(axis), index]], () => nest(axis - 1));
        }
        if (offsets.length > 0) out.add(`$cursor.offset = ${out.text(offsets[0])};`);
        if (failure) out.add(`if (${out.text(failure)} > 0) throw new $CheckFailed();`);
        out.stage(stage);
      };
      out.add(`$spend($cursor, ${[1, ...extents].join(" * ")});`);
      nest(domain.length - 1);
    });
  }

  private compileCell<T>(
    roots: readonly Node[],
    scan: Scan | undefined,
    print: (out: CellPrinter) => void,
  ): (state: State) => T {
    const { graph, cursor } = this;
    const objects = new Map<unknown, string>();
    const outers = new Map<Node, string>();
    const nameIn = <Key>(names: Map<Key, string>, key: Key, prefix: string): string =>
      names.get(key) ?? (names.set(key, `${prefix}${names.size}`).get(key) as string);
    const object = (it: unknown): string => nameIn(objects, it, "$k");
    const outer = (node: Node): string => nameIn(outers, node, "$v");

    const inCell = cellNodes(roots);
    const loops = new CellLoops(inCell, scan, () => this.slots++);
    const siteOf = (node: Node, type: FloatType, evaluate: Site["evaluate"] = Number): string => {
      const site = new Site(node, type, cursor, loops.around(node), evaluate);
      this.sites.push(site);
      return object(site);
    };
    const tracked = (node: Operation, operands: readonly string[]): string | undefined => {
      const type = [node, ...node.args].map((it) => it.type).find(isFloatType);
      if (!type || node.op === "select") return undefined;
      if (isStamp(node)) return `($cursor.counters[${loops.stampSlot}] = ${operands[1]}, ${operands[0]})`;
      return `$${node.op}(${[siteOf(node, type, evaluatorOf(node.definition)), ...operands].join(", ")})`;
    };

    const syntax: Syntax = {
      ...PLAIN,
      outer,
      constant: (node) => (isFloatType(node.type) ? object(exactly(Number(node.value))) : PLAIN.constant(node)),
      operation: (node, operands, share) => tracked(node, operands) ?? PLAIN.operation(node, operands, share),
      element: (array, indices) => ({
        operands: [graph.offset(array.shape, indices)],
        text: ([at]) => `${outer(array)}[${at}]`,
      }),
      load(array, element) {
        if (!isFloatType(array.type)) return PLAIN.load(array, element);
        if (array.kind !== "input") return `${outer(array)}.get(${offsetIn(element)})`;
        return `$given(${siteOf(array, array.type)}, ${element})`;
      },
      store: (type, element, value) =>
        isFloatType(type)
          ? `${element.split("[", 1)[0]}.put(${offsetIn(element)}, ${value});`
          : PLAIN.store(type, element, value),
      stack: (name, type, length) =>
        isFloatType(type) ? `const ${name} = [$NOTHING];` : PLAIN.stack(name, type, length),
      tally: (name, type) => ({
        start: `const ${name} = new $TrackedSum();`,
        add(term) {
          const tally = inCell.find((it) => it.kind === "tally" && it.counter === out.open.at(-1)) as Node;
          return `${name}.add(${siteOf(tally, type)}, ${term});`;
        },
        total: `${name}.total("${type}")`,
        words: [],
      }),
    };
    const out = new CountingPrinter(graph, syntax, new Namer([], referenceNamer()), roots);
    out.slots = loops.slots;
    print(out);
    const fetches = [...outers].map(([node, name]) => `const ${name} = $state.get(${object(node)});`);
    const names = Object.fromEntries([...objects].map(([it, name]) => [name, it]));
    const code = `return ($state) => {\n${[...fetches, ...out.lines].join("\n")}\n};`;
    return evaluateCode(code, { ...SUPPORT, ...names, $cursor: cursor });
  }
}

function offsetIn(element: string): string {
  return element.slice(element.indexOf("[") + 1, -1);
}
