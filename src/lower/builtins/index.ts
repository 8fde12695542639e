/** Every name that the compiler itself defines. The rest of the prelude is written in the language. */
import { TYPES } from "../values/subtypes.js";
import { NOTHING, untyped, type Value } from "../values/values.js";
import { PRINTERS } from "../watches/line.js";
import { ARITHMETIC } from "./arithmetic.js";
import { DERIVATIVES } from "./derivatives.js";
import { DIVISIONS } from "./division.js";
import { FOLDS } from "./folds.js";
import { POWERS } from "./powers.js";
import { REDUCTIONS } from "./reductions.js";
import { RECORDS } from "./records.js";
import { RULES } from "./rules.js";
import { SCATTERS } from "./scatters.js";
import { SCALARS } from "./scalars.js";
import { SCANS } from "./scans.js";
import { SHAPES } from "./shapes.js";

const NAMED = [
  ...ARITHMETIC,
  ...POWERS,
  ...DIVISIONS,
  ...SCALARS,
  ...SHAPES,
  ...REDUCTIONS,
  ...FOLDS,
  ...SCANS,
  ...DERIVATIVES,
  ...RULES,
  ...SCATTERS,
  ...RECORDS,
  ...PRINTERS,
];

export const BUILTINS: ReadonlyMap<string, Value> = new Map<string, Value>([
  ...NAMED.map((value) => [value.name, value] as const),
  ...TYPES,
  ["undef", { kind: "symbol", name: "undef" }],
  ["π", untyped(Math.PI)],
  ["pi", untyped(Math.PI)],
  ["Inf", untyped(Infinity)],
  ["NaN", untyped(NaN)],
  ["nothing", NOTHING],
]);
