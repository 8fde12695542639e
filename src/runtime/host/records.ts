/** A record among a kernel's parameters or outputs is a nested object. Inside, each field has a name such as `p.dx`. */
import { ArgumentError } from "./arguments.js";

/** `names` are the fields' whole names. An array stands for a tuple, whose items count from 1. */
export function flatFields(given: object, names: readonly string[], prefix: string = ""): Record<string, unknown> {
  const entries = Object.entries(given ?? {}).flatMap(([key, value]) => {
    const name = prefix + (Array.isArray(given) ? Number(key) + 1 : key);
    if (value === undefined || !names.some((it) => it.startsWith(`${name}.`))) return [[name, value] as const];
    if (typeof value !== "object") throw new ArgumentError(`\`${name}\` is a record, so it must be an object`);
    return Object.entries(flatFields(value, names, `${name}.`));
  });
  return Object.fromEntries(entries);
}

/** Groups whole names by their first parts. `record` and `tuple` make a group's value from those of its members. */
export function nestedFields<Value>(
  fields: readonly (readonly [string, Value])[],
  record: (entries: [string, Value][]) => Value,
  tuple: (items: Value[]) => Value,
): Value {
  const keys = [...new Set(fields.map(([name]) => name.split(".")[0]))];
  const entries = keys.map((key): [string, Value] => {
    const inner = fields.flatMap(([name, value]) =>
      name.startsWith(`${key}.`) ? [[name.slice(key.length + 1), value] as const] : [],
    );
    return [
      key,
      inner.length > 0 ? nestedFields(inner, record, tuple) : (fields.find(([name]) => name === key)?.[1] as Value),
    ];
  });
  return keys[0] === "1" ? tuple(entries.map(([, value]) => value)) : record(entries);
}
