# Runs the programs of test/julia/programs.ts in Julia, and prints one line of results for each.
# Standard input holds the calls' arguments and then the programs, separated by zero bytes.
# The text runs as written, apart from stencilc's two documented differences: arrays are values, and integers are Int32.

value(x) = x isa Array ? copy(x) : x

"The place that an assignment writes keeps its own array. Only its indices are rewritten."
target(e) = e
target(e::Expr) = e.head == :ref ? Expr(:ref, e.args[1], rewrite.(e.args[2:end])...) : Expr(e.head, target.(e.args)...)

signature(e) = e
signature(e::Expr) = e.head == :kw ? Expr(:kw, e.args[1], rewrite(e.args[2])) : Expr(e.head, signature.(e.args)...)

isarray(name) = occursin(r"^([UVX]|T\d+)$", string(name))

rewrite(e) = e
rewrite(e::Int) = Int32(e)
rewrite(e::Symbol) = isarray(e) ? :($value($e)) : e
function rewrite(e::Expr)
    e.head == :macrocall && return rewrite(e.args[end])
    if e.head in (:function, :->) || (e.head == :(=) && Meta.isexpr(e.args[1], :call))
        return Expr(e.head, signature(e.args[1]), rewrite(e.args[2]))
    end
    e.head == :kw && return Expr(:kw, e.args[1], rewrite(e.args[2]))
    e.head == :call && return Expr(:call, e.args[1], rewrite.(e.args[2:end])...)
    if e.head in (:.+=, :.-=) && e.args[1] isa Symbol
        return rewrite(Expr(:.=, e.args[1], Expr(:call, Symbol(chop(string(e.head))), e.args...)))
    end
    if endswith(string(e.head), "=")
        assignment = Expr(e.head, target(e.args[1]), rewrite(e.args[2]))
        return e.head == :.= && Meta.isexpr(e.args[1], :ref) || !startswith(string(e.head), ".") ? assignment : :($value($assignment))
    end
    return Expr(e.head, rewrite.(e.args)...)
end

function answer(source, calls)
    program = Module()
    Core.eval(program, :(sum(xs) = Base.sum(xs) % Int32; length(xs) = Int32(Base.length(xs))))
    Core.eval(program, :(mod1(x, y) = Int32(Base.mod1(x, y))))
    Core.eval(program, rewrite(Meta.parseall(source)))
    results = map(calls) do arguments
        try
            Core.eval(program, :(k($(Int32.(arguments)...))))
        catch error
            error isa Union{BoundsError,UndefVarError} ? "fails" : rethrow()
        end
    end
    return join(results, " ")
end

calls, sources... = split(read(stdin, String), '\0')
for source in sources
    println(answer(String(source), eval(Meta.parse(calls))))
end
