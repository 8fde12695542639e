/** Prints the body of a kernel's CPU reference: plain loops, with `f32` wherever the language rounds. */
import { isDetail, splitFailure, type Failure } from "../../ir/failures.js";
import type { Graph } from "../../ir/graph.js";
import { isArray, reachable, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import { placeName } from "../../ir/print.js";
import { isWatched } from "../../ir/watches.js";
import { allSteps, type Checkpoint, type Step } from "../../plan/plan.js";
import { nestedFields } from "../../runtime/host/records.js";
import { VALUES } from "../../runtime/numerics/formats.js";
import { nestRoots, type CpuSchedule, type Nest } from "../../schedule/cpu/form.js";
import type { Call, Procedure, Verified } from "../../schedule/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { identifiersIn } from "../shared/link.js";
import { Namer, placesComment } from "../shared/names.js";
import { printRoutines, ROUTINE_NAMES } from "../shared/routines.js";
import { bare, type Access, type Syntax } from "../shared/syntax.js";
import { TYPESCRIPT } from "./backend.js";
import { CPU_LIBRARY } from "./library.js";
import { printNest } from "./nests.js";
import { scalarTypeName, typescriptSyntax } from "./syntax.js";

export const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[\u2028\u2029<]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A key for an object literal or type. A bare `__proto__` would set the prototype. */
export function propertyKey(name: string, inType: boolean = false): string {
  return name === "__proto__" && !inType ? '["__proto__"]' : /^[A-Za-z_]\w*$/.test(name) ? name : quoted(name);
}

function typeName(node: Node): string {
  const { type } = node as Scalar | ArrayNode;
  return isArray(node) ? VALUES[type].name : scalarTypeName(type);
}

class ReferencePrinter {
  private readonly graph: Graph;
  private readonly form: CpuSchedule;
  private readonly namer: Namer;
  /** Whether it is for a module, with TypeScript's annotations and with records as nested objects. The tools run plain JavaScript. */
  private readonly typed: boolean;
  private readonly names = new Map<Node, string>();
  /** Variables that change, or that outlive the block that sets them. They are declared at the top. */
  private readonly mutable = new Set<Node>();
  private readonly tapes = new Map<string, string>();
  /** The name of each procedure that several calls share. Any other is printed in the place of its call. */
  private readonly functions = new Map<Procedure<Nest>, string>();
  private readonly syntax: Syntax;
  private failures?: string;
  private loops = 0;

  constructor(form: CpuSchedule, outer: Namer, typed: boolean) {
    this.graph = form.graph;
    this.form = form;
    this.typed = typed;
    this.namer = new Namer(["args", "options", "pool", "failure", "details", "exact", "watcher"], outer);
    this.syntax = {
      ...typescriptSyntax(typed, false),
      outer: (node) => this.nameOf(node),
      element: (array, indices) => this.element(array, indices),
    };
  }

  print(): string {
    const { kernel, steps, outputs, procedures } = this.form;
    for (const node of [...kernel.parameters, ...kernel.sizes].map(({ node }) => node)) this.nameOf(node);
    for (const { name, array } of outputs) this.names.set(array, this.namer.fresh(name));
    const inLoops = allSteps(steps).flatMap((step) =>
      step.kind === "loop"
        ? step.body.slice(
            0,
            step.body.findIndex(({ kind }) => kind === "exit"),
          )
        : [],
    );
    for (const step of allSteps(steps)) if ("to" in step) for (const node of [step.to].flat()) this.mutable.add(node);
    const restores = allSteps(steps).filter((step) => step.kind === "restore");
    for (const { position } of restores) this.mutable.add(position);
    for (const step of allSteps(inLoops)) if (step.kind === "allocate") this.mutable.add(step.array);

    const head = this.prologue();
    const functions = procedures.filter(({ spans }) => spans.length > 1).flatMap((shared) => this.define(shared));
    const body = this.steps(steps);
    const declarations = [...this.mutable].map(
      (node) => `let ${this.nameOf(node)}${this.typed ? `!: ${typeName(node)}` : ""};`,
    );
    const results = outputs.map(({ name, array }): [string, string] => {
      const data = this.nameOf(array);
      const scalar = array.type === "Bool" ? `${data}[0] !== 0` : `finished(${data})[0]`;
      const elements = `${array.type === "Float16" ? "encodeFloat16" : "finished"}(${data})`;
      return [
        name,
        array.shape.length === 0 ? scalar : `{ data: ${elements}, shape: ${this.sizes(array.shape, body)} }`,
      ];
    });
    const object = (entries: readonly [string, string][]): string =>
      `{ ${entries.map(([name, text]) => `${propertyKey(name)}: ${text}`).join(", ")} }`;
    body.push(
      `return ${this.typed ? nestedFields(results, object, (items) => `[${items.join(", ")}]`) : object(results)};`,
    );
    return [
      ...head,
      ...(this.failures ? [this.failures] : []),
      "const pool = new ArrayPool();",
      ...declarations,
      ...new Set(
        restores.map(
          (step) =>
            `const ${this.tapeName(step)} = new Tape${this.typed ? `<[${this.stateOf(step).map(typeName).join(", ")}]>` : ""}();`,
        ),
      ),
      "",
      ...functions,
      ...(kernel.loops.some(isWatched)
        ? ["const watcher = new Watcher(options);", "try {", ...body, "} finally {", "watcher.end();", "}"]
        : body),
    ].join("\n");
  }

  private nameOf(node: Node): string {
    if (!this.names.has(node))
      this.names.set(node, this.namer.fresh(node.name ?? (isArray(node) ? "temporary" : "value")));
    return this.names.get(node) as string;
  }

  private stateOf({ arrays, variables }: Checkpoint): Node[] {
    return [...arrays, ...variables];
  }

  /** Copies of one loop share a counter, and may have kept different parts of its state. */
  private tapeName(step: Checkpoint): string {
    const key = [step.tape, ...this.stateOf(step)].map(({ id }) => id).join();
    if (!this.tapes.has(key)) this.tapes.set(key, this.namer.fresh("tape"));
    return this.tapes.get(key) as string;
  }

  private checkpoint(step: Step & { kind: "save" | "restore" }, lines: string[]): string {
    const tape = this.tapeName(step);
    const names = this.stateOf(step).map((node) => this.nameOf(node));
    const copies = `[${names.map((name, k) => (k < step.arrays.length ? `pool.copy(${name})` : name)).join(", ")}]`;
    if (step.kind === "save")
      return `${tape}.offer(${this.scalars([step.position, step.target, step.room], lines).join(", ")}, () => ${copies});`;
    const resumed = `${tape}.resume(${this.scalars([step.target], lines)[0]}, ([${names.join(", ")}]) => ${copies})`;
    return `[${this.nameOf(step.position)}, [${names.join(", ")}]] = ${resumed};`;
  }

  private element(array: ArrayNode, indices: readonly Scalar[]): Access {
    const name = this.nameOf(array);
    const offset = this.graph.offset(array.shape, indices);
    if (indices.length < 2 || indices.some((index) => index.children.includes(offset)))
      return { operands: [offset], text: ([at]) => `${name}[${at}]` };
    const text = (operands: readonly string[]): string =>
      operands
        .slice(0, indices.length)
        .reduceRight((outer, index, axis) => `${index} + ${operands[indices.length + axis]} * (${outer})`);
    return { operands: [...indices, ...array.shape.slice(0, -1)], text: (operands) => `${name}[${text(operands)}]` };
  }

  /** Expressions for host scalars, with what they need added to `lines`. */
  private scalars(nodes: readonly Scalar[], lines: string[]): string[] {
    const printer = new CellPrinter(this.graph, this.syntax, this.namer, nodes);
    const texts = nodes.map((node) => printer.text(node));
    lines.push(...printer.lines);
    return texts;
  }

  private sizes(shape: readonly Scalar[], lines: string[]): string {
    return `[${this.scalars(shape, lines).join(", ")}]`;
  }

  private prologue(): string[] {
    const { parameters, sizes } = this.form.kernel;
    const names = `[${parameters.map(({ node }) => quoted(node.name)).join(", ")}]`;
    const lines = [`expectNames(args, ${names});`];
    if (this.typed && names.includes("."))
      lines.unshift(`args = flatFields(args, ${names}) as unknown as typeof args;`);
    const inputs = parameters.filter((parameter) => "declared" in parameter);
    const shapes = new Map(inputs.map(({ node }) => [node, this.namer.fresh(`${node.name}_shape`)]));
    for (const { node } of inputs) {
      const given = `inputArray(args, ${quoted(node.name)}, "${node.type}", ${node.shape.length})`;
      lines.push(`const { data: ${this.nameOf(node)}, shape: ${shapes.get(node)} } = ${given};`);
    }
    for (const { node, array, axis, offset } of sizes) {
      const size =
        offset === 0
          ? `${shapes.get(array)}[${axis}]`
          : `sizeFrom(${quoted(array.name)}, ${shapes.get(array)}, ${axis}, ${offset})`;
      lines.push(`const ${this.nameOf(node)} = ${size};`);
    }
    for (const parameter of parameters) {
      if ("declared" in parameter) continue;
      const { node, fallback } = parameter;
      const rest = [
        ...(node.type === "Bool" ? [] : [`"${node.type}"`]),
        ...this.scalars(fallback ? [fallback] : [], lines),
      ];
      const given = `${node.type === "Bool" ? "boolArgument" : "numberArgument"}(${["args", quoted(node.name), ...rest].join(", ")})`;
      lines.push(`const ${this.nameOf(node)} = ${given};`);
    }
    for (const { node, declared } of inputs) {
      if (sizes.filter(({ array }) => array === node).length === node.shape.length) continue;
      const wanted = this.sizes(node.shape, lines);
      lines.push(`expectShape(${quoted(node.name)}, ${shapes.get(node)}, ${wanted}, ${quoted(declared)});`);
    }
    return [...lines, "reportProgress(options);"];
  }

  /** A statement that throws the failure with this number, unless it is 0. */
  private fail(printer: CellPrinter, { number: failure, details }: Failure): void {
    if (!this.failures) {
      const lines: string[] = [];
      const errors = this.form.kernel.sites.map((site) => {
        const parts = (site.detailed ?? site.message).map((part) => {
          if (isDetail(part)) return `showDetail({ detail: ${part.detail}, as: "${part.as}" }, details)`;
          return typeof part === "string" ? quoted(part) : this.scalars([part], lines)[0];
        });
        return `new KernelError(${quoted(placeName(site))}, ${parts.join(" + ")}, site)`;
      });
      const hasDetails = this.form.kernel.sites.some(({ detailed }) => detailed);
      const words = hasDetails ? `, details${this.typed ? ": Record<number, number>" : ""} = {}` : "";
      const signature = this.typed ? `(site: number${words}): KernelError` : `(site${words})`;
      this.failures = `const failure = ${signature} => {\n${lines.join("\n")}\nreturn [${errors.join(", ")}][site - 1];\n};`;
    }
    const words = [...details].map(([position, word]) => `${position}: ${bare(printer.text(word))}`);
    const given = words.length > 0 ? `, { ${words.join(", ")} }` : "";
    if (
      failure.kind === "operation" &&
      failure.op === "select" &&
      failure.args[1].kind === "constant" &&
      failure.args[2] === this.graph.int(0)
    ) {
      return printer.add(`if (${printer.text(failure.args[0])}) throw failure(${failure.args[1].value}${given});`);
    }
    const site = printer.snapshot(failure, "site");
    printer.add(`if (${site} > 0) throw failure(${site}${given});`);
  }

  private define(procedure: Procedure<Nest>): string[] {
    const name = this.namer.fresh(`stage_${procedure.number}`);
    this.functions.set(procedure, name);
    const parameters = [...procedure.arrays, ...procedure.scalars].map(
      (node) => this.nameOf(node) + (this.typed ? `: ${typeName(node)}` : ""),
    );
    return [
      `const ${name} = (${parameters.join(", ")})${this.typed ? ": void" : ""} => {`,
      ...this.nests(procedure),
      "};",
      "",
    ];
  }

  private call({ procedure, arrays, scalars, span }: Call<Nest>, lines: string[]): readonly string[] {
    const name = this.functions.get(procedure);
    if (!name) return this.nests(procedure);
    const given = [...arrays.map((array) => this.nameOf(array)), ...this.scalars(scalars, lines).map(bare)];
    return [`${name}(${given.join(", ")});${span ? ` // ${placesComment([span])}` : ""}`];
  }

  private nests({ parts, spans }: Procedure<Nest>): string[] {
    const isAlone = spans.length > 1 && parts.length === 1;
    return parts.flatMap((nest) => {
      const lines = this.nest(nest);
      const where = nest.part === "rim" ? ", at the edges" : parts.length > 1 ? ", away from the edges" : "";
      const comment = spans.some(Boolean) ? [`// ${placesComment(spans)}${where}`] : [];
      if (isAlone) return [...comment, ...lines];
      if (this.form.hasFunctionPerNest) return [...comment, "(() => {", ...lines, "})();", ""];
      // Whatever stands before the loops is local to this stage.
      const isOneLoop = lines[0]?.startsWith("for (") && nest.stage.domain.length > 0;
      return isOneLoop ? [...comment, ...lines, ""] : [...comment, "{", ...lines, "}", ""];
    });
  }

  private nest(nest: Nest): readonly string[] {
    const { stage, roundsInPlace, checksSize } = nest;
    const addresses = stage.stores.flatMap(({ array, indices }) => this.element(array, indices).operands);
    const roots = [
      ...stage.domain,
      ...stage.domain,
      ...addresses,
      ...stage.stores.flatMap(({ value, when }) => [value, when]),
      ...nestRoots({ ...nest, stage: { ...stage, stores: [] } }),
    ];
    const namer = new Namer([], this.namer);
    for (const node of reachable(roots, (it) => !isArray(it)))
      if (isArray(node) || this.mutable.has(node)) this.nameOf(node);
    const syntax = { ...this.syntax, ...typescriptSyntax(this.typed, roundsInPlace) };
    const printer = new CellPrinter(this.graph, syntax, namer, roots);
    if (roundsInPlace) printer.add("let exact = 0;");
    if (checksSize)
      printer.add(`elementCount("a check", [${stage.domain.map((size) => printer.text(size)).join(", ")}]);`);
    printNest(printer, nest, (failure) => this.fail(printer, splitFailure(this.graph, failure)));
    return printer.lines;
  }

  private emit({ watch, values }: Step & { kind: "emit" }, lines: string[]): string[] {
    const given = values.map((it) => {
      if (isArray(it)) return `typedValue("${it.type}", ${this.nameOf(it)}, ${this.sizes(it.shape, lines)})`;
      const [text] = this.scalars([it], lines);
      return `typedValue("${it.type}", [${it.type === "Bool" ? `Number(${text})` : bare(text)}], [])`;
    });
    const fields = Object.entries(watch).map(([key, texts]) => `${key}: [${texts.map(quoted).join(", ")}]`);
    const text = `{ ${fields.join(", ")} }`;
    const take = `watcher.take(${text}, [${given.join(", ")}]);`;
    if ("texts" in watch) return [take];
    return ["kept" in watch ? `if (await watcher.wants(${text})) await ${take}` : `if (options.onSave) ${take}`];
  }

  private take(array: ArrayNode, lines: string[]): string {
    const name = this.form.outputs.find((output) => output.array === array)?.name ?? array.name ?? "temporary";
    const taken = `pool.take(${quoted(name)}, "${array.type}", ${this.sizes(array.shape, lines)}${this.loops > 0 ? ", true" : ""})`;
    return `${this.mutable.has(array) ? "" : "const "}${this.nameOf(array)} = ${taken};`;
  }

  private steps(steps: readonly Step<Call<Nest>>[]): string[] {
    const lines: string[] = [];
    for (const step of steps) for (const line of this.step(step, lines)) lines.push(line);
    return lines;
  }

  /** The step's own lines. What they need goes to `lines` first. */
  private step(step: Step<Call<Nest>>, lines: string[]): readonly string[] {
    const name = (node: Node): string => this.nameOf(node);
    const assign = (to: readonly Node[], from: readonly string[]): string[] => [
      to.length === 1 ? `${name(to[0])} = ${from[0]};` : `[${to.map(name).join(", ")}] = [${from.join(", ")}];`,
    ];
    switch (step.kind) {
      case "call":
        return this.call(step, lines);
      case "check": {
        const printer = new CellPrinter(this.graph, this.syntax, this.namer, [step.failure]);
        this.fail(printer, { number: step.failure, details: step.details });
        return printer.lines;
      }
      case "allocate":
        return [this.take(step.array, lines)];
      case "release":
        return [`pool.give(${name(step.array)});`];
      case "copy":
        return [this.take(step.to, lines), `${name(step.to)}.set(${name(step.from)});`];
      case "move":
        return assign(step.to, step.from.map(name));
      case "set":
        return assign(step.to, this.scalars(step.from, lines));
      case "fetch":
        return assign([step.to], [this.syntax.load(step.from, `${name(step.from)}[0]`)]);
      case "save":
      case "restore":
        return [this.checkpoint(step, lines)];
      case "emit":
        return this.emit(step, lines);
      case "exit":
        return [`if (!${this.scalars([step.unless], lines)[0]}) break;`];
      case "if": {
        const [condition] = this.scalars([step.condition], lines);
        return [`if (${bare(condition)}) {`, ...this.steps(step.yes), "} else {", ...this.steps(step.no), "}"];
      }
      case "loop": {
        const counter = name(step.counter);
        const count = this.scalars(step.count ? [step.count] : [], lines);
        const progress =
          this.loops++ === 0
            ? `, { ${[`step: ${counter}`, ...count.map((text) => `steps: ${text}`)].join(", ")} }`
            : "";
        const [first = "0"] = this.scalars(step.first ? [step.first] : [], lines);
        const body = this.steps(step.body);
        this.loops--;
        return [
          `for (let ${counter} = ${first}; ; ${counter}++) {`,
          `reportProgress(options${progress});`,
          ...body,
          "}",
        ];
      }
    }
  }
}

export function referenceNamer(): Namer {
  return new Namer([...CPU_LIBRARY.names, ...ROUTINE_NAMES]);
}

/** The statements of a function whose parameters are `args` and `options`. */
export function referenceBody(form: Verified<CpuSchedule>, outer: Namer, typed: boolean): string {
  return new ReferencePrinter(form, outer, typed).print();
}

/** The elementary functions that `code` calls. */
export function referenceRoutines(code: string, outer: Namer, typed: boolean): string[] {
  const type = typed ? ": number" : "";
  return printRoutines(
    identifiersIn(code),
    () => typescriptSyntax(typed, false),
    TYPESCRIPT,
    outer,
    ({ name }, parameters) => {
      return `function ${name}(${parameters.map((parameter) => parameter + type).join(", ")})${type}`;
    },
  );
}
