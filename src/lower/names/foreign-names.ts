/** Advice for undefined names that come from other languages, or from the rest of Julia. */

function each(names: string, help: string | undefined): [string, string | undefined][] {
  return names.split(" ").map((name) => [name, help]);
}

export const HABITS: ReadonlyMap<string, string | undefined> = new Map([
  ...each("f32 float float32", "the type is written `Float32`, or `Float` for the working precision"),
  ...each("i32 int int32 Int Int64", "the integer type is `Int32`"),
  ...each("u32 uint uint32 UInt UInt64", "the unsigned type is `UInt32`"),
  ...each("bool", "the type is written `Bool`"),
  ...each("f64 double float64", "the type is written `Float64`"),
  ...each("f16 half float16", "the type is written `Float16`"),
  ...each("atan2 arctan2", "write `atan(y, x)`"),
  ...each("grad jacobian hessian derivative", "the derivatives are `gradient`, `pullback` and `pushforward`"),
  ...each("ln", "the natural logarithm is `log`"),
  ...each("ℯ", "write `exp(x)`"),
  ...each("exp10", "write `10.0^x`"),
  ...each("sinh cosh", "write it with `exp` or `expm1`"),
  ...each("asin acos", "write it with `atan(y, x)` and `sqrt`"),
  ...each("True False", "write `true` or `false`"),
  ...each("inf Inf32 Infinity", "write `Inf`"),
  ...each("nan NaN32", "write `NaN`"),
  ...each("pow", "a power is written `x ^ n`"),
  ...each("len", "write `length(A)`"),
  ...each("range", "a range is written `start:stop`"),
  ...each("eachindex", "write `1:length(A)`, or `axes(A, d)`"),
  ...each("enumerate zip", "run over indices: `for k in 1:length(A)`"),
  ...each("similar", "write `zero(A)`"),
  ...each("collect view", "slices and ranges are arrays already, and cost nothing"),
  ...each("first last", "write `A[1]` or `A[end]`"),
  ...each("mapreduce", "write `reduce(op, map(f, A))`"),
  ...each("println print display", "a kernel cannot print; return the value as an output"),
  ...each("error throw", 'fail the call with `@assert condition "text"`'),
  ...each("push! pop! append! resize!", "an array's size cannot change"),
  ...each("vcat hcat cat", "use a comprehension, or update parts of `zeros(…)`"),
  ...each("typeof", "write `eltype(x)`, or test with `isa`"),
  ...each("include", "`include` belongs at the top level"),
]);
