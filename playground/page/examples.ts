/**
 * The programs in examples/, or their versions for Play, and one to start on. Each comes with inputs that make a good
 * picture in about a second.
 */
import grayScott from "../programs/gray-scott.stc?raw";
import latticeBoltzmann from "../programs/lattice-boltzmann.stc?raw";
import waves from "../programs/waves.stc?raw";
import type { Settings } from "./call.js";
import { expectWork, type Work } from "./work.js";

export interface Example {
  readonly title: string;
  readonly work: Work;
  /** Where the first release had other parameters. Drafts that it stored go on with those. */
  readonly formerParameters?: Settings;
}

interface Prepared extends Omit<Example, "work"> {
  readonly name: string;
  /** A version for Play, which takes and returns its whole state, in place of the one in examples/. */
  readonly source?: string;
  readonly settings: Settings;
  /** The output to draw, if not the first. */
  readonly output?: string;
}

const TWO_SPIRALS = "atan(j-44, i-40) - atan(j-86, i-92) - 0.3min(hypot(i-40, j-44), hypot(i-92, j-86))";

const DROPS = "sin(23x + 9y^2) * sin(19y - 7x^2) > 0.85";

const PULSE = "exp(-((i-17)^2 + (j-20)^2 + (k-13)^2) / 6)";

const AT_REST = "(k == 1 ? 16 : k <= 5 ? 4 : 1) / 36";

const DISC = "hypot(x - 0.5, y - 0.63) < 0.14";

/**
 * The first has an `atan`, so that `relaxed` differs on any driver. Of the rest, those that a driver compiles fastest come
 * first, so that a report that is stopped early still has the most in it.
 */
const PREPARED: readonly Prepared[] = [
  {
    name: "spirals",
    title: "Spiral waves",
    settings: { n: "128", u: `cos(${TWO_SPIRALS})`, v: `sin(${TWO_SPIRALS})` },
  },
  {
    name: "heat",
    title: "Heat diffusion",
    settings: { T: "i == 1 || abs(x - 0.6) < 0.15 && abs(y - 0.5) < 0.25", steps: "60" },
  },
  {
    name: "residual",
    title: "Shallow-ice residual",
    settings: { H: "exp(-28(x-0.4)^2 - 16(y-0.45)^2) + 0.8exp(-64((x-0.7)^2 + (y-0.6)^2))" },
  },
  { name: "laplacian", title: "Laplacian", settings: { A: "cospi(6x) * cospi(4y) * sinpi(x)^2" } },
  {
    name: "brackets",
    title: "Matching brackets",
    settings: { n: "96", text: "i <= 48 ? 40 + (i % 5 > 2) : 41 - ((97 - i) % 5 > 2)" },
  },
  {
    name: "products",
    title: "Matrix product in three orders",
    settings: { m: "48", k: "200", n: "48", A: "sin(i * j^2)", B: "cos(i * j^2 + i^3)" },
    output: "gap",
  },
  {
    name: "gray-scott",
    title: "Gray-Scott patterns",
    source: grayScott,
    settings: { n: "96", steps: "300", U: `1 - 0.5(${DROPS})`, V: `0.25(${DROPS})` },
    formerParameters: { n: "72", steps: "3000" },
    output: "V",
  },
  {
    name: "waves",
    title: "Sound waves in 3-D",
    source: waves,
    settings: { nx: "48", ny: "48", nz: "24", steps: "8", P: PULSE, Vx: "0", Vy: "0", Vz: "0" },
    formerParameters: { steps: "36" },
  },
  {
    name: "ice",
    title: "Ice dome",
    settings: { nx: "64", ny: "64", Δx: "0.05", duration: "0.1", H: "max(0, 1 - (4hypot(x - 0.5, y - 0.5))^2)^0.5" },
  },
  {
    name: "lattice-boltzmann",
    title: "Lattice Boltzmann flow",
    source: latticeBoltzmann,
    settings: { nx: "80", ny: "40", τ: "0.6", steps: "300", solid: "j == 1 || hypot(i - 24, j - 19) < 6", f: AT_REST },
  },
  {
    name: "stokes",
    title: "Stokes flow",
    settings: { nx: "40", ny: "40", tolerance: "0.01", ρg: DISC, η: `1 + (${DISC})` },
    output: "Vy",
  },
  {
    name: "multigrid",
    title: "Multigrid Poisson solver",
    settings: { n: "63", f: "exp(-250((x-0.3)^2 + (y-0.6)^2)) - exp(-250((x-0.7)^2 + (y-0.35)^2))" },
  },
  { name: "training", title: "Training a convolution", settings: { steps: "60" }, output: "losses" },
  { name: "inversion", title: "Glacier inversion", settings: { iterations: "100" }, output: "β" },
  { name: "particles", title: "Two beams of particles", settings: { count: "4000", steps: "150", Δt: "0.2" } },
  { name: "waveform", title: "Waveform inversion", settings: { iterations: "4" } },
  { name: "steady-glacier", title: "Steady glacier", settings: { cells: "14", iterations: "2" } },
];

const others = Object.keys(PROGRAMS)
  .filter((name) => !PREPARED.some((it) => it.name === name))
  .map((name): Prepared => ({ name, title: name[0].toUpperCase() + name.slice(1), settings: {} }));

export const EXAMPLES: readonly Example[] = [...PREPARED, ...others].map(
  ({ name, source = PROGRAMS[name], settings, output, ...rest }) => ({
    ...rest,
    work: expectWork({ name, source, parameters: settings, output }),
  }),
);
