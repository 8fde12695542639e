// Draws the pictures in docs/examples.md and docs/tutorial.md, by running each program through the command.
import { execFileSync } from "node:child_process";
import { Buffer } from "node:buffer";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codes, field, HALFAR_START, halfarDome } from "../test/support/examples.js";

const bump = (...offsets) => Math.exp(-offsets.reduce((sum, x) => sum + x * x, 0));
const disc = (i, j) => Number(Math.hypot(i - 32.5, j - 40.5) < 9);

const PICTURES = {
  residual: [
    "r",
    { H: field([96, 96], (i, j) => bump((i - 40) / 18, (j - 44) / 24) + 0.8 * bump((i - 66) / 12, (j - 60) / 12)) },
  ],
  heat: [
    "T",
    { T: field([96, 96], (i, j) => Number(i === 1 || (Math.abs(i - 60) < 14 && Math.abs(j - 48) < 22))), steps: 150 },
  ],
  ice: ["H", { H: halfarDome(96, HALFAR_START), Δx: 3 / 96, duration: 1 }],
  "gray-scott": ["V", {}],
  waves: ["P", { P: field([64, 64, 64], (i, j, k) => bump((i - 22) / 3, (j - 26) / 3, (k - 33) / 3)), steps: 64 }],
  stokes: ["Vy", { ρg: field([64, 64], disc), η: field([64, 64], (i, j) => 1 + disc(i, j)) }],
  "lattice-boltzmann": [
    "ux",
    { solid: field([128, 64], (i, j) => j === 1 || Math.hypot(i - 36, j - 30) < 8, Uint8Array), τ: 0.56, force: 2e-5 },
  ],
  multigrid: [
    "u",
    { f: field([127, 127], (i, j) => bump((i - 40) / 8, (j - 80) / 8) - bump((i - 88) / 8, (j - 44) / 8)) },
  ],
  inversion: ["β", {}],
  "inversion-truth": ["truth", { iterations: 0 }, "inversion"],
  "steady-glacier": ["H", {}],
  waveform: ["patch", {}],
  particles: ["phase_space", {}],
  training: ["losses", {}],
  brackets: ["depth", { text: codes("(a(b(c)(d(e(f))))g)((h)(i(j)))") }],
  products: [
    "gap",
    { A: field([48, 500], (i, k) => Math.sin(i * k * k)), B: field([500, 48], (k, j) => Math.cos(k * j * j + k ** 3)) },
  ],
};

function saveNpy(path, { data, shape }) {
  const descr = { Float32Array: "<f4", Int32Array: "<i4", Uint8Array: "|b1" }[data.constructor.name];
  const header = `{'descr': '${descr}', 'fortran_order': True, 'shape': (${shape.join(", ")},), }`.padEnd(117);
  writeFileSync(
    path,
    Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, "latin1"), new Uint8Array(data.buffer)]),
  );
  return path;
}

const folder = mkdtempSync(join(tmpdir(), "stencilc-pictures-"));
mkdirSync("docs/pictures", { recursive: true });

function draw(path, words, output, name) {
  const command = ["bin/stencilc.js", "run", path, ...words, "--on", "cpu", "--png", "-o", folder];
  execFileSync(process.execPath, command, { stdio: "inherit" });
  copyFileSync(join(folder, `${output}.png`), `docs/pictures/${name}.png`);
}

for (const [name, [output, args, example = name]] of Object.entries(PICTURES)) {
  const words = Object.entries(args).map(
    ([key, value]) => `${key}=${value.data ? saveNpy(join(folder, `in-${key}.npy`), value) : value}`,
  );
  draw(`examples/${example}.stc`, words, output, name);
}

const plate = join(folder, "plate.stc");
writeFileSync(plate, /^# plate\.stc\n[^`]*/m.exec(readFileSync("docs/tutorial.md", "utf8"))[0]);
for (const steps of [0, 100, 400]) draw(plate, [`steps=${steps}`], "T", `plate-${steps}`);
rmSync(folder, { recursive: true });
