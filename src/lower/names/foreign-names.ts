/** Advice for undefined names that come from other languages, or from the rest of Julia. */
import juliaNames from "./julia-names.txt?raw";

/** What Julia's Base, LinearAlgebra, Random and Statistics export, and the best-known special functions. */
export const JULIA_NAMES: ReadonlySet<string> = new Set(juliaNames.split(/\s+/));

function each(names: string, help: string | undefined): [string, string | undefined][] {
  return names.split(" ").map((name) => [name, help]);
}

export const HABITS: ReadonlyMap<string, string | undefined> = new Map([
  ...each("f32 float32", "the type is written `Float32`, or `Float` for the working precision"),
  ...each("i32 int int32 Int64", "the integer type is `Int32`"),
  ...each("u32 uint uint32 UInt UInt64", "the unsigned type is `UInt32`"),
  ...each("bool", "the type is written `Bool`"),
  ...each("f64 double float64", "the type is written `Float64`"),
  ...each("f16 half float16", "the type is written `Float16`"),
  ...each("atan2 arctan2", "write `atan(y, x)`"),
  ...each("grad jacobian hessian derivative", "the derivatives are `gradient`, `pullback` and `pushforward`"),
  ...each("ln", "the natural logarithm is `log`"),
  ...each("ℯ", "write `exp(x)`"),
  ...each("exp10", "write `10.0^x`"),
  ...each("True False", "write `true` or `false`"),
  ...each("inf Inf32 Infinity", "write `Inf`"),
  ...each("nan NaN32", "write `NaN`"),
  ...each("pow", "a power is written `x ^ n`"),
  ...each("len", "write `length(A)`"),
  ...each("display show printstyled printf", "print with `println`, `@printf` or `@show`"),
  ...each("flush stdout stderr", "`println` takes no stream, and its text appears at once"),
  ...each("string", 'write the values into the text, as in `println("step $k")`'),
  ...each("throw", 'fail the call with `error("text")`'),
  ...each(
    "arcsin arccos arctan arcsinh arccosh arctanh",
    "the inverse functions are `asin`, `acos`, `atan`, `asinh`, `acosh` and `atanh`",
  ),
  ...each("linspace", "write `range(start, stop; length = n)`"),
  ...each("argsort", "write `sortperm(A)`"),
  ...each("roll", "write `circshift(A, shifts)`"),
  ...each(
    "sort! reverse! circshift! map! cumsum! clamp! mul!",
    "assign the result of the function without `!`, as in `A .= sort(A)`",
  ),
  ...each("rand! randn!", "write `A .= rand(Float, size(A)...; seed)`, or the same with `randn`"),
  ...each("step", "keep a range's spacing in a variable, and write `range(start; step = dx, length = n)`"),
  ...each("eachcol eachrow", "run over an axis, as in `A[:, j] for j in axes(A, 2)`"),
  ...each("firstindex lastindex", "indices start at 1, and end at `length(A)` or `size(A, k)`"),
  ...each("median", "sort, and take the middle element, or the mean of the middle two"),
  ...each("findall filter", "a size cannot depend on data; use `A[mask]` inside a reduction, or `ifelse.(mask, A, 0)`"),
  ...each("CartesianIndices CartesianIndex", "write `for j in axes(A, 2), i in axes(A, 1)`; a tuple is an index too"),
  ...each("I", "write the identity as `[Float(i == j) for i in 1:n, j in 1:n]`"),
  ...each("Ref", "a struct or a named tuple broadcasts as one value; for an array, use a comprehension"),
  ...each("Val", "a constant is known at compile time without it"),
  ...each("im complex Complex ComplexF32 ComplexF64", "define a struct with `Base.:+` and `Base.:*`"),
  ...each("float convert", "call the type, as in `Float(x)`"),
  ...each("trues falses", "write `fill(true, n)` or `fill(false, n)`"),
  ...each("push! pop! append! resize!", "an array's size cannot change"),
  ...each("include", "`include` belongs at the top level"),
]);
