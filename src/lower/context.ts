/** The state of lowering one kernel: where in the source and in the control flow it is, and the checks so far. */
import { CompileError, diagnostic, placeOf, type Code, type Diagnostic } from "../diagnostics/diagnostic.js";
import type { Span } from "../diagnostics/source.js";
import { FrozenFacts } from "../ir/numerics-1/prover.js";
import { Graph } from "../ir/graph.js";
import { Interpreter, OutOfSteps } from "../ir/interpret.js";
import type { Check, Loop, Node, Scalar, Shape, Site } from "../ir/nodes.js";
import { THRESHOLDS } from "../ir/numerics-1/thresholds.js";
import type { Elementary } from "../ir/operations.js";
import { showSize } from "../ir/print.js";
import type { Routines } from "../ir/routine.js";
import { LIMITS } from "../limits.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import type { Program } from "./modules.js";
import { Discoveries } from "./names/discoveries.js";
import { detailed, type MessagePart } from "./failures.js";
import type { Variable } from "./names/scope.js";
import { TracingGraph } from "./tracing.js";
import { describe, type CallSite, type Value } from "./values/values.js";

export interface Gathered {
  readonly checks: Check[];
  readonly loops: Loop[];
  /**
   * The watches, the loops that hold them, and the effects of their arguments. They are kept apart, so that the rest is
   * lowered and differentiated as it would be without them. Where this is absent, nothing prints or saves.
   */
  readonly watched?: Gathered;
}

/** A place for the effects of code inside `outer`. */
export function effectsInside(outer: Gathered): Gathered {
  return { checks: [], loops: [], watched: outer.watched && { checks: [], loops: [] } };
}

/** What binds the variables of a cell. A "trial" is a loop outside any cell that may yet have to run on the host. */
export type Enclosure = "array" | "trial" | "loop" | "sealed";

/** Everything that is restored on leaving a construct. */
export interface Place {
  /** The conditions under which this code runs. */
  readonly path: readonly Scalar[];
  readonly facts: FrozenFacts;
  /** Set after `@assert false`, and after a loop that only a `return` can leave. Values from here need not merge. */
  readonly unreachable?: boolean;
  /** Set inside the prelude's private functions, whose arithmetic is not the user's to be warned about. */
  readonly quiet?: boolean;
  /** Set on ranks inside `dot`, whose one axis runs over a whole field and is never stored. */
  readonly allowsAnyExtent?: boolean;
  /** Set in the arguments of `println` and `@save`, whose work must not decide where a loop runs. */
  readonly inWatch?: boolean;
  /** The extent of each index in scope. */
  readonly domain: Shape;
  /** Empty outside any cell. */
  readonly enclosures: readonly Enclosure[];
  /** The counters of the loops around. */
  readonly counters: readonly Scalar[];
  /** The derivatives that are being taken around this code, outermost first. */
  readonly modes: readonly ("forward" | "reverse")[];
  /** The functions whose `@adjoint` rules are being evaluated. A call of one of those runs its plain body. */
  readonly inRules: readonly Value[];
  readonly effects: Gathered;
  /** How many calls are under way, and those among them that a message should mention. */
  readonly depth: number;
  readonly calls: readonly { readonly name: string; readonly span: Span }[];
}

export function outermostPlace(isWatched: boolean = false): Place {
  const effects = { checks: [], loops: [], watched: isWatched ? { checks: [], loops: [] } : undefined };
  return {
    path: [],
    facts: new FrozenFacts(),
    domain: [],
    enclosures: [],
    counters: [],
    modes: [],
    inRules: [],
    effects,
    depth: 0,
    calls: [],
  };
}

/** What the built-in functions need from the evaluator, which in turn imports them. */
export interface Services {
  call(ctx: Context, callee: Value, args: readonly Value[], site?: CallSite): Value;
  /** A name from the prelude. */
  prelude(ctx: Context, name: string): Value;
  readonly builtins: ReadonlyMap<string, Value>;
  /** The working precision. */
  float(ctx: Context): FloatType;
  readonly routines: Routines;
}

/** A tree whose operator is the user's, which `verify` tests for associativity. */
export interface UserTree {
  readonly counter: Scalar;
  readonly span: Span;
}

/** A value that an expression had, or that a name was given. */
export interface Observation {
  readonly span: Span;
  /** A function where the value is not worth making unless it is shown. */
  readonly value: Value | (() => Value);
  readonly graph: Graph;
}

export class Context {
  readonly graph: Graph;
  readonly program: Program;
  /** The values of top-level names, once evaluated. `null` marks one that is under way. */
  readonly globals = new Map<object, Value | null>();
  readonly inputShapes: Shape[] = [];
  readonly sites: Site[] = [];
  readonly userTrees: UserTree[] = [];
  /** For the counter of each loop in the source, how many loops are around it. */
  readonly loopDepths = new Map<Node, number>();
  /** For `verify`: the tolerance of each `fixedpoint` so far, and how many calls have used a rule from `@adjoint`. */
  readonly tolerances: Scalar[] = [];
  ownRules = 0;
  /** Whether `@views` or `@view` has made a view yet. */
  hasViews = false;
  /** The places of the derivatives that it takes. */
  readonly derivatives = new Set<string>();
  /** By place, so that code which is evaluated many times warns once. */
  readonly warnings = new Map<string, Diagnostic>();
  /** How many arguments of derivatives have been marked. */
  marks = 0;
  place: Place;
  /** Collects the variables that are read, inside `trackingReads`. */
  reads?: Set<Variable>;
  readonly discoveries: Discoveries;
  private readonly services: Services;
  private readonly siteNumbers = new Map<string, number>();
  private readonly folder = new Interpreter();
  private steps = 0;

  constructor(program: Program, services: Services, span: Span, discoveries: Discoveries = new Discoveries()) {
    this.graph = new (program.tracesConstants ? TracingGraph : Graph)(services.routines);
    this.program = program;
    this.place = outermostPlace(!program.isSilent);
    this.services = services;
    this.discoveries = discoveries;
    this.span = span;
  }

  /** The user's expression under evaluation. Inside the prelude it stays at the user's call. */
  get span(): Span {
    return this.graph.span as Span;
  }

  set span(span: Span) {
    if (!span.source.builtin || !this.graph.span) this.graph.span = span;
  }

  /** The names that the compiler itself defines. */
  get builtins(): ReadonlyMap<string, Value> {
    return this.services.builtins;
  }

  get inCell(): boolean {
    return this.place.enclosures.length > 0;
  }

  get float(): FloatType {
    return this.services.float(this);
  }

  call(callee: Value, args: readonly Value[], site?: CallSite): Value {
    return this.services.call(this, callee, args, site);
  }

  /** A built-in or prelude function, whatever the user's file has given that name to. */
  builtin(name: string): Value {
    return this.services.prelude(this, name);
  }

  invoke(name: string, ...args: Value[]): Value {
    return this.call(this.builtin(name), args);
  }

  /** An elementary function of untyped numbers. */
  inFloat64(op: Elementary, args: readonly number[]): number {
    return Number(this.services.routines(op, "Float64").evaluate(...args));
  }

  describe(value: Value): string {
    return describe(this.graph, value);
  }

  error(code: Code, message: string, help?: string, span: Span = this.span): CompileError {
    const calls = this.place.calls.map(({ name, span }) => `in \`${name}\`, called at ${placeOf(span)}`);
    const notes = [...new Set(calls.reverse())].slice(0, 4);
    const shown = span.source.builtin ? this.span : span;
    return new CompileError({ ...diagnostic(code, message, shown, help), ...(notes.length > 0 && { notes }) });
  }

  refuse(code: Code, message: string, help?: string, span?: Span): never {
    throw this.error(code, message, help, span);
  }

  warn(code: Code, message: string, help?: string, span: Span = this.span): void {
    const key = `${code} ${placeOf(span)}`;
    if (!this.warnings.has(key))
      this.warnings.set(key, { ...diagnostic(code, message, span, help), severity: "warning" });
  }

  /** Notes a value for an editor's hovers, and returns it. */
  observe<V extends Observation["value"]>(span: Span, value: V): V {
    if (!span.source.builtin) this.program.observations?.push({ span, value, graph: this.graph });
    return value;
  }

  step(): void {
    if (++this.steps <= LIMITS.evaluationSteps) return;
    const message = `this kernel takes more than ${LIMITS.evaluationSteps} steps to evaluate at compile time`;
    this.refuse("limit", message, "every call is inlined, so recursion that branches grows exponentially");
  }

  /** Runs `body` in a changed place, and comes back whatever happens. */
  within<T>(changes: Partial<Place>, body: () => T): T {
    const outer = this.place;
    this.place = { ...outer, ...changes };
    try {
      return body();
    } finally {
      this.place = outer;
    }
  }

  /** From here on, the code runs only where `condition` holds. */
  assume(condition: Scalar): void {
    const { path, facts } = this.place;
    if (condition === this.graph.true) return;
    this.place = { ...this.place, path: [...path, condition], facts: facts.assuming(condition) };
  }

  under<T>(condition: Scalar, body: () => T): T {
    return this.within({}, () => {
      this.assume(condition);
      return body();
    });
  }

  /** Whether the code runs, given that it did at the first `from` conditions. */
  guard(from: number = 0): Scalar {
    return this.graph.all(this.place.path.slice(from));
  }

  /** Fails the call if this code runs and `holds` is false. */
  check(holds: Scalar, ...message: MessagePart[]): void {
    const { graph, place } = this;
    if (place.facts.proves(graph, holds)) return;
    const fails = graph.apply("and", this.guard(), graph.apply("not", holds));
    const { site, numbered } = detailed(this, message, fails);
    if (fails === graph.true && !this.inCell && place.counters.length === 0 && !site.detailed) {
      this.refuse("failure", site.message.map((part) => (typeof part === "string" ? part : showSize(part))).join(""));
    }
    const { source, start, end } = this.span;
    const key = JSON.stringify([
      source.path,
      start,
      end,
      ...(site.detailed ?? site.message).map((part) => (typeof part !== "string" && "id" in part ? part.id : part)),
    ]);
    if (!this.siteNumbers.has(key)) this.siteNumbers.set(key, this.sites.push(site));
    this.record(graph.apply("select", fails, numbered(this.siteNumbers.get(key) ?? 0), graph.int(0)));
    // If it does not hold the call fails anyway, so later checks may rely on it.
    this.place = { ...place, facts: place.facts.assuming(holds) };
    if (holds === graph.false) this.markUnreachable();
  }

  markUnreachable(): void {
    this.place = { ...this.place, unreachable: true };
  }

  /** Runs `body`, and also returns the variables that it reads. */
  trackingReads<T>(body: () => T): [T, Set<Variable>] {
    const outer = this.reads;
    const reads = (this.reads = new Set<Variable>());
    try {
      return [body(), reads];
    } finally {
      this.reads = outer;
      for (const variable of reads) outer?.add(variable);
    }
  }

  /** Adds a failure number, which must be 0 wherever this code does not run. */
  record(failure: Scalar, domain: Shape = []): void {
    if (failure !== this.graph.int(0)) this.place.effects.checks.push({ domain, failure, order: this.graph.nextId });
  }

  /** Runs the interpreter on something that a `const` needs. */
  atCompileTime<T>(run: (interpreter: Interpreter) => T): T {
    try {
      this.folder.steps = 5 * LIMITS.evaluationSteps;
      return run(this.folder);
    } catch (error) {
      if (error instanceof OutOfSteps) this.refuse("limit", "this constant takes too long to compute");
      throw error;
    }
  }

  /** The node as a constant, if it depends on no argument, index or variable. Long work is left to run time unless `required`. */
  folded(node: Scalar, required: boolean = false): Scalar {
    if (node.kind === "constant" || !node.fixed || node.free.length > 0) return node;
    const { graph } = this;
    const fold = (interpreter: Interpreter): Scalar => {
      const constant = graph.constant(node.type, interpreter.scalar(node));
      return graph instanceof TracingGraph ? graph.traced(constant, node) : constant;
    };
    if (required) return this.atCompileTime(fold);
    try {
      this.folder.steps = THRESHOLDS.foldingSteps;
      return fold(this.folder);
    } catch (error) {
      if (!(error instanceof OutOfSteps || error instanceof RangeError)) throw error;
      return node;
    } finally {
      this.steps += (THRESHOLDS.foldingSteps - Math.max(0, this.folder.steps)) / 20;
    }
  }
}
