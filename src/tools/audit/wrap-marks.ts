/**
 * Adds to a kernel's IR the code that follows signed integer wrap from where it happens to the outputs.
 *
 * Each value that wrap may reach gets a mark: 0, or the number of an operation whose wrap has changed it. Each such
 * Int32 also gets its unwrapped value as a Float64, so that a sum which wraps and then comes back is not marked.
 */
import { binderLike, type Part } from "../../derivatives/flows.js";
import type { Graph } from "../../ir/graph.js";
import { isArray, reachable, type ArrayNode, type ArrayResult, type Compound, type Loop } from "../../ir/nodes.js";
import type {
  Collisions,
  Node,
  Operation,
  Result,
  Scalar,
  Scan,
  Sequence,
  Slot,
  Update,
  Variable,
} from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import { substitute } from "../../ir/rewrite.js";

/** The operations that are right modulo 2³², so that a later one can undo an earlier one's wrap. */
const MODULAR: ReadonlySet<Op> = new Set(["add", "sub", "mul", "pow"]);

function mayWrap(node: Node): boolean {
  if (node.kind === "update") return node.adds === true && node.type === "Int32";
  return node.kind === "operation" && node.type === "Int32" && node.wraps && MODULAR.has(node.op);
}

/** A conversion to UInt32 asks for the value modulo 2³², as `rand` does of its seed. */
function acceptsWrap(node: Node): boolean {
  return node.kind === "operation" && node.op === "uint" && node.args[0].type === "Int32";
}

function bindersOf(node: Node): readonly (Variable | Slot)[] {
  if (node.kind === "loop") return node.carried;
  return node.kind === "reduce" || node.kind === "scan" ? [...node.left, ...node.right] : [];
}

/** The nodes that wrap may reach. `nodes` has each after its children. */
function exposedAmong(nodes: readonly Node[]): Set<Node> {
  const exposed = new Set<Node>();
  for (let before = -1; before < exposed.size;) {
    before = exposed.size;
    for (const node of nodes) {
      if (acceptsWrap(node) || !(mayWrap(node) || node.children.some((child) => exposed.has(child)))) continue;
      for (const reached of [node, ...bindersOf(node)]) exposed.add(reached);
    }
  }
  return exposed;
}

/** A value's mark, and for an Int32 its unwrapped value. Both have the value's shape. */
type Companions = readonly [mark: Part, unwrapped?: Part];

export class WrapMarks {
  /** Mark n names `origins[n - 1]`. */
  readonly origins: (Operation | Update)[] = [];
  private readonly graph: Graph;
  private readonly exposed: ReadonlySet<Node>;
  private readonly companions = new Map<Node, Companions>();
  /** Each loop, reduction, scan and branch, with the companions of its state after that state. */
  private readonly extended = new Map<Compound, Compound>();
  private readonly clean: Scalar;

  constructor(graph: Graph, outputs: readonly ArrayNode[]) {
    const nodes = reachable(outputs, (node) => !acceptsWrap(node));
    this.graph = graph;
    this.clean = graph.int(0);
    this.exposed = exposedAmong(nodes);
    for (const node of nodes) {
      if (!this.exposed.has(node)) continue;
      graph.span = node.span ?? graph.span;
      if ("type" in node) this.companionsOf(node);
      else this.extended.set(node, this.extendedCompound(node));
    }
  }

  markOf<P extends Part>(part: P): P extends Scalar ? Scalar : ArrayNode {
    return this.companionsOf(part)[0] as P extends Scalar ? Scalar : ArrayNode;
  }

  private unwrappedOf(x: Scalar): Scalar {
    return this.companionsOf(x)[1] as Scalar;
  }

  private companionsOf(part: Part): Companions {
    const known = this.companions.get(part);
    if (known) return known;
    const made = this.exposed.has(part)
      ? this.derived(part)
      : this.eachElement(part, (x) => this.marked(x, this.clean));
    this.companions.set(part, made);
    return made;
  }

  /** The parts, and then the companions of each. */
  private withCompanions<P extends Part>(parts: readonly P[]): P[] {
    return [...parts, ...(parts.flatMap((part) => this.companionsOf(part)) as P[])];
  }

  private eachElement(part: Part, make: (element: Scalar, indices: Scalar[]) => Companions): Companions {
    if (!isArray(part)) return make(part, []);
    const indices = this.graph.indices(part.shape.length);
    const [mark, unwrapped] = make(this.graph.read(part, indices), indices) as [Scalar, Scalar?];
    const whole = (body: Scalar): ArrayNode => this.graph.map(part.shape, body);
    return unwrapped ? [whole(mark), whole(unwrapped)] : [whole(mark)];
  }

  private isClean(mark: Scalar): Scalar {
    return this.graph.apply("eq", mark, this.clean);
  }

  private firstOf(marks: readonly Scalar[]): Scalar {
    const join = (a: Scalar, b: Scalar): Scalar =>
      b === this.clean ? a : this.graph.apply("select", this.isClean(a), b, a);
    return marks.reduce(join, this.clean);
  }

  /** The companions of `x` where `mark` may override them. A marked Int32 then has no known true value. */
  private marked(x: Scalar, mark: Scalar, own?: Companions): Companions {
    const { graph } = this;
    const joined = this.firstOf([mark, (own?.[0] ?? this.clean) as Scalar]);
    if (x.type !== "Int32") return [joined];
    const unwrapped = (own?.[1] ?? graph.converted(x, "Float64")) as Scalar;
    return [joined, graph.apply("select", this.isClean(mark), unwrapped, graph.constant("Float64", NaN))];
  }

  private originOf(node: Operation | Update): Scalar {
    return this.graph.int(this.origins.push(node));
  }

  private derived(part: Part): Companions {
    const { graph } = this;
    const each = (of: Part, make: (companion: Part) => Part): Companions =>
      (this.companionsOf(of) as readonly Part[]).map(make) as [Part, Part?];
    switch (part.kind) {
      case "operation":
        return this.ofOperation(part);
      case "read": {
        const stored = each(part.array, (array) => graph.read(array as ArrayNode, part.indices));
        return this.marked(part, this.firstOf(part.indices.map((index) => this.markOf(index))), stored);
      }
      case "map":
        return each(part.body, (body) => graph.map(part.shape, body as Scalar));
      case "update":
        return this.ofUpdate(part);
      case "result":
      case "arrayResult":
        return this.ofResult(part);
      default: {
        const binder = part as Variable | Slot;
        const like = (type: "Int32" | "Float64"): Part =>
          isArray(binder) ? binderLike(graph, { ...binder, type }) : graph.variable(type, binder.known as "host");
        return binder.type === "Int32" ? [like("Int32"), like("Float64")] : [like("Int32")];
      }
    }
  }

  private ofOperation(node: Operation): Companions {
    const { graph } = this;
    const { op, args, type } = node;
    const marks = args.map((arg) => this.markOf(arg));
    if (op === "select") {
      const [yes, no] = [args[1], args[2]].map((arm) => this.companionsOf(arm) as readonly Scalar[]);
      const taken = yes.map((companion, k) => graph.apply("select", args[0], companion, no[k]));
      return this.marked(node, marks[0], taken as [Part, Part?]);
    }
    if (type === "Bool" && (op === "and" || op === "or")) {
      // An operand that is not marked may settle the result alone, as `ok` does in `ok && a * b > 0`.
      const [first, second] = args.map((arg, k) =>
        graph.apply("and", this.isClean(marks[k]), op === "or" ? arg : graph.apply("not", arg)),
      );
      return [graph.apply("select", graph.apply("or", first, second), this.clean, this.firstOf(marks))];
    }
    if (type !== "Int32" || !MODULAR.has(op)) return this.marked(node, this.firstOf(marks));
    const unwrapped = graph.apply(op, ...args.map((arg) => (arg.type === "Int32" ? this.unwrappedOf(arg) : arg)));
    const isRight = graph.apply("eq", unwrapped, graph.converted(node, "Float64"));
    const blame = this.firstOf([...marks, mayWrap(node) ? this.originOf(node) : this.clean]);
    return [graph.apply("select", isRight, this.clean, blame), unwrapped];
  }

  private ofUpdate(node: Update): Companions {
    const { graph } = this;
    const { base, domain, indices, value, adds } = node;
    const indexMark = this.firstOf(indices.map((index) => this.markOf(index)));
    const written = this.marked(value, indexMark, this.companionsOf(value)) as readonly Scalar[];
    const before = this.companionsOf(base) as readonly ArrayNode[];
    const lastWins = ({ type }: ArrayNode): Collisions => ({
      previous: node.previous && graph.variable(type, "device", "previous"),
    });
    if (!adds)
      return before.map((array, k) => graph.update(array, domain, indices, written[k], lastWins(array))) as [
        Part,
        Part?,
      ];
    // Marks cannot be added up, so a scatter counts the marked values that land on each element, and takes the blame.
    const count = (mark: Scalar): Scalar => graph.converted(mark, "Float64");
    const none = graph.map(node.shape, graph.zero("Float64"));
    const landed = graph.update(none, domain, indices, count(written[0]), { adds });
    const sums = before[1] && graph.update(before[1], domain, indices, written[1], { adds });
    const origin = this.originOf(node);
    return this.eachElement(node, (element, at) => {
      const earlier = graph.read(before[0], at);
      const blame = this.firstOf([earlier, origin]);
      if (!sums) {
        const isUntouched = graph.apply("eq", graph.read(landed, at), graph.zero("Float64"));
        return [graph.apply("select", isUntouched, earlier, blame)];
      }
      const isRight = graph.apply("eq", graph.read(sums, at), graph.converted(element, "Float64"));
      return [graph.apply("select", isRight, this.clean, blame), graph.read(sums, at)];
    });
  }

  private ofResult(node: Result | ArrayResult): Companions {
    const { graph } = this;
    const { of, position } = node;
    const extended = this.extended.get(of) as Compound;
    const resultAt = (k: number, like: Part): Part =>
      isArray(like) ? graph.arrayResult(extended as Loop, k) : graph.result(extended as Loop, k);
    if (of.kind === "tally") return [this.firstOf([this.markOf(of.count), this.reducedMark(of.count, extended)])];
    const state: readonly Part[] = of.kind === "loop" ? of.carried : of.kind === "branch" ? of.yes : of.left;
    const first = state.length + this.withCompanions(state.slice(0, position)).length - position;
    const own = this.companionsOf(state[position]).map((_, k) => resultAt(first + k, node));
    const control = this.controlMark(of, extended);
    if (control === this.clean) return own as [Part, Part?];
    return this.eachElement(node, (element, at) => {
      const elements = own.map((part) => (isArray(part) ? graph.read(part, at) : part));
      return this.marked(element, control, elements as [Part, Part?]);
    });
  }

  private reducedMark(count: Scalar, reduction: Compound): Scalar {
    const hasElements = this.graph.apply("lt", this.graph.int(0), count);
    return this.graph.apply("select", hasElements, this.graph.result(reduction as Loop, 0), this.clean);
  }

  /** The mark of whatever decided which arm is taken, or how many iterations run. */
  private controlMark(node: Exclude<Compound, { kind: "tally" }>, extended: Compound): Scalar {
    if (node.kind === "branch") return this.markOf(node.condition);
    const ofCount = node.count ? this.markOf(node.count) : this.clean;
    if (node.kind !== "loop" || !this.exposed.has(node.condition)) return ofCount;
    const { graph } = this;
    const loop = extended as Loop;
    const last = loop.carried.length - 1;
    return this.firstOf([
      ofCount,
      loop.host ? graph.read(graph.arrayResult(loop, last), []) : graph.result(loop, last),
    ]);
  }

  private extendedCompound(node: Compound): Compound {
    const { graph } = this;
    switch (node.kind) {
      case "branch":
        return graph.branch(node.condition, this.withCompanions(node.yes), this.withCompanions(node.no));
      case "reduce":
        return graph.reduce(this.extendedSequence(node));
      case "scan": {
        const extend = (extra: Scan["seed"]): Scan["seed"] =>
          extra && { ...extra, values: this.withCompanions(extra.values) };
        return graph.scan({
          ...node,
          ...this.extendedSequence(node),
          seed: extend(node.seed),
          instead: extend(node.instead),
        });
      }
      case "tally": {
        const [left, right] = [graph.variable("Int32", "device"), graph.variable("Int32", "device")];
        const operator = { left: [left], right: [right], combined: [this.firstOf([left, right])] };
        return graph.reduce({ ...node, element: [this.markOf(node.element)], ...operator });
      }
      case "loop":
        return this.extendedLoop(node);
    }
  }

  private extendedSequence({ count, counter, element, left, right, combined }: Sequence): Sequence {
    return {
      count,
      counter,
      element: this.withCompanions(element),
      left: this.withCompanions(left),
      right: this.withCompanions(right),
      combined: this.withCompanions(combined),
    };
  }

  /** Where wrap may reach the condition, the last of the state is the first mark that any test of it has had. */
  private extendedLoop(loop: Loop): Loop {
    const { graph } = this;
    const { counter, count, condition, host } = loop;
    const carried = this.withCompanions(loop.carried);
    const init = this.withCompanions(loop.init);
    const next = this.withCompanions(loop.next);
    const replay = loop.replay && { ...loop.replay, carried: this.withCompanions(loop.replay.carried) };
    const fields = { ...loop, carried, init, next, replay, checks: [], loops: [] };
    if (!this.exposed.has(condition)) return graph.loop(fields);
    const markOfTest = (iteration: Scalar, state: readonly Part[]): Scalar => {
      const [mark] = substitute(graph, [this.markOf(condition)], [counter, ...carried], [iteration, ...state]);
      return count ? graph.apply("select", graph.apply("lt", iteration, count), mark, this.clean) : mark;
    };
    const tested = host ? graph.slot("Int32", []) : graph.variable("Int32", "device");
    const stored = (mark: Scalar): Part => (host ? graph.map([], mark) : mark);
    const soFar = isArray(tested) ? graph.read(tested, []) : tested;
    return graph.loop({
      ...fields,
      carried: [...carried, tested],
      init: [...init, stored(markOfTest(graph.int(0), init))],
      next: [...next, stored(this.firstOf([soFar, markOfTest(graph.plus(counter, 1), next)]))],
    });
  }
}
