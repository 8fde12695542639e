/** The invariants that every back end's schedule has. */
import { isArray, isInCell, reachable, type Node } from "../ir/nodes.js";
import { expect } from "../ir/verify.js";
import { expectOnHost, verifying, verifySteps } from "../plan/verify.js";
import { isHostLeaf, type Call, type Procedure, type Scheduled, type Verified } from "./form.js";

function verifyCall<Part>({ procedure, arrays, scalars }: Call<Part>): void {
  const parameters = [...procedure.arrays, ...procedure.scalars];
  const given = [...arrays, ...scalars];
  const agree = given.length === parameters.length && given.every(({ type }, k) => type === parameters[k].type);
  expect(agree, "a call's arguments must have the types of its procedure's parameters");
  expect(new Set(arrays).size === arrays.length, "a call must not pass one array twice");
  expectOnHost(scalars);
  arrays.forEach(({ kind, shape }, k) => {
    const parameter = procedure.arrays[k];
    expect(shape.length === parameter.shape.length, "an array must have the rank of its parameter");
    expect((kind === "input") === (parameter.kind === "input"), "an input must be passed as an input");
  });
}

/** Checks that code uses no array or host scalar besides its procedure's parameters. */
export function verifyClosed<Part>({ arrays, scalars }: Procedure<Part>, roots: readonly Node[]): void {
  const parameters = new Set<Node>([...arrays, ...scalars]);
  for (const node of reachable(roots, isInCell))
    if (isArray(node) || isHostLeaf(node))
      expect(parameters.has(node), `${node.name ?? "a value"} must be a parameter`);
}

/** `verifyProcedure` adds the back end's own invariants. */
export function verifySchedule<Part, Form extends Scheduled<Part>>(
  form: Form,
  verifyProcedure: (procedure: Procedure<Part>) => void,
): Verified<Form> {
  const what = `schedule for \`${form.kernel.name}\``;
  verifying(what, () =>
    verifySteps(form, true, (call: Call<Part>) => {
      expect(form.procedures[call.procedure.number - 1] === call.procedure, "a call must name a listed procedure");
      verifyCall(call);
      return call.arrays;
    }),
  );
  for (const procedure of form.procedures)
    verifying(`${what} in procedure ${procedure.number}`, () => verifyProcedure(procedure));
  return form as Verified<Form>;
}
