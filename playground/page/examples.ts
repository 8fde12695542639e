/** The programs in examples/ and one to start on, each with inputs that make a good picture in about a second. */
import brackets from "../../examples/brackets.stc?raw";
import grayScott from "../../examples/gray-scott.stc?raw";
import heat from "../../examples/heat.stc?raw";
import ice from "../../examples/ice.stc?raw";
import inversion from "../../examples/inversion.stc?raw";
import laplacian from "../../examples/laplacian.stc?raw";
import latticeBoltzmann from "../../examples/lattice-boltzmann.stc?raw";
import multigrid from "../../examples/multigrid.stc?raw";
import products from "../../examples/products.stc?raw";
import residual from "../../examples/residual.stc?raw";
import stokes from "../../examples/stokes.stc?raw";
import training from "../../examples/training.stc?raw";
import waves from "../../examples/waves.stc?raw";
import spirals from "../spirals.stc?raw";
import type { Settings } from "./call.js";

export interface Example {
  readonly name: string;
  readonly title: string;
  readonly text: string;
  readonly settings: Settings;
  /** The output to draw, if not the first. */
  readonly output?: string;
}

const TWO_SPIRALS = "atan(j-44, i-40) - atan(j-86, i-92) - 0.3min(hypot(i-40, j-44), hypot(i-92, j-86))";

const DISC = "hypot(x - 0.5, y - 0.63) < 0.14";

/**
 * The first has an `atan`, so that `relaxed` differs on any driver. Of the rest, those that a driver compiles fastest come
 * first, so that a report that is stopped early still has the most in it.
 */
export const EXAMPLES: readonly Example[] = [
  {
    name: "spirals",
    title: "Spiral waves",
    text: spirals,
    settings: { n: "128", u: `cos(${TWO_SPIRALS})`, v: `sin(${TWO_SPIRALS})` },
  },
  {
    name: "heat",
    title: "Heat diffusion",
    text: heat,
    settings: { T: "i == 1 || abs(x - 0.6) < 0.15 && abs(y - 0.5) < 0.25", steps: "60" },
  },
  {
    name: "residual",
    title: "Shallow-ice residual",
    text: residual,
    settings: { H: "exp(-28(x-0.4)^2 - 16(y-0.45)^2) + 0.8exp(-64((x-0.7)^2 + (y-0.6)^2))" },
  },
  { name: "laplacian", title: "Laplacian", text: laplacian, settings: { A: "cospi(6x) * cospi(4y) * sinpi(x)^2" } },
  {
    name: "brackets",
    title: "Matching brackets",
    text: brackets,
    settings: { n: "96", text: "i <= 48 ? 40 + (i % 5 > 2) : 41 - ((97 - i) % 5 > 2)" },
  },
  {
    name: "products",
    title: "Matrix product in three orders",
    text: products,
    settings: { m: "48", k: "200", n: "48", A: "sin(i * j^2)", B: "cos(i * j^2 + i^3)" },
    output: "gap",
  },
  {
    name: "gray-scott",
    title: "Gray-Scott patterns",
    text: grayScott,
    settings: { n: "72", steps: "3000" },
    output: "V",
  },
  {
    name: "waves",
    title: "Sound waves in 3-D",
    text: waves,
    settings: { nx: "48", ny: "48", nz: "24", steps: "36", P: "exp(-((i-17)^2 + (j-20)^2 + (k-13)^2) / 6)" },
  },
  {
    name: "ice",
    title: "Ice dome",
    text: ice,
    settings: { nx: "64", ny: "64", Δx: "0.05", duration: "0.1", H: "max(0, 1 - (4hypot(x - 0.5, y - 0.5))^2)^0.5" },
  },
  {
    name: "lattice-boltzmann",
    title: "Lattice Boltzmann flow",
    text: latticeBoltzmann,
    settings: { nx: "80", ny: "40", τ: "0.6", steps: "300", solid: "j == 1 || hypot(i - 24, j - 19) < 6" },
  },
  {
    name: "stokes",
    title: "Stokes flow",
    text: stokes,
    settings: { nx: "40", ny: "40", tolerance: "0.01", ρg: DISC, η: `1 + (${DISC})` },
    output: "Vy",
  },
  {
    name: "multigrid",
    title: "Multigrid Poisson solver",
    text: multigrid,
    settings: { n: "63", f: "exp(-250((x-0.3)^2 + (y-0.6)^2)) - exp(-250((x-0.7)^2 + (y-0.35)^2))" },
  },
  { name: "training", title: "Training a convolution", text: training, settings: { steps: "60" }, output: "losses" },
  { name: "inversion", title: "Glacier inversion", text: inversion, settings: { iterations: "100" }, output: "β" },
];
