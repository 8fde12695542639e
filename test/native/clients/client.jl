# Uses the generated module as an application would.
using Test
include("kernels.jl")
using .Kernels: heat, pick, every_type, KernelError

function heat_in_julia(T, κ, steps)
    T = copy(T)
    for _ in 1:steps
        T[2:end-1, 2:end-1] .+= Float32(κ) .* (diff(diff(T[:, 2:end-1]; dims = 1); dims = 1) .+ diff(diff(T[2:end-1, :]; dims = 2); dims = 2))
    end
    return T
end

T = Float32[sin(i * j) for i in 1:5, j in 1:7]

@testset "calls" begin
    @test heat(T) == heat_in_julia(T, 0.25, 1)
    @test heat(T, 0.1, 3) == heat(; steps = 3, T, κ = 0.1, threads = 3) == heat_in_julia(T, 0.1, 3)
    @test heat(permutedims(T)') == heat(Float64.(T)) == heat(view(hcat(T, T), :, 8:14)) == heat(view(vcat(T, T), 1:5, :)) == heat(T)
    @test_logs (:warn, r"rounded to Float32") heat(fill(0.1, 3, 3))
    @test_throws "no Int32 equals 1.5" heat(T; steps = 1.5)
    @test_throws "no Float32 equals 16777217" heat(fill(2^24 + 1, 3, 3))
    @test_throws "rank 2" heat(T[:, 1])
    @test_throws "no parameter `kappa`" heat(T; kappa = 1)
    @test_throws "given twice" heat(T; T)
    @test_throws "is missing" heat()

    results = every_type(true, Float16[0.1, 6e-8], typemax(UInt32), trues(2); x = 0.1, k = [-7, 2])
    wanted = (flipped = false, doubled = 2 * Float16[0.1, 6e-8], next = UInt32(0), masked = [false, true], y = 3 * Float16(0.1), e = 0.5, total = Int32(-5))
    @test results == wanted && typeof(results) == typeof(wanted)
    @test Kernels.filter(; δˣ = 1, δx = 2, lambda = 3, ∇p = 4, out = 5) == (x₁ = 321, from = 54)

    out, both = similar(T), copy(T)
    @test heat(T; out) === out && out == heat(T)
    @test heat(both; out = both) === both && both == heat(T)
    @test_throws "with size (5, 7)" heat(T; out = zeros(Float32, 7, 5))

    @test Kernels.conducted((; T = [1, 2])) == [2, 4]
    @test Kernels.conducted((κ = 3, T = [1]); scale = 2) == [6]

    @test pick([5, 6], 2) === 6.0
    @test_throws KernelError pick([5, 6], 3)
    @test_throws r"kernels\.stc:10:" pick([5, 6], 3)

    seen = []
    heat(T; steps = 2, progress = (step, steps) -> push!(seen, (step, steps)))
    @test seen[1:2] == [(0, 2), (1, 2)]
    @test_throws DivideError heat(T; steps = typemax(Int32), progress = (step, _) -> 1 ÷ (step - 5))

    printed, saved = String[], []
    A = Kernels.watched(1; on_print = text -> push!(printed, text), on_save = values -> push!(saved, values))
    @test printed == ["δ1 2.0\n", "δ2 4.0\n", "δ3 8.0\n"]
    @test saved[1] == (A = Float16[2 2], k = 1) && saved[3].A == A && saved[3].A isa Matrix{Float16}
    @test_throws "enough" Kernels.watched(1; on_print = identity, on_save = _ -> error("enough"))
    path = tempname()
    redirect_stdio(() -> Kernels.watched(1); stdout = path)
    @test read(path, String) == join(printed)

    Base.exit_on_sigint(false)
    run(`sh -c "sleep 1; kill -INT $(getpid())"`; wait = false)
    @test_throws InterruptException heat(ones(Float32, 500, 500); steps = typemax(Int32))
    @test 1f-38 / parse(Int, "64") != 0
end
