// `stencilc doctor --full`, and what the commands say about adapters.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { environmentFor, HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { examineExample } from "../../src/tools/doctor/examine.js";
import { EXAMPLES } from "../../src/tools/doctor/examples.js";
import { buildOneKernel } from "../../src/tools/compile/one-kernel.js";
import { chooseAdapter } from "../../src/tools/run/adapters.js";
import { adviceFor } from "../../src/tools/run/advice.js";
import { device } from "../support/device.js";
import { scratch, STACKS } from "../support/harness.js";

function stencilc(words, env = {}, cwd = scratch()) {
  const options = { cwd, encoding: "utf8", env: { ...environmentFor(STACKS[0]), ...env } };
  return spawnSync(process.execPath, [resolve("bin/stencilc.js"), ...words], options);
}

describe("doctor --full", () => {
  test("compares bits, takes times, and writes a report that names nothing of the user's", () => {
    const folder = scratch();
    const { status, stdout } = stencilc(["doctor", "--full", "laplacian", "gray-scott", "-o", "sent"], {}, folder);
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /\nlaplacian +same in 4 runs +\d+ +[\d.]+ .?s +\d+\.\d\d +\d+%\ngray-scott +same in 4 runs\n/,
    );
    const text = readFileSync(join(folder, "sent/stencilc-doctor.json"), "utf8");
    const report = JSON.parse(text);
    expect(report).toMatchObject({ ok: true, node: process.version, failures: [] });
    expect(report.limits.maxBufferSize).toBeGreaterThanOrEqual(2 ** 28);
    expect(report.examples.map(({ name, compared, timing }) => [name, compared, timing?.relaxedSeconds > 0])).toEqual([
      ["laplacian", 4, true],
      ["gray-scott", 4, false],
    ]);
    expect([text.includes(folder), text.includes(`"${hostname()}"`)]).toEqual([false, false]);
  });

  test("knows every example, with arguments that its kernel has", () => {
    const files = readdirSync("examples").filter((name) => name.endsWith(".stc"));
    expect(Object.keys(EXAMPLES).toSorted()).toEqual(files.map((name) => name.slice(0, -4)).toSorted());
    for (const [name, { text, kernel, scalars = {} }] of Object.entries(EXAMPLES)) {
      expect(text).toBe(readFileSync(`examples/${name}.stc`, "utf8"));
      const read = (path) => readFileSync(`examples/${path}`, "utf8");
      const { parameters } = buildOneKernel({ text, options: { path: `${name}.stc`, read, kernel } }).chosen.kernel;
      expect(parameters.map(({ node }) => node.name)).toEqual(expect.arrayContaining(Object.keys(scalars)));
    }
  });

  test("reports other bits, and a driver's refusal, as an example's problems", async () => {
    const compile = device.createShaderModule.bind(device);
    const withFault = (to) => {
      device.createShaderModule = ({ code, label }) =>
        compile({ label, code: label?.startsWith("laplacian") ? code.replaceAll("0x40800000u", to) : code });
      return examineExample(device, "laplacian");
    };
    expect((await withFault("0x40800001u")).problems.join("\n")).toMatch(/L: \d+ of \d+ elements differ/);
    expect((await withFault("nonsense")).problems).toEqual([expect.stringContaining("the GPU refused")]);
  });

  test.each([
    [["--full", "abacus"], "there is no example `abacus`"],
    [["-o", "out"], "-o needs --full"],
  ])("%j is a wrong call", (words, message) => {
    expect(stencilc(["doctor", ...words])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});

describe("adapters", () => {
  test.each([
    ["radeon", 1],
    ["rx-6800", 1],
    ["INTEL(R) uhd", 0],
  ])("the text %s chooses one", (wanted, position) => {
    const names = ["Intel(R) UHD Graphics 620", "AMD Radeon RX 6800 XT"];
    expect(chooseAdapter(names, wanted)).toBe(names[position]);
  });

  test.runIf(HAS_KNOWN_DRIVERS)("--adapter wins over STENCILC_ADAPTER, and a wrong name lists those that exist", () => {
    const env = { VK_ICD_FILENAMES: `${STACKS[0].driver}:${STACKS[1].driver}`, STENCILC_ADAPTER: "LLVMPIPE" };
    expect(stencilc(["doctor"], env).stdout).toMatch(/^adapter: llvmpipe.*\n--adapter chooses among: .*SwiftShader/);
    expect(stencilc(["doctor", "--adapter", "swiftshader"], env).stdout).toMatch(/^adapter: swiftshader/);
    const { status, stderr } = stencilc(["doctor", "--adapter", "abacus"], env);
    expect([status, stderr]).toEqual([3, expect.stringMatching(/"abacus" in it; this machine has .*"llvmpipe/)]);
    expect(stderr).toContain('"SwiftShader');
    expect(stderr).not.toContain("apt-get");
  });

  /** The environment of a machine on which loading any binary module does this. */
  function loading(statement) {
    const script = join(scratch(), "broken.cjs");
    writeFileSync(script, `process.dlopen = () => { ${statement} };`);
    return { NODE_OPTIONS: `--require ${JSON.stringify(script)}` };
  }

  test("a Dawn that does not load gives its cause and this system's advice, and `run` goes on without it", () => {
    const env = loading(`throw new Error("version GLIBC_2.34 not found")`);
    const { status, stderr } = stencilc(["doctor"], env);
    expect([status, stderr]).toEqual([3, expect.stringContaining("could not be loaded: version GLIBC_2.34 not found")]);
    expect(stderr).toContain(adviceFor("dawn", process.platform).split("\n")[0]);
    expect(stencilc(["run", resolve("examples/gray-scott.stc"), "n=8", "steps=1"], env)).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/GLIBC_2.34 not found, so this runs as native code/),
    });
  });

  test("a crash while looking for adapters is reported as one", () => {
    const { status, stderr } = stencilc(["doctor"], loading("process.exit(70)"));
    expect([status, stderr]).toEqual([3, expect.stringContaining("crashed while looking for adapters (70)")]);
  });

  test.each([
    ["linux", "glibc", "Vulkan"],
    ["darwin", "macOS 26", "Metal"],
    ["win32", "64-bit", "Direct3D"],
    ["freebsd", "only for", "only for"],
  ])("the advice on %s is for that system", (platform, dawn, driver) => {
    expect(adviceFor("dawn", platform)).toContain(dawn);
    expect(adviceFor("driver", platform)).toContain(driver);
    expect(adviceFor("driver", platform).includes("apt-get")).toBe(platform === "linux");
  });
});
