# Runs the programs of test/julia/drafts.ts in Julia, and prints a line for each: the value and the slope of each call.
# Standard input holds the calls' arguments and then the programs, separated by zero bytes.

"stencilc's own names. The derivative is a central difference."
const DEFINITIONS = quote
    const Float = Float64
    macro inplace(f) esc(f) end
    macro adjoint(rule) end
    macro kernel(f) esc(f) end
    erf(x) = ccall((:erf, Base.Math.libm), Float64, (Float64,), x)
    erfc(x) = ccall((:erfc, Base.Math.libm), Float64, (Float64,), x)
    function scatter(op, A, K, v)
        return [k in K ? op(A[k], reduce(op, v[K .== k])) : A[k] for k in eachindex(A)]
    end
    fixedpoint(step, x, p; tol, maxiter) = foldl((x, _) -> step(x, p), 1:maxiter; init = x)
    withgradient(f, p) = (; val = f(p), grad = p)
    function pushforward(f, p, direction)
        moved(h) = f(map((x, v) -> x + h * v, p, direction))
        return (moved(1e-6) - moved(-1e-6)) / 2e-6
    end
end

lengths, sources... = split(read(stdin, String), '\0')
for source in sources
    program = Module()
    foreach(definition -> Core.eval(program, definition), DEFINITIONS.args)
    include_string(program, String(source))
    results = [Core.eval(program, :(draft(Int32($n)))) for n in eval(Meta.parse(lengths))]
    println(join(("$value $slope" for (value, _, slope) in results), " "))
end
