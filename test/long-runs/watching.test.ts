// `println`, `@printf`, `@show` and `@save`, on every back end.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { JULIA } from "../../scripts/toolchains.js";
import { gpuProgram } from "../../src/build.js";
import { printAfter } from "../../src/emit.js";
import { compile } from "../../src/index.js";
import { loaded } from "../support/device.js";
import { compiled, floats, HAS_KNOWN_DRIVERS } from "../support/harness.js";
import { BACK_ENDS, watchable } from "../support/watching.js";

/** The text that all back ends print, and their outputs or failure. */
async function everywhere(kernel, args, backEnds = BACK_ENDS) {
  const [first, ...others] = await Promise.all(backEnds.map((on) => kernel.run(on, args)));
  others.forEach((other, k) => expect(other, backEnds[k + 1]).toEqual(first));
  return { text: first.events.join(""), outputs: first.outputs };
}

// A GPU module formats with the reference's code.
test.runIf(HAS_KNOWN_DRIVERS || existsSync(JULIA))("TypeScript and C print what Julia prints", async () => {
  const source = readFileSync("test/long-runs/printed.stc", "utf8");
  const script = `${source.replace("@kernel ", "")}\nprinted(1.0, Int32(2))`;
  const { text } = await everywhere(watchable(source, { defines: { Float: "Float64" } }), {}, ["cpu", "native"]);
  expect(text.split("\n")).toEqual(execFileSync(JULIA, ["-e", script], { encoding: "utf8" }).split("\n"));
});

test("prints keep the program's order, and stop at a failure", async () => {
  const kernel = watchable(`function relax(A, times)
    for k in 1:times
        A = A ./ 2
        println("  inner $k")
    end
    A
  end
  @kernel function k(n::Int32, bad::Int32)
    A = [Float(i) for i in 1:n]
    print("start ")
    println(A, zeros(2000))
    unused = relax(A, 1)
    for it in 1:3
        B = relax(ones(n), 1)
        println("before ", it)
        A = [A[it == bad ? i + 1 : i] + B[i] for i in 1:n]
        @assert it + bad != 0
        it == 2 && continue
        @save A it
        while (println("test"); false) end
    end
    s = 1.0
    while s < 5
        s *= A[1]
        s > 3 && println("over at ", s)
    end
    println("end")
    return A, s
  end`);
  const start = "start Float32[1.0, 2.0]2000-element Vector{Float32}\n  inner 1\n";
  const step = (it) => `  inner 1\nbefore ${it}\n`;
  const saved = (it) => `saved A,it=${it}\ntest\n`;
  const withoutHashes = ({ text }) => text.replace(/=Float32Array\[2\] \w+/g, "");
  const whole = await everywhere(kernel, { n: 2, bad: 0 });
  expect(withoutHashes(whole)).toBe(`${start}${step(1)}${saved(1)}${step(2)}${step(3)}${saved(3)}over at 6.25\nend\n`);
  const failed = await everywhere(kernel, { n: 2, bad: 3 });
  expect(withoutHashes(failed)).toBe(`${start}${step(1)}${saved(1)}${step(2)}${step(3)}`);
  expect(failed.outputs).toMatch(/:16:.*step 3/);
  const onHost = await everywhere(kernel, { n: 2, bad: -2 });
  expect([withoutHashes(onHost), onHost.outputs]).toEqual([
    `${start}${step(1)}${saved(1)}${step(2)}`,
    expect.stringContaining("it + bad"),
  ]);
});

test("under derivatives they act once, and change no bit", async () => {
  const source = `function shot(v, s)
    u = v
    for t in 1:3
        u = sin.(u) .+ s .* v
        println("shot $s, $t")
    end
    sum(abs2, u)
  end
  function scalars(x)
    y = x
    for k in 1:2
        y = y * x + sin(y)
        println("scalar $k ", [y, 2y][k] > 0)
    end
    y
  end
  function twice(v)
    total = 0.0
    for k in 1:2
        total += shot(v, 1) * k
    end
    total
  end
  @kernel function k(v::Float[n])
    g = gradient(u -> shot(u, 1) + shot(u, 2), v)
    h = gradient(twice, v)
    f = pushforward(u -> shot(u, 3), v, v)
    x = v[1]
    for it in 1:2
        x -= 0.01 * gradient(scalars, x)
    end
    d = gradient(scalars, x)
    step(z, p) = (println("iterate"); 0 .* z .+ p)
    e = gradient(p -> sum(fixedpoint(step, zeros(n), p .^ 2; tol = 1e-3, maxiter = 9)), v)
    return g, h, f, x, d, e
  end`;
  const args = { v: floats([0.3, 0.7, 1.1, 0.2, 0.9]) };
  const { text, outputs } = await everywhere(watchable(source), args, ["cpu", "native"]);
  const shots = [1, 2, 1, 1, 3].flatMap((s) => [1, 2, 3].map((t) => `shot ${s}, ${t}\n`));
  expect(text).toBe(`${shots.join("")}${"scalar 1 true\nscalar 2 true\n".repeat(3)}iterate\niterate\n`);
  const without = source.replace('println("iterate"); ', "").replace(/println\(.*\)$/gm, "");
  expect(outputs).toBe((await watchable(without).run("cpu", args)).outputs);
  expect(await watchable(source, { silent: true }).run("cpu", args)).toEqual({ events: [], states: [], outputs });
});

const HEAT = (watch) => `@kernel function k(n::Int32, steps::Int32, every::Int32)
  T = [Float(i * j % 7) for i in 1:n, j in 1:n]
  time = 0.0
  for it in 1:steps
      old = copy(T)
      T[2:end-1, 2:end-1] .+= 0.2 .* (δˣₐ(δˣ(T)) .+ δʸₐ(δʸ(T)))
      time += 0.5
      if it % every == 0
          ${watch}
      end
  end
  return T
end`;

test.each(["println(time, ' ', maximum(T)); @save T", "@save old; println(sum(T .- old))"])(
  "a GPU still fuses time steps around `%s`",
  async (watch) => {
    const kernel = watchable(HEAT(watch.replaceAll("'", '"')));
    expect(printAfter(kernel.built, "groupTimeSteps", "software")[0]).toContain("ahead");
    for (const every of [1, 2, 3, 4, 7]) {
      const { text } = await everywhere(kernel, { n: 24, steps: 15, every });
      expect(text.match(/saved/g)).toHaveLength(Math.floor(15 / every));
    }
  },
);

test("what only a print needs is computed under its condition, and the loop runs once", () => {
  const [plan] = printAfter(watchable(HEAT("top = maximum(T); println(top); @show top")).built, "cpu:assignBuffers");
  const outline = plan.match(/^ *(loop|if|stage|print)/gm).join();
  expect(outline).toBe("  stage,  loop,    stage,    if,      stage,      print,      print");
});

test("@save takes every type, records and named expressions", async () => {
  const source = `@kernel function k(h::Float16[n], x::Float64)
    p = (; a = h .> 1, b = (x, UInt32(n)))
    @save h p q = Float32.(h) ./ 0 .* 0 e = zeros(n - 2) half = h[1]
    @save p.b, x
    return x
  end`;
  const args = { h: { data: Uint16Array.of(0x3c00, 0x4000), shape: [2] }, x: 0.1 };
  expect((await everywhere(watchable(source), args)).text).toMatch(/^saved h=.*\nsaved p.b.1=0.1,p.b.2=2,x=0.1\n$/);
  const onSave = vi.fn();
  (await compiled(source)).reference(args, { onSave });
  const [values, types] = onSave.mock.calls[0];
  const mask = { data: Uint8Array.of(0, 1), shape: [2] };
  expect(values).toEqual({
    h: args.h,
    "p.a": mask,
    "p.b.1": 0.1,
    "p.b.2": 2,
    q: floats([NaN, NaN]),
    e: floats([]),
    half: 1,
  });
  expect(Object.values(types).join()).toBe("Float16,Bool,Float64,UInt32,Float32,Float32,Float16");
});

test("the generated modules print whole lines to the console, unless they are given onPrint", async () => {
  const kernel = await compiled(
    '@kernel function k(x::Float)\n print("a")\n @show x\n @save x\n print("b")\n return x\nend',
  );
  const { k } = await loaded(kernel);
  expect([kernel.manifest.version, k.record]).toEqual([2, undefined]);
  for (const call of [kernel.reference, k]) {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const onPrint = vi.fn();
    await call({ x: 2 });
    await call({ x: 3 }, { onPrint });
    expect([log.mock.calls.flat(), onPrint.mock.calls.flat()]).toEqual([
      ["ax = 2.0f0", "b"],
      ["a", "x = 3.0f0\n", "b"],
    ]);
    log.mockRestore();
    const onSave = () => {
      throw new Error("enough");
    };
    await expect((async () => call({ x: 2 }, { onPrint, onSave }))()).rejects.toThrow("enough");
  }
  expect(gpuProgram(watchable(HEAT("")).built).manifest.version).toBe(1);
});

test.each([
  ["B = [(println(a); a) for a in A]", "`println` cannot stand inside a cell"],
  ["B = map(a -> (@show a), A)", "`@show` cannot stand inside a cell"],
  ["B = sum((@save a; a) for a in A)", "`@save` cannot stand inside a cell"],
  ["println.(A)", "`println` cannot stand inside a cell"],
  ['@printf("%d %d\\n", n)', "takes 2 values, and is given 1"],
  ['@printf("%q", n)', "`%q` is not a conversion"],
  ['@printf("%f", A)', "`%f` takes a number"],
  ['@printf("%x", A[1])', "`%x` takes an integer"],
  ["@printf(n)", "takes its format first"],
  ['@save "out.jld2" A', "takes the names of values"],
  ["@save 2A", "takes the names of values"],
  ["@save A A", "saves `A` twice"],
  ["@save sin", "takes numbers and arrays"],
  ["println([(a, a) for a in A])", "cannot be printed"],
])("`%s` is refused", async (line, message) => {
  const { diagnostics } = await compile(`@kernel function k(A::Float[n])\n ${line}\n return A\nend`);
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining(message), location: { line: 2 } }]);
});

test("a program's own `println` is an ordinary function", async () => {
  const kernel = await compiled("println(x) = 2x\n@kernel function k(x::Float)\n y = println(x)\n return y\nend");
  expect(kernel.cpu({ x: 2 })).toEqual({ y: 4 });
});
