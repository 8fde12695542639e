// A run is resumed from each state that it offers, on another back end than the one that saved it.
import { expect, test } from "vitest";
import { printAfter } from "../../src/emit.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { floats } from "../support/harness.js";
import { SEEDS } from "../support/seeds.js";
import { BACK_ENDS, watchable } from "../support/watching.js";

/** Returns the states of the first back end. */
async function expectResumable(source, args, backEnds = BACK_ENDS) {
  const { events, outputs } = await watchable(source).run("cpu", args);
  const kernel = watchable(source, { resumes: true });
  const wholes = await Promise.all(backEnds.map((on) => kernel.run(on, args)));
  for (const [k, { states, ...whole }] of wholes.entries()) {
    expect(whole, `${backEnds[k]}\n${source}`).toEqual({ events, outputs });
    const on = backEnds[(k + 1) % backEnds.length];
    for (const state of states) {
      const rest = await kernel.run(on, args, state);
      const where = `${on} from ${[...state.values.keys()]}\n${source}`;
      expect([rest.events, rest.outputs], where).toEqual([events.slice(state.after), outputs]);
      // A resumed run goes on to offer the same states, and repeats none.
      const all = wholes[0].states;
      if (on === "cpu" && k === backEnds.length - 1 && states.length === all.length)
        expect(
          rest.states.map(({ values }) => values),
          where,
        ).toEqual(all.slice(states.indexOf(state) + 1).map(({ values }) => values));
    }
  }
  return wholes[0].states;
}

const namesIn = ({ values }) => [...values.keys()].join();

test("loops in sequence and in nests, with exits and every type of variable", async () => {
  const source = `function smooth(A, times)
    for k in 1:times
        A = (circshift(A, 1) .+ A) ./ 2
    end
    A
  end
  @kernel function k(A::Float[n])
    println("start")
    base = smooth(A, 2)
    @save base
    s = (; H = Float16.(base), mask = A .> 1, time = Float64(-0.0), count = UInt32(0))
    err = 1.0
    for outer in 1:3
        println("outer $outer")
        for i in 2:n
            A[i] += A[i-1] / 8
        end
        inner = 0
        while err > 0.2 / outer
            A = A ./ 2
            err = maximum(A) / 16
            inner += 1
            @save err
        end
        for k in 1:2
            println("between $k")
        end
        A = smooth(A .+ base, 2)
        s = (; H = s.H ./ 3, mask = .!s.mask, time = s.time * inner, count = s.count - 1)
        @save A s
        outer == 2 && break
    end
    println("end")
    return A, s, err
  end`;
  const states = await expectResumable(source, { A: floats([1, 5, 2, 8, 3]) });
  expect(states.length).toBeGreaterThan(10);
  expect(namesIn(states[0])).toBe("@2#1,@2#1 A");
});

test("an inversion resumes in its outer loop, and in a forward run", async () => {
  const source = `function misfit(p)
    u = p
    for t in 1:3
        u = sin.(u) .+ p
    end
    sum(abs2, u .- 1)
  end
  @kernel function k(p::Float[n])
    history = zeros(3)
    for it in 1:3
        (; val, grad) = withgradient(misfit, p)
        steady = gradient(q -> sum(fixedpoint((x, c) -> x ./ 9 .+ c .^ 2, zeros(n), q; tol = 0.1, maxiter = 20)), p)
        p = p .- 0.1 .* grad .- 0.01 .* steady
        history[it] = val
        @show val
    end
    return p, history
  end`;
  const states = await expectResumable(source, { p: floats([0.1, 0.5, 0.9]) }, ["cpu", "native"]);
  expect(states.filter((state) => namesIn(state) === "@10#1,@10#1 p,@10#1 history")).toHaveLength(3);
  expect(states.some((state) => namesIn(state).includes("@3#1 u"))).toBe(true);
});

test("fused time steps are kept only between groups, and a field is kept once in a nest", async () => {
  const source = `@kernel function k(n::Int32, bad::Int32)
    T = [Float(i * j % 7) for i in 1:n, j in 1:n]
    for frame in 1:2
        for it in 1:7
            T[2:end-1, 2:end-1] .+= 0.2 .* (δˣₐ(δˣ(T)) .+ δʸₐ(δʸ(T)))
            @assert it + 7frame != bad
        end
        @save T
    end
    return T
  end`;
  expect(printAfter(watchable(source, { resumes: true }).built, "groupTimeSteps", "software")[0]).toContain("ahead");
  const states = await expectResumable(source, { n: 24, bad: 20 });
  expect(namesIn(states[1])).toBe("@3#1,@4#1,@4#1 T");
});

test("a loop over elements stays parallel", () => {
  const source = "@kernel function k(A::Float[n])\n B = copy(A)\n for i in 2:n\n B[i] = A[i-1]\n end\n return B\nend";
  expect(printAfter(watchable(source, { resumes: true }).built, "plan")[0]).not.toContain("loop");
});

function randomNest(seed) {
  const random = randomSource(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const array = () => pick("A", "B", "C");
  let count = 0;
  const block = (depth, k) => Array.from({ length: pick(2, 3, 4) }, () => statement(depth, k)).join("\n");
  const statement = (depth, k) => {
    const own = `k${++count}`;
    const simple = [
      () => `${array()} = circshift(${array()}, 1) ./ 2 .+ ${array()} ./ 3`,
      () => `${array()} = sin.(${array()}) .+ s`,
      () => `s = sum(${array()}) / 8`,
      () => `${array()}[1 + ${k} % n] = s`,
      () => `println("${own} ", ${k}, " ", s)`,
      () => `@save ${array()}`,
      () => `@assert all(isfinite, ${array()})`,
      () => (depth > 0 ? `s > ${pick(0.3, 0.6)} && ${k} == 2 && ${pick("break", "continue")}` : "s += 1"),
    ];
    const nested = [
      () => `for ${own} in 1:${pick(2, k, "n - 2")}\n${block(depth + 1, own)}\nend`,
      () => `for ${own} in 1:2\n${block(depth + 1, own)}\nend`,
      () => `${own} = 0\nwhile ${own} < 2 && s < 9\n${own} += 1\n${block(depth + 1, own)}\nend`,
      () =>
        `if ${pick("s > 0.4", `isodd(${k})`)}\n${depth < 2 ? pick(...nested)() : ""}\nelse\n${pick(...simple)()}\nend`,
      () =>
        `${array()} = gradient(${array()}) do u${own}\nfor t in 1:2\nu${own} = cos.(u${own})\n@show t\nend\nsum(u${own})\nend`,
    ];
    return pick(...(depth < 2 && random() < 0.55 - 0.15 * depth ? nested : simple))();
  };
  return `@kernel function k(A::Float[n])\nB = 2 .* A\nC = zeros(n)\ns = A[1]\n${block(0, "n")}\n${block(0, "n")}\nreturn A, B, s\nend`;
}

test.each(SEEDS)("random nest %i resumes from every state", async (seed) => {
  const backEnds = { 1: ["cpu", "native"], 3: ["cpu", "gpu"] }[seed % 4] ?? ["cpu"];
  const source = randomNest(seed);
  const args = { A: floats([0.1, 0.5, 0.9, 0.3]) };
  await expectResumable(source, args, backEnds);
  const silent = source.replace(/^(println|@save|@show).*$/gm, "");
  expect((await watchable(source).run("cpu", args)).outputs).toBe((await watchable(silent).run("cpu", args)).outputs);
});
