/** Functions of records and of types. */
import { entriesOf, namedTuple } from "../values/records.js";
import { isSubtype } from "../values/subtypes.js";
import { toType, typeOf } from "../values/types.js";
import { isStruct, truth, tuple, type Builtin } from "../values/values.js";
import { builtin } from "./define.js";

export const RECORDS: readonly Builtin[] = [
  builtin("merge", [1, Infinity], (ctx, records) =>
    namedTuple(new Map(records.flatMap((it) => entriesOf(ctx, it, "`merge`")))),
  ),
  builtin("keys", 1, (ctx, [record]) =>
    tuple(entriesOf(ctx, record, "`keys`").map(([name]) => ({ kind: "symbol", name }))),
  ),
  builtin("values", 1, (_, [value]) => (value.kind === "tuple" && !isStruct(value) ? tuple(value.items) : value)),
  builtin("typeof", 1, (ctx, [value]) => typeOf(ctx, value)),
  builtin("<:", [1, 2], (ctx, args) => {
    const [a, b] = args.map((arg) => toType(ctx, arg));
    return b ? truth(ctx.graph, isSubtype(a, b)) : { kind: "type", name: `<:${a.name}`, bound: a };
  }),
];
