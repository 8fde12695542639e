// A host that was written from docs/manifest.md, under Deno, in a folder that holds only itself, the WGSL and the JSON.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { DEFINITIONS } from "../../src/ir/operations.js";
import { elementsOf, isFloatType, roundTo } from "../../src/runtime/numerics/formats.js";
import { codes, field, HALFAR_START, halfarDome } from "../support/examples.js";
import { compiled, compiledFile, ints, scratch, STACKS } from "../support/harness.js";

const PAGE = readFileSync("docs/manifest.md", "utf8");

function askHost(request, files = []) {
  const cwd = scratch();
  cpSync("test/support/manifest-host", cwd, { recursive: true });
  for (const [name, text] of files) writeFileSync(join(cwd, name), text);
  const words = [resolve("node_modules/deno/bin.cjs"), "run", "--no-config", "--allow-read=.", "--unstable-webgpu"];
  const env = environmentFor(STACKS.find(({ runtime }) => runtime === "deno"));
  const options = { cwd, env, input: JSON.stringify(request), encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 };
  return JSON.parse(execFileSync(process.execPath, [...words, "main.js"], options));
}

/** An array as it lies on the device, where a Bool is a word. */
function onDevice({ data, shape }) {
  return { shape, bytes: [...new Uint8Array((data instanceof Uint8Array ? Uint32Array.from(data) : data).buffer)] };
}

const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(([name, it]) => [name, f(it, name)]));

const stepsSeen = new Set();

/** Expects the host to give the reference's bytes, or its error, for each call. Returns what the host gave. */
function expectReference(kernel, ...calls) {
  const files = Object.entries(kernel.files).filter(([name]) => /\.(wgsl|json)$/.test(name));
  const [file, text] = files.find(([name]) => name.endsWith(".json"));
  for (const [, step] of text.matchAll(/"do": "(\w+)"/g)) stepsSeen.add(step);
  const [{ outputs, arrays }] = kernel.manifest.kernels;
  const expected = calls.map((args) => {
    const results = kernel.cpu(args);
    if (results.error) return { error: results.error.replace("KernelError: ", "") };
    return mapValues(results, (it, name) => {
      const { type } = arrays[outputs.find((output) => output.name === name).array];
      return onDevice(it.data ? it : { data: elementsOf(type, [Number(it)]), shape: [] });
    });
  });
  const sent = calls.map((args) => ({ file, args: mapValues(args, (it) => (it.data ? onDevice(it) : it)) }));
  const got = askHost({ calls: sent }, files);
  expect(JSON.stringify(got) === JSON.stringify(expected) || got).toBe(true);
  return got;
}

const wavy = (shape, Elements) => field(shape, (i, j = 0) => 1.5 + Math.sin(i * i + 3 * j), Elements);

test.each(["gpu", "software"])("the residual, scheduled for %s", async (target) => {
  expectReference(
    await compiledFile("examples/residual.stc", { target, schedule: { small: 0 } }),
    { H: wavy([37, 21]) },
    { H: wavy([1, 3]) },
  );
});

test("a scan of floats over several levels of blocks, and one of structs", async () => {
  const scan = await compiled("@kernel function scan(x::Float[n])\n y = cumsum(x)\n return y\nend");
  expectReference(scan, { x: wavy([5003]) }, { x: wavy([0]) });
  expectReference(await compiledFile("examples/brackets.stc"), { text: codes("(a(b))()".repeat(40)) });
});

test("a time loop, with defaults and without", async () => {
  const T = wavy([33, 17]);
  expectReference(await compiledFile("examples/heat.stc"), { T }, { T, κ: 0.1, steps: 7 }, { T, steps: 0 });
});

test("a loop whose condition is read back from the device", async () => {
  const args = { H: halfarDome(15, HALFAR_START), Δx: 0.2, duration: 0.05 };
  expectReference(await compiledFile("examples/ice.stc"), args);
});

test("a derivative that takes a loop backward", async () => {
  const source = `@kernel function slope(x::Float[n], steps::Int32)
    function loss(x)
      rate = 0.1
      for _ in 1:steps
        x = x .+ rate .* (circshift(x, 1) .- x .* x)
        rate *= 0.9
      end
      return sum(x)
    end
    g = gradient(loss, x)
    return g
  end`;
  const x = wavy([9]);
  expectReference(await compiled(source), { x, steps: 11 }, { x, steps: 1 }, { x, steps: 0 });
});

test("every type as an argument and an output, and a branch around arrays", async () => {
  const source = `@kernel function types(h::Float16[n], d::Float64[n + 1], mask::Bool[n], a::Float16, b::Float64, u::UInt32, twice::Bool)
    halves, start = h .* a, d .+ exp(b)
    doubles = start
    for k in 1:(twice ? 2 : 1)
      before = doubles
      if k == 2
        doubles[1] = b
      end
      halves = halves .+ Float16(before[1])
    end
    others, count = .!mask, u >> 3
    return halves, doubles, others, count, d, start
  end`;
  const h = { data: elementsOf("Float16", wavy([5]).data), shape: [5] };
  const args = { h, d: wavy([6], Float64Array), mask: field([5], (i) => i % 2, Uint8Array), a: 0.3, b: 0.7, u: 4e9 };
  expectReference(await compiled(source), { ...args, twice: true }, { ...args, twice: false });
});

test("failures on the host and in a shader have their place and message", async () => {
  const source = `@kernel function pick(x::Float[n], at::Int32[m], y::Float[k])
    z = [x[at[i]] for i in 1:m] .+ y
    return z
  end`;
  const [x, y] = [wavy([4]), wavy([2])];
  const calls = [ints([1, 4]), ints([1, 5]), ints([1, 2, 3])].map((at) => ({ x, at, y }));
  const got = expectReference(await compiled(source), ...calls);
  expect(got.map(({ error }) => error?.slice(0, 11))).toEqual([undefined, "main.stc:2:", "main.stc:2:"]);
});

test("printing and saving", async () => {
  const { files } = await compiled(`@kernel function count(n::Int32)
    A = [i for i in 1:n]
    for k in 1:2
      A = 2 .* A
      println("step $k: ", sum(A))
      k == 2 && @save A k
    end
    return A
  end`);
  const [{ emitted }] = askHost({ calls: [{ file: "main.json", args: { n: 2 } }] }, Object.entries(files));
  expect(emitted).toEqual(["step 1: 6\n", "step 2: 12\n", { A: [4, 8], k: [2] }]);
  stepsSeen.add("emit");
});

test("a dispatch of more than 65,535 workgroups", async () => {
  const source = "@kernel function ramp(n::Int32)\n y = [i * i for i in 1:n]\n return y\nend";
  expectReference(await compiled(source, { schedule: { workgroup: 1, cells: [1] } }), { n: 66_000 });
});

test("those kernels took every step that the page lists, and no other", () => {
  const listed = PAGE.split("## Steps")[1]
    .split("\n##")[0]
    .match(/(?<=^\| `)\w+/gm);
  expect([...stepsSeen].sort()).toEqual(listed.sort());
});

test("the page gives every operation, and the host's reading of it has the runtime's bits", () => {
  // No host computes these: marks and held values are gone before scheduling, details are words of a failure, and only the audit makes stamps.
  const definitions = [...DEFINITIONS.values()].filter(({ name }) => !/^(mark|held|detail|stamp)_/.test(name));
  const section = PAGE.split("## Operations")[1];
  expect(definitions.filter(({ name }) => !new RegExp(`\`${name.split("_")[0]}[\`(]`).test(section))).toEqual([]);

  const random = randomSource(1);
  const draw = (type, style) => {
    const drawn = drawElement(random, type, style, 40);
    if (isFloatType(type)) return roundTo(type, drawn);
    return type === "Bool" ? drawn === 1 : type === "Int32" ? drawn | 0 : drawn >>> 0;
  };
  const shown = (it) => (Object.is(it, -0) ? "-0" : typeof it === "number" ? String(it) : it);
  const cases = definitions.flatMap(({ name, operands, evaluate }) =>
    Array.from({ length: 240 }, (_, k) => {
      const args = operands.map((type) => draw(type, [1, 2, 2, 3][k % 4]));
      return [[name, ...args.map(shown)], shown(evaluate(...args))];
    }),
  );
  const answers = askHost({ operations: cases.map(([call]) => call) });
  const wrong = cases.flatMap(([call, expected], k) => (answers[k] === expected ? [] : [[call, expected, answers[k]]]));
  expect(wrong.slice(0, 8)).toEqual([]);
});
