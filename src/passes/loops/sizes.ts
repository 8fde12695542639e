/** Which sizes count as small, for the passes that tell an update of a few elements from a pass over an array. */
import { constantOf, type Scalar, type Shape } from "../../ir/nodes.js";
import { combine, nominal } from "../../ir/numerics-1/linear.js";

export const FEW = 16;

export function longAxes(shape: Shape): Scalar[] {
  return shape.filter((size) => (constantOf(size) ?? Infinity) > FEW);
}

/** Whether each long axis of `shape` is within a few cells of a different one of `other`. */
export function fitsWithin(shape: Shape, other: Shape): boolean {
  const rest = longAxes(other);
  return longAxes(shape).every((size) => {
    const position = rest.findIndex((it) => {
      const { terms, constant } = combine(nominal(size), 1, nominal(it), -1);
      return terms.length === 0 && constant <= FEW;
    });
    return position >= 0 && rest.splice(position, 1).length > 0;
  });
}
