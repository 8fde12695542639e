/** Turns a saved state into the extra arguments of a kernel that resumes. */
import { givenName, isStateName, lineInName } from "../../passes/resume/names.js";
import type { TypedValue } from "../../runtime/host/watcher.js";
import { elementsOf, valuesOf } from "../../runtime/numerics/formats.js";
import { ToolError } from "../errors.js";
import type { Argument } from "../run/runners.js";
import type { Signature } from "../run/signature.js";
import { differences, type Identity } from "./identity.js";
import { readState, type SavedState } from "./state-folder.js";

/** The state in a folder, unless it has none. It throws if another run saved it. */
export function stateFor(folder: string, identity: Identity, { states }: Signature): SavedState | undefined {
  const help = `run it as before, or to start afresh, remove ${folder} or name another folder`;
  const state = readState(folder, (saved) => {
    const found = differences(saved, identity);
    if (found.length > 0)
      throw new ToolError("fault", `the state in ${folder} is from another run: ${found.join("; ")}`, help);
  });
  const fits = (names: readonly string[]): boolean => names.every((name) => state?.values.has(name));
  const place = (names: Iterable<string>): string => [...names].filter(lineInName).join();
  if (state && !states.some((names) => place(names) === place(state.values.keys()) && fits(names)))
    throw new ToolError(
      "fault",
      `the state in ${folder} does not fit this program's loops`,
      "resume it with the stencilc that saved it",
    );
  return state;
}

/** Without a state, they start the kernel from its beginning. */
export function resumingArguments(
  { parameters }: Signature,
  values: SavedState["values"] = new Map(),
): [string, Argument][] {
  const given = new Set([...values.keys()].map(givenName));
  return parameters
    .filter(({ name }) => isStateName(name))
    .map(({ name, type, rank }) => {
      const value = values.get(name);
      if (rank > 0) return [name, value ?? { data: elementsOf(type, []), shape: Array<number>(rank).fill(0) }];
      const number = value ? valuesOf(value.data)[0] : Number(given.has(name));
      return [name, type === "Bool" ? number !== 0 : number];
    });
}

/** As in "step 3 of the loop at line 5". Steps count from 1. */
export function placeOfState(values: ReadonlyMap<string, TypedValue>): string {
  const loops = [...values].filter(([name]) => lineInName(name));
  return loops.map(([name, { data }]) => `step ${data[0] + 1} of the loop at line ${lineInName(name)}`).join(", ");
}
