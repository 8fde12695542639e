// What the released commit wrote, and a client of its API. The files in test/released are never updated.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { selfTestShader } from "../../src/codegen/wgsl/library.js";
import { compile } from "../../src/index.js";
import * as operations from "../../src/runtime/numerics/operations.js";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { checkGolden } from "../../src/tools/golden/check.js";
import { deviceRunner } from "../../src/tools/run/runners.js";
import { readArray } from "../support/cases.js";
import { device } from "../support/device.js";
import { scratch, STACKS } from "../support/harness.js";
import { clientResults, RELEASED } from "../support/released-client.js";

const MADE = join(RELEASED, "made");
const made = (name: string): string => readFileSync(join(MADE, name), "utf8");

test("today's runtime runs the released manifest and shader, to the released golden's bits", async () => {
  const program = { manifest: JSON.parse(made("relax.json")), shader: made("relax.wgsl"), operations };
  const run = await deviceRunner(device, { ...program, selfTestShader: selfTestShader() });
  const outputs = await run(new Map([["T", readArray(join(MADE, "T.npy"))]]));
  const stored = outputs.map((output) => ({ name: output.name, bytes: encodeNpy(output.type, output) }));
  expect(checkGolden(join(MADE, "golden"), stored, "none").status).toBe("matched");
});

test.each([["--on cpu"], ["--on native"], ["--on gpu"], ["--on gpu --schedule relax.schedule.json"]])(
  "`run %s` matches the released golden",
  (options) => {
    const words = `run ../relax.stc T=T.npy --golden golden --json ${options}`.split(" ");
    const { stdout } = spawnSync(process.execPath, [resolve("bin/stencilc.js"), ...words], {
      cwd: MADE,
      encoding: "utf8",
      env: { ...environmentFor(STACKS[1]), CI: "true" },
    });
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, golden: { status: "matched" } });
  },
);

test("the released schedule file still sets the fields that it names", async () => {
  const source = readFileSync(join(RELEASED, "relax.stc"), "utf8");
  const tuning = JSON.parse(made("relax.schedule.json"));
  const variants = [{ tuning }, { schedule: { cells: [2, 2] } }, {}];
  const [tuned, asked, plain] = await Promise.all(variants.map((it) => compile(source, { target: "software", ...it })));
  expect(tuned.files).toEqual(asked.files);
  expect(tuned.files).not.toEqual(plain.files);
});

test("a client of the released API passes tsc against today's modules, and gets the same results and errors", () => {
  expect(JSON.parse(clientResults(".", scratch()))).toEqual(JSON.parse(made("client.json")));
});
