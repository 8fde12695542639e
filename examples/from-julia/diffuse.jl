# Calls the heat example from Julia, and compares its bits with those of the same loop in Julia. In this folder:
#
#     stencilc ../heat.stc --for julia -D Float=Float64 -o out/
#     julia diffuse.jl
include("out/heat.jl")
using .Heat

function heat_in_julia(T, κ, steps)
    T = copy(T)
    for _ in 1:steps
        T[2:end-1, 2:end-1] .+= κ .* (diff(diff(T[:, 2:end-1]; dims = 1); dims = 1) .+ diff(diff(T[2:end-1, :]; dims = 2); dims = 2))
    end
    return T
end

start = [hypot(i - 40, j - 60) < 15 ? 1.0 : 0.0 for i in 1:128, j in 1:128]
T = heat(start; κ = 0.1, steps = 500)
println("the hottest cell is at ", round(maximum(T); digits = 4))
println("the same bits as Julia: ", isequal(T, heat_in_julia(start, 0.1, 500)))
