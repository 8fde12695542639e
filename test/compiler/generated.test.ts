// The generated files as text: snapshots, types, and what the optimiser must have done.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { CASES } from "../support/cases.js";
import { compiled, compiledFile, everywhere, floats, scratch } from "../support/harness.js";
import { randomProgram } from "../support/programs.js";

const example = (name, options) =>
  compile(readFileSync(`examples/${name}.stc`, "utf8"), { path: `examples/${name}.stc`, ...options });
const beforeRuntime = (text) => text.slice(0, text.search(/\n(const TESTED_SHADER|\/\/ What follows)/));
const flat = (steps) =>
  steps.flatMap((step) => [step, ...flat([...(step.body ?? []), ...(step.yes ?? []), ...(step.no ?? [])])]);
const stepsOf = ({ manifest }, kind) => flat(manifest.kernels[0].steps).filter((step) => step.do === kind);

test.each(["residual", "heat"])("the files of %s", async (name) => {
  const { files, ir } = await example(name, { target: "software", schedule: { cells: [2, 1] } });
  expect(Object.keys(files)).toEqual(["wgsl", "cpu.ts", "gpu.ts", "json"].map((ending) => `${name}.${ending}`));
  await expect(ir).toMatchFileSnapshot(`../snapshots/${name}.ir`);
  for (const [file, text] of Object.entries(files)) {
    await expect(file.endsWith(".ts") ? beforeRuntime(text) : text).toMatchFileSnapshot(`../snapshots/${file}`);
  }
});

test("the same source gives the same bytes from any folder", async () => {
  expect((await example("stokes", { path: "/somewhere/else/stokes.stc" })).files).toEqual(
    (await example("stokes")).files,
  );
});

const AWKWARD = `"""
Ends a comment */ and a script </script>, \`quotes\` \${nothing} and \\\\ backslashes.
"""
@kernel function class(pool::Float[args], ∇f::Bool = true, __proto__::Int32 = 2)
    @assert args > 1 "*/ \\$(x) \` \\"\\n"
    constructor, Math = pool .* __proto__, ∇f
    return constructor, Math
end
@kernel function ∇(Infinity::Float = 1)
    return Infinity
end`;

test("users' text and names stay text and names", async () => {
  const kernel = await compiled(AWKWARD, { path: "a`${b}\n*/.stc" });
  expect(await everywhere(kernel, { pool: floats([1, 2]) })).toEqual({ constructor: floats([2, 4]), Math: true });
  expect(kernel.cpu({ pool: floats([1]) }).error).toContain('*/ $(x) ` "\n');
});

test("the generated TypeScript passes tsc --strict and deno check, and types its callers", async () => {
  const folder = scratch();
  const results = [
    ...(await Promise.all(["residual", "stokes", "multigrid", "brackets"].map((name) => example(name)))),
    await compile(AWKWARD, { path: "awkward.stc" }),
    ...(await Promise.all(
      [1, 2, 3, 4, 5, 6].map((seed) => compile(randomProgram(seed), { path: `random${seed}.stc` })),
    )),
    ...(await Promise.all(
      CASES.filter(({ name }) =>
        /^(names|integers|order|order-f16|elementary-f32|exactsum-f64|through-time|through-gather|sums-7|loop-in-a-cell)$/.test(
          name,
        ),
      ).map(({ source, options }) => compile(source, options)),
    )),
  ];
  const files = Object.assign({}, ...results.map((result) => result.files));
  files["use.ts"] = `
    import { residual } from "./residual.cpu.js";
    import { allocate, load } from "./residual.gpu.js";
    import { load as loadStokes } from "./stokes.gpu.js";
    const H = { data: new Float32Array(4), shape: [2, 2] };
    export const r: Float32Array = residual({ H }).r.data;
    // @ts-expect-error
    residual({ H: { data: new Float64Array(4), shape: [2, 2] } });
    export async function use(device: GPUDevice): Promise<Float32Array> {
      const gpu = await load(device);
      // @ts-expect-error
      await gpu.residual({});
      const [first, spare] = [await gpu.residual({ H }), await gpu.residual({ H })];
      const encoder = device.createCommandEncoder();
      gpu.residual.record(encoder, { H: first.r }, { into: { r: allocate(device, "Float32", [2, 2]) } }).release();
      // @ts-expect-error
      gpu.residual.record(encoder, { H }, { into: spare });
      // @ts-expect-error
      gpu.residual.record(encoder, { H: first.r }, { into: { r: allocate(device, "Int32", [2, 2]) } });
      // @ts-expect-error
      (await loadStokes(device)).stokes.record;
      return (await (await gpu.residual({ H: first.r }, { into: { r: spare.r } })).r.read()).data;
    }`;
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const words = [
    resolve("node_modules/typescript/bin/tsc"),
    "--strict",
    "--noEmit",
    ...Object.keys(files).filter((name) => name.endsWith(".ts")),
  ];
  expect(spawnSync(process.execPath, words, { cwd: folder, encoding: "utf8" })).toMatchObject({
    status: 0,
    stdout: "",
  });
  const deno = [resolve("node_modules/deno/bin.cjs"), "check", "stokes.gpu.ts", "stokes.cpu.ts"];
  expect(spawnSync(process.execPath, deno, { cwd: folder, encoding: "utf8" })).toMatchObject({ status: 0 });
});

test("intermediate arrays get no buffer, and provable checks are dropped", async () => {
  const kernel = await compiled(
    "@kernel function k(A::Float[nx, ny])\n g = δˣₐ(A) .* 2\n B = (avˣ(g) .+ innˣ(A))'\n return B\nend",
  );
  expect([stepsOf(kernel, "allocate").length, kernel.manifest.kernels[0].failures]).toEqual([1, []]);
});

test("updating a row or an element touches only that", async () => {
  const kernel = await compiled(
    "@kernel function k(A::Float[nx, ny], n::Int32)\n for _ in 1:n\n A[1, :] = A[2, :]\n A[n, n] += 1\n end\n return A\nend",
  );
  const { body } = stepsOf(kernel, "loop")[0];
  expect(body.filter((step) => step.do === "copy" || step.do === "allocate")).toEqual([]);
  expect([...new Set(body.filter((step) => step.do === "dispatch").map(({ domain }) => domain.length))]).toEqual([
    1, 0,
  ]);
});

test("updating one element of each cell's own column touches only those", async () => {
  const kernel = await compiled(`function sweep(x)
    for k in 2:length(x)
        x[k] += x[k-1]
    end
    return x
end
@kernel function k(A::Float[nx, ny])
    B = [sweep(A[:, j])[i] for i in 1:nx, j in 1:ny]
    return B
end`);
  const dispatches = flat(stepsOf(kernel, "loop")[0].body).filter((step) => step.do === "dispatch");
  expect([...new Set(dispatches.map(({ domain }) => domain.length))]).toEqual([1]);
  expect((await everywhere(kernel, { A: floats([1, 2, 3, 4, 5, 6], [3, 2]) })).B).toEqual(
    floats([1, 3, 6, 4, 9, 15], [3, 2]),
  );
});

test("a convergence test runs only on the steps that make it", async () => {
  const [{ yes, no }] = stepsOf(await compiledFile("examples/stokes.stc"), "if");
  expect([yes, no].map((arm) => arm.some((step) => step.do === "dispatch"))).toEqual([true, false]);
});

test("a chain of stencils grows linearly", async () => {
  const size = async (length) =>
    (
      await compiled(`@kernel function k(A::Float[nx, ny])\n${"A = av4(av4(pad(A, 1)))\n".repeat(length)}return A\nend`)
    ).file(".wgsl").length;
  expect((await size(50)) / (await size(10))).toBeLessThan(6);
});

test("a reference too long to format is indented, passes for TypeScript, and runs", async () => {
  const steps = Array.from({ length: 40 }, (_, k) => `A = sqrt.(abs.(av4(av4(pad(A, 1))) .- ${k}))`);
  const kernel = await compiled(`@kernel function k(A::Float[nx, ny])\n${steps.join("\n")}\nreturn A\nend`);
  const text = beforeRuntime(kernel.file(".cpu.ts"));
  expect(text.length).toBeGreaterThan(60_000);
  expect(text).toMatch(/\n {4}for \(let j = .*\{\n {6}\S[^]*\n {2}return \{.*\n\}\n/);
  const A = floats([1, 2, 3, 4, 5, 6], [3, 2]);
  expect(kernel.cpu({ A })).toEqual(kernel.interpret({ A }));
});

test("the built compiler bundles for a browser, and runs with nothing of Node", async () => {
  const [{ text }] = buildSync({
    entryPoints: ["dist/index.js"],
    bundle: true,
    platform: "browser",
    globalName: "stencilc",
    write: false,
  }).outputFiles;
  const source = readFileSync("examples/heat.stc", "utf8");
  const { files } = await runInNewContext(`${text}; stencilc.compile(source, { path: "heat.stc" })`, { source });
  expect({ ...files }).toEqual((await example("heat")).files);
});

test("a module abbreviates long shaders, and they still give the reference's bits", async () => {
  const kernel = await compiledFile("examples/stokes.stc", { target: undefined });
  const isAbbreviated = (text) => text.includes("const SHADER = expanded(");
  expect([kernel.file(".gpu.ts"), (await example("heat")).files["heat.gpu.ts"]].map(isAbbreviated)).toEqual([
    true,
    false,
  ]);
  const field = floats([1, 2, 3, 4, 5, 6], [3, 2]);
  await everywhere(kernel, { ρg: field, η: field, limit: 3 });
});
