/**
 * The cycles of `fused` over those of `relaxed`, by Mesa's compiler for AMD cards. Arguments choose among the rows:
 * node scripts/run.js bench/amd/main.ts [NAME…]
 */
import { environmentFor, STACKS } from "../../scripts/stacks.js";
import { build, gpuProgram } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import type { Arithmetic } from "../../src/runtime/host/manifest.js";
import { loadProgram as loadOnDevice, type GpuProgram } from "../../src/runtime/webgpu/load.js";
import { noise, report } from "../measure.js";
import { matrixProduct } from "../work/products.js";
import { heat, lattice, stokes } from "../work/solvers.js";
import { laplacian, pullback, residual, sevenPoint } from "../work/stencils.js";
import { AmdCompiler, FAMILIES, type Family, type Statistics } from "./compiler.js";

interface Work {
  readonly name: string;
  readonly source: string;
  readonly args: () => object;
}

const product: Work = matrixProduct(1024);

const IN_THE_MEAN: Readonly<Record<string, Work>> = {
  residual: residual(1024),
  Laplacian: laplacian(1024),
  "7-point": sevenPoint(128),
  Stokes: stokes(1024, 10),
  D2Q9: lattice(1024, 10),
  heat: heat(1024, 10),
  pullback: pullback(1024),
  "A * B": product,
};

const OTHERS: Readonly<Record<string, Work>> = {
  exp: {
    name: "exp",
    source: "@kernel function exponential(A::Float[nx, ny])\n B = exp.(A)\n return B\nend",
    args: () => ({ A: noise(1024) }),
  },
  "@fma A * B": { ...product, source: `@fma ${product.source}` },
};

const amd = new AmdCompiler();
Object.assign(process.env, environmentFor(STACKS[1]));
const { create, globals } = await import("webgpu");
const dawn = create([]);
const device = await ((await dawn.requestAdapter()) as GPUAdapter).requestDevice();

/** The workgroups of each entry point in one call, which runs with shaders that do nothing. */
async function workgroupsIn({ manifest, shader, operations }: GpuProgram, args: object): Promise<Map<string, number>> {
  const empty = [...shader.matchAll(/^@compute .*\nfn \w+/gm)].map(([head]) => `${head}() {}`).join("\n\n");
  const kernels = await loadOnDevice(device, { manifest: { ...manifest, overrides: [] }, shader: empty, operations });
  const { prototype } = Reflect.get(globals, "GPUComputePassEncoder") as typeof GPUComputePassEncoder;
  const { setPipeline, dispatchWorkgroups } = prototype;
  const counts = new Map<string, number>();
  let current = "";
  prototype.setPipeline = (pipeline) => void (current = pipeline.label);
  prototype.dispatchWorkgroups = (count) => void counts.set(current, (counts.get(current) ?? 0) + count);
  const outputs = await Object.values(kernels)[Object.keys(kernels).length - 1](args);
  Object.assign(prototype, { setPipeline, dispatchWorkgroups });
  for (const { buffer } of Object.values(outputs)) buffer.destroy();
  return counts;
}

/** Ordinary data never takes a thread's second pass. The checks that lead to it stay, since they guard the stores. */
function firstPassOnly(shader: string): string {
  return shader.replace(/(?<=end_first_pass\(.*\n).*\n(?=\})/g, "");
}

/** Cycles are summed over a call's threads. Registers and spills are the most in any shader, with its second pass. */
async function measure({ source, args }: Work, arithmetic: Arithmetic): Promise<Record<Family, Statistics>> {
  const program = gpuProgram(build(loadProgram(source, {}), { arithmetic, target: "gpu" }));
  const { shader } = program;
  const totals = { navi21: { cycles: 0, registers: 0, spilled: 0 }, vega10: { cycles: 0, registers: 0, spilled: 0 } };
  for (const [entryPoint, workgroups] of await workgroupsIn(program, args())) {
    const size = Number(new RegExp(`@workgroup_size\\((\\d+)\\)\\nfn ${entryPoint}\\(`).exec(shader)?.[1]);
    const whole = await amd.compile(device, shader, entryPoint);
    const hasTwoPasses = shader.includes(`fn ${entryPoint}_pass(`);
    const usual = hasTwoPasses ? await amd.compile(device, firstPassOnly(shader), entryPoint) : whole;
    for (const family of Object.keys(FAMILIES) as Family[]) {
      const total = totals[family];
      total.cycles += usual[family].cycles * workgroups * size;
      total.registers = Math.max(total.registers, whole[family].registers);
      total.spilled = Math.max(total.spilled, whole[family].spilled);
    }
  }
  return totals;
}

console.log("\nfused / relaxed, in cycles by Mesa's compiler for AMD cards");
const all = { ...IN_THE_MEAN, ...OTHERS };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all);
const ratios: Record<Family, number[]> = { navi21: [], vega10: [] };
let spilled = 0;
for (const name of chosen) {
  const fused = await measure(all[name], "fused");
  const relaxed = await measure(all[name], "relaxed");
  for (const [family, label] of Object.entries(FAMILIES) as [Family, string][]) {
    const ratio = fused[family].cycles / relaxed[family].cycles;
    const details = `${fused[family].registers} registers against ${relaxed[family].registers}`;
    report(`${name}, ${label}`, details, ratio, name === "residual" ? 3.5 : undefined);
    if (name in IN_THE_MEAN) ratios[family].push(ratio);
    spilled += fused[family].spilled;
  }
}
for (const [family, label] of Object.entries(FAMILIES) as [Family, string][]) {
  const mean = ratios[family].reduce((a, b) => a * b, 1) ** (1 / ratios[family].length);
  report(`geometric mean, ${label}`, `of ${ratios[family].length} rows`, mean, 2);
}
report("spilled registers", "in all rows", spilled, 0);
device.destroy();
amd.close();
