/** Lowers each elementary function of the prelude once for each type, when it is first used. */
import coefficientsText from "../../prelude/coefficients.stc?raw";
import elementaryText from "../../prelude/elementary.stc?raw";
import { Graph } from "../ir/graph.js";
import type { Scalar } from "../ir/nodes.js";
import { ELEMENTARY, type Definition, type Elementary } from "../ir/operations.js";
import { definitionFrom, type Routine } from "../ir/routine.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import { callValue } from "./expressions/calls.js";
import { BUILTINS } from "./builtins/index.js";
import { Context, type Services } from "./context.js";
import { builtinModule, type Module } from "./modules.js";
import { globalValue, preludeValue, workingPrecision } from "./names/look-up.js";
import { leavesOf, NOTHING, typed } from "./values/values.js";

export const SERVICES: Services = {
  call: callValue,
  prelude: (ctx, name) => preludeValue(ctx, name) ?? NOTHING,
  builtins: BUILTINS,
  float: workingPrecision,
  routines: elementary,
};

let module: Module | undefined;

const made = new Map<string, Definition>();

function routineIn(graph: Graph, op: Elementary, type: FloatType, body: (args: Scalar[]) => Scalar): Routine {
  const parameters = (ELEMENTARY[op] === 2 ? ["a", "b"] : ["x"]).map((name) => graph.parameter(name, type));
  return { graph, parameters, body: body(parameters) };
}

function lowered(op: Elementary, type: FloatType): Routine {
  if (type === "Float16") {
    const graph = new Graph(elementary);
    const wide = (x: Scalar): Scalar => graph.converted(x, "Float32");
    return routineIn(graph, op, type, (args) => graph.converted(graph.apply(op, ...args.map(wide)), type));
  }
  const entry = (module ??= builtinModule([coefficientsText, elementaryText]));
  const span = { source: entry.source, start: 0, end: 0 };
  const ctx = new Context({ entry, modules: [entry], defines: new Map() }, { ...SERVICES, float: () => type }, span);
  return routineIn(ctx.graph, op, type, (args) => {
    const [body] = leavesOf(
      ctx.call(
        globalValue(ctx, entry, `_${op}`) ?? NOTHING,
        args.map((arg) => typed(arg)),
      ),
    );
    if (ctx.sites.length > 0) throw new Error(`the routine ${op} must not be able to fail`);
    return body;
  });
}

export function elementary(op: Elementary, type: FloatType): Definition {
  const definition = made.get(op + type) ?? definitionFrom(op, type, lowered(op, type));
  made.set(op + type, definition);
  return definition;
}
