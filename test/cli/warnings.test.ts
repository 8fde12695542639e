// Each way of compiling shows the compiler's warnings, and none fails for them. cli.test.ts has those that need a GPU.
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { LOST_UPDATE, Workspace } from "../support/command.js";

const shownIn = (stderr: string): number => stderr.split("warning[update]").length - 1;

let space: Workspace;

beforeEach(() => {
  space = new Workspace();
  space.put("k.stc", LOST_UPDATE);
});

test.each(["k.stc -o out", "k.stc --emit ir -o out", "run k.stc --on cpu", "audit k.stc"])(
  "`%s` shows a warning once, and again in JSON the second time",
  (line) => {
    const plain = space.run(line);
    expect([plain.status, shownIn(plain.stderr), shownIn(plain.stdout)]).toEqual([0, 1, 0]);
    const json = space.run(`${line} --json`);
    expect([json.status, json.stderr]).toEqual([0, plain.stderr]);
    expect(JSON.parse(json.stdout)).toMatchObject({
      ok: true,
      warnings: [{ severity: "warning", code: "update", location: { file: "k.stc", line: 7 } }],
    });
  },
);

test("a warning in a file that two others include is shown once, and beside the errors of a third", () => {
  for (const name of ["a.stc", "b.stc"]) space.put(name, 'include("k.stc")');
  space.put("broken.stc", "f(x) = x +");
  const { status, stdout, stderr } = space.run("a.stc b.stc broken.stc -o out --json");
  expect([status, shownIn(stderr)]).toEqual([1, 1]);
  expect(JSON.parse(stdout)).toMatchObject({ diagnostics: [{ code: "syntax" }], warnings: [{ code: "update" }] });
});

test("--watch shows a warning at each compilation", async () => {
  const { child, printed } = space.start("k.stc -o out --watch");
  onTestFinished(() => void child.kill());
  await vi.waitFor(() => expect(printed.stderr).toContain("watching"), 60_000);
  space.put("k.stc", `${LOST_UPDATE}\n`);
  await vi.waitFor(() => expect(shownIn(printed.stderr)).toBe(2), 60_000);
});
