// The files of `--for`, each used from its own language.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { environmentFor, STACKS } from "../../scripts/stacks.js";
import { JULIA, PYTHON } from "../../scripts/toolchains.js";
import { PYTHON_GLOBALS } from "../../src/codegen/bindings/python.js";
import { compile } from "../../src/index.js";
import { Workspace } from "../support/command.js";
import { HAS_KNOWN_DRIVERS } from "../support/harness.js";

const NEXT = "@kernel function next(x::Float = 1)\n y = x + 1\n return y\nend";

function withFiles(folder, ...lines) {
  const space = new Workspace();
  if (folder) cpSync(folder, space.folder, { recursive: true });
  else space.put("a-b.stc", NEXT);
  for (const line of lines) expect(space.run(line)).toMatchObject({ status: 0, stderr: "" });
  return space;
}

/** What a program prints, after its exit status if that is not 0. */
async function printedBy(space, [program, ...words], more = {}) {
  const child = spawn(program, words, { cwd: space.folder, env: { ...space.env, ...more }, timeout: 150_000 });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed += text));
  const [status] = await once(child, "close");
  return status === 0 ? printed : `status ${status}: ${printed}`;
}

test("--for takes a list, and writes only what it names", () => {
  const written = (list) => readdirSync(withFiles(undefined, `a-b.stc --for ${list} -o out`).at("out")).join(" ");
  expect(written("c")).toBe("a-b.c a-b.h");
  expect(written("python,julia")).toBe("a-b.c a-b.h a-b.jl a-b.py a_b.py");
  expect(written("js")).toBe("a-b.cpu.d.ts a-b.cpu.js a-b.gpu.d.ts a-b.gpu.js");
  expect(written("web --for c")).toBe("a-b.c a-b.cpu.ts a-b.gpu.ts a-b.h a-b.json a-b.wgsl");
  expect(withFiles().run("a-b.stc --for fortran -o out")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("some of web, js, c"),
  });
});

test("a Julia module does not replace a source that is named .jl", () => {
  const space = withFiles();
  space.put("next.jl", NEXT);
  expect(space.run("next.jl --for julia -o .").stderr).toContain("would replace next.jl");
  expect(readFileSync(space.at("next.jl"), "utf8")).toBe(NEXT);
});

test("compile() refuses a language that it lacks", async () => {
  expect((await compile(NEXT, { for: ["js"] })).diagnostics[0].message).toMatch(/web, c, python, julia/);
});

test("plain Node imports the JavaScript, and its declarations type a caller", async () => {
  const space = withFiles(undefined, "a-b.stc --for js -o .");
  space.put(
    "main.mts",
    `import { next } from "./a-b.cpu.js";
    import { load } from "./a-b.gpu.js";
    const y: number = next({ x: 2 }).y;
    // @ts-expect-error
    next({ x: "2" });
    export const onGpu = async (device: GPUDevice): Promise<number> => y + (await (await (await load(device)).next({})).y.read());`,
  );
  space.put(
    "main.mjs",
    `import { requestDevice } from ${JSON.stringify(resolve("dist/node.js"))};
    import { next } from "./a-b.cpu.js";
    import { load } from "./a-b.gpu.js";
    const { y } = await (await load(await requestDevice())).next({ x: 4 });
    console.log(next({ x: 2 }).y, await y.read());`,
  );
  expect(await printedBy(space, [process.execPath, "main.mjs"], environmentFor(STACKS[1]))).toMatch(/^3 5$/m);
  const tsc = [process.execPath, resolve("node_modules/typescript/bin/tsc"), "--strict", "--noEmit", "main.mts"];
  expect(await printedBy(space, tsc)).toBe("");
});

test("the C builds without warnings, shares no state between threads, and serves a caller in C and in C++", async () => {
  const space = withFiles("test/native/clients", "kernels.stc --for c -o .");
  const strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"];
  expect(await printedBy(space, ["cc", "-std=c11", "-O1", ...strict, "-c", "kernels.c"])).toBe("");
  const symbols = await printedBy(space, ["nm", "kernels.o"]);
  // Each thread has its own copy of the one variable, which carries a failure's details out of a stage.
  expect(symbols.match(/ [bBdDC] .*| U _?(exp|log|sin|cos|pow)f?$/gm)).toEqual([" b last_details"]);
  expect(await printedBy(space, ["nm", "-f", "sysv", "kernels.o"])).toMatch(/^last_details .* TLS\|/m);
  expect(symbols.match(/ T .*/g)).toHaveLength(20);
  for (const compiler of [["cc"], ...(HAS_KNOWN_DRIVERS ? [["clang", "-x", "c++"]] : [])]) {
    expect(await printedBy(space, [...compiler, ...strict, "client.c", "-x", "none", "kernels.o", "-lm"])).toBe("");
    expect(await printedBy(space, ["./a.out"])).toBe("passed\n");
  }
});

const HOSTILE =
  String.raw`"*/ \"\"\" ??/ \$(exit(1)) {0} %n ` +
  "\u202e" +
  String.raw` \\"
@kernel function main(int::Float, EOF::Float, state::Float)
    @assert int < 5 "%s %n */ \" ??/"
    errno = int + EOF + state
    return errno
end`;

const QUICK_START = ["-O0", "--compile=min"];

const LANGUAGES = [
  {
    name: "python",
    program: PYTHON,
    run: (code) => [PYTHON, "-c", code],
    next: "from a_b import next; print(next(2))",
  },
  {
    name: "julia",
    program: JULIA,
    run: (code) => [JULIA, ...QUICK_START, "-e", code],
    next: 'include("a-b.jl"); println(AB.next(2))',
  },
];

// Off Debian 12 nothing is installed, and test/support/own-adapter.ts says which of these is left out.
describe.each(LANGUAGES.filter(({ program }) => HAS_KNOWN_DRIVERS || existsSync(program)))("$name", (language) => {
  const { name, program, run, next } = language;
  const isPython = name === "python";

  test("a client's calls work", async () => {
    const space = withFiles("test/native/clients", `kernels.stc --for ${name} -o .`);
    const printed = await printedBy(space, [program, ...(isPython ? ["client.py"] : ["-O0", "client.jl"])], {
      RESERVED: PYTHON_GLOBALS.join(" "),
    });
    expect(printed).toMatch(isPython ? /\nRan 14 tests .*\n\nOK\n$/ : /^Test Summary: *\| Pass +Total/);
  });

  test("a failed build leaves nothing in the cache, two at once are safe, and a stale C file is refused", async () => {
    const space = withFiles(undefined, `a-b.stc --for ${name} -o .`);
    const cached = () => readdirSync(space.at("cache/native"));
    expect(await printedBy(space, run(next), { CC: "no-such-cc" })).toMatch(/no C compiler `no-such-cc`[^]*apt-get/);
    expect(await printedBy(space, run(next), { CFLAGS: "-ffast-math" })).toMatch(
      /BuildError[^]*would change the results/,
    );
    expect(cached()).toEqual([]);
    expect(await Promise.all([1, 2].map(() => printedBy(space, run(next))))).toEqual(["3.0\n", "3.0\n"]);
    expect(await printedBy(space, run(next), { STENCILC_CACHE: "off" })).toBe("3.0\n");
    expect(cached()).toHaveLength(1);
    space.run("a-b.stc --for c -D Float=Float64 -o .");
    expect(await printedBy(space, run(next))).toMatch(/was made for other parameters/);
  });

  test("users' text and names stay text and names", async () => {
    const space = withFiles();
    space.put('$x"%.stc', HOSTILE);
    expect(space.run(`$x"%.stc --for ${name} -o out`).stderr).toBe("");
    const code = isPython
      ? `import runpy; main = runpy.run_path('out/$x"%.py')["main"]; print(main(1, 2, 3), flush=True); main(5, 0, 0)`
      : String.raw`m = include("out/\$x\"%.jl")
         println(m.main(1, 2, 3)); m.main(5, 0, 0)`;
    expect(await printedBy(space, run(code))).toMatch(/^status 1: 6\.0\n[^]*\$x"%\.stc:3:.*%s %n \*\/ " \?\?\//);
  });

  test("the example gives what it says", async () => {
    if (isPython) {
      const space = withFiles("examples/glacier", "glacier.stc --for python -o out/");
      const printed = await printedBy(space, [program, "fit.py"]);
      expect(Number(/^after .* largest error in β is (.*)/.exec(printed)?.[1]), printed).toBeLessThan(1e-4);
    } else {
      const space = withFiles(
        "examples/from-julia",
        `${resolve("examples/heat.stc")} --for julia -D Float=Float64 -o out/`,
      );
      expect(await printedBy(space, [program, "-O0", "diffuse.jl"])).toContain("the same bits as Julia: true");
    }
  });
});
