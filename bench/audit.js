// The time of an audit, and whether its memory grows with the number of steps.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { example, medians, ms, report } from "./measure.js";

/** The examples on a random field, so that no file of inputs is needed. */
const PROGRAM = `${example("residual")}${example("heat")}
field(n) = 1 .+ rand(Float, n, n; seed = 1)

@kernel function forward(n::Int32)
    r = residual(field(n))
    return r
end

@kernel function backward(n::Int32)
    H̄ = pullback(residual, field(n), ones(n, n))
    return H̄
end

@kernel function diffuse(n::Int32, steps::Int32)
    T = heat(field(n), 0.01, steps)
    return T
end
`;

/** Has the command print its peak resident memory, in KiB, as it ends. */
const PEAK = `data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))`;

/** Left alone, V8 lets garbage pile up for longer in a longer run. Whatever is really kept would overflow this heap. */
const SMALL_HEAP = ["--max-semi-space-size=2", "--max-old-space-size=48"];

export async function auditRows() {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));
  const path = join(folder, "audited.stc");
  writeFileSync(path, PROGRAM);
  const peakMiB = (flags, kernel, status, ...words) => {
    const args = [...flags, "--import", PEAK, "bin/stencilc.js", "audit", path, "--kernel", kernel, ...words];
    const result = spawnSync(process.execPath, args, { encoding: "utf8" });
    if (result.status !== status || !/^\d+\n$/.test(result.stderr))
      throw new Error(`${kernel}: ${result.stdout}${result.stderr}`);
    return Number(result.stderr) / 1024;
  };
  try {
    const times = await medians(
      [() => peakMiB([], "forward", 0, "n=256"), () => peakMiB([], "backward", 1, "n=256")],
      3,
      false,
    );
    report("auditing the residual 256², seconds", "the whole command", times[0] / 1000, 10);
    report("auditing its pullback 256², seconds", "the whole command, with a cotangent of ones", times[1] / 1000, 10);

    const peaks = [];
    const runs = [100, 1000].map(
      (steps) => () => peaks.push(peakMiB(SMALL_HEAP, "diffuse", 0, "n=64", `steps=${steps}`)),
    );
    const [, long] = await medians(runs, 1, false);
    const details = `heat 64², 48 MiB heap: ${peaks.map((peak) => `${peak.toFixed(0)} MiB`).join(" to ")}, in ${ms(long)}`;
    report("audit memory, 1000 steps / 100", details, peaks[1] / peaks[0], 1.25);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
