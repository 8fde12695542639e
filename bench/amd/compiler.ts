/** What a shader costs on an AMD graphics card, found without one: Dawn's SPIR-V goes through Mesa's compiler for it. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const FAMILIES = { navi21: "RDNA 2", vega10: "GCN 5" } as const;

export type Family = keyof typeof FAMILIES;

export interface Statistics {
  /** The compiler's estimate of the cycles for which one wave keeps its busiest unit occupied. */
  readonly cycles: number;
  readonly registers: number;
  readonly spilled: number;
}

const RADEON = "/usr/share/vulkan/icd.d/radeon_icd.x86_64.json";

export class AmdCompiler {
  private readonly folder = mkdtempSync(join(tmpdir(), "stencilc-amd-"));
  private readonly dumps = join(this.folder, "spirv");
  private readonly program = join(this.folder, "compile");

  /** Make it before the device. Dawn cannot use Mesa's AMD driver without a card, so lavapipe writes the SPIR-V out. */
  constructor() {
    mkdirSync(this.dumps);
    execFileSync("cc", ["-O1", "bench/amd/compile.c", "-o", this.program, "-lvulkan"]);
    Object.assign(process.env, { MESA_SPIRV_DUMP_PATH: this.dumps, MESA_SHADER_CACHE_DISABLE: "1" });
  }

  async compile(device: GPUDevice, code: string, entryPoint: string): Promise<Record<Family, Statistics>> {
    for (const name of readdirSync(this.dumps)) rmSync(join(this.dumps, name));
    const module = device.createShaderModule({ code });
    await device.createComputePipelineAsync({ layout: "auto", compute: { module, entryPoint } });
    const spirv = join(this.dumps, readdirSync(this.dumps)[0]);
    return { navi21: this.statistics(spirv, "navi21"), vega10: this.statistics(spirv, "vega10") };
  }

  close(): void {
    rmSync(this.folder, { recursive: true });
  }

  private statistics(spirv: string, family: Family): Statistics {
    const env = { VK_ICD_FILENAMES: RADEON, RADV_FORCE_FAMILY: family, MESA_SHADER_CACHE_DISABLE: "1" };
    const text = execFileSync(this.program, [spirv], { env, encoding: "utf8", maxBuffer: 2 ** 28, stdio: "pipe" });
    const figure = (name: string): number => Number(new RegExp(`^# ${name}: (\\d+)`, "m").exec(text)?.[1]);
    return { cycles: figure("Inverse Throughput"), registers: figure("VGPRs"), spilled: figure("Spilled VGPRs") };
  }
}
