/** The scalars that the host computes during one call: sizes, parameters, counters and what follows from them. */
import { KernelError } from "./arguments.js";
import { showDetail } from "./details.js";
import type { KernelSpec, ValueId } from "./manifest.js";

export type ScalarValue = number | boolean;

/** The functions of operations.ts that a manifest names. */
export type Operations = object;

/** For each value of a kernel, the operations that take it, whose results go stale when it changes. */
export const valueUsers = new WeakMap<KernelSpec, ValueId[][]>();

export class HostValues {
  /** It goes up whenever a variable changes. */
  version = 0;
  private readonly kernel: KernelSpec;
  private readonly operations: Operations;
  private readonly known: (ScalarValue | undefined)[];
  private readonly users: ValueId[][];

  constructor(kernel: KernelSpec, operations: Operations) {
    this.kernel = kernel;
    this.operations = operations;
    this.known = kernel.values.map((value) => ("constant" in value ? value.constant : undefined));
    this.users = valueUsers.get(kernel) ?? kernel.values.map(() => []);
    if (valueUsers.has(kernel)) return;
    valueUsers.set(kernel, this.users);
    kernel.values.forEach((value, id) => "op" in value && value.args.forEach((arg) => this.users[arg].push(id)));
  }

  get(id: ValueId): ScalarValue {
    return this.known[id] ?? this.compute(id);
  }

  private compute(id: ValueId): ScalarValue {
    const { known } = this;
    for (const pending = [id]; known[id] === undefined;) {
      const top = pending[pending.length - 1];
      const value = this.kernel.values[top];
      // A variable that no step has set yet is read only to fill a uniform that the dispatch does not use.
      if (!("op" in value)) return 0;
      const missing = value.args.find((arg) => known[arg] === undefined);
      if (missing !== undefined) pending.push(missing);
      else known[pending.pop() ?? top] = Reflect.get(this.operations, value.op)(...value.args.map((arg) => known[arg]));
    }
    return known[id];
  }

  number(id: ValueId): number {
    return Number(this.get(id));
  }

  set(id: ValueId, value: ScalarValue): void {
    if (Object.is(this.known[id], value)) return;
    this.version++;
    const stale = [...this.users[id]];
    for (let user = stale.pop(); user !== undefined; user = stale.pop()) {
      if (this.known[user] !== undefined) stale.push(...this.users[user]);
      this.known[user] = undefined;
    }
    this.known[id] = value;
  }

  /** Throws the failure with this number, unless it is 0. */
  expectSuccess(failure: number, details?: Readonly<Record<number, number>>): void {
    if (failure === 0) return;
    const { place, message, detailed = message } = this.kernel.failures[failure - 1];
    const reason = (details ? detailed : message)
      .map((part) =>
        typeof part === "object" ? showDetail(part, details ?? {}) : typeof part === "string" ? part : this.get(part),
      )
      .join("");
    throw new KernelError(place, reason, failure);
  }
}
