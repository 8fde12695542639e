/** The examples that `stencilc doctor --full` runs, and the arguments that keep each short. */
import brackets from "../../../examples/brackets.stc?raw";
import grayScott from "../../../examples/gray-scott.stc?raw";
import heat from "../../../examples/heat.stc?raw";
import ice from "../../../examples/ice.stc?raw";
import inversion from "../../../examples/inversion.stc?raw";
import laplacian from "../../../examples/laplacian.stc?raw";
import latticeBoltzmann from "../../../examples/lattice-boltzmann.stc?raw";
import multigrid from "../../../examples/multigrid.stc?raw";
import noise from "../../../examples/noise.stc?raw";
import particles from "../../../examples/particles.stc?raw";
import products from "../../../examples/products.stc?raw";
import residual from "../../../examples/residual.stc?raw";
import steadyGlacier from "../../../examples/steady-glacier.stc?raw";
import stokes from "../../../examples/stokes.stc?raw";
import training from "../../../examples/training.stc?raw";
import waveform from "../../../examples/waveform.stc?raw";
import waves from "../../../examples/waves.stc?raw";
import type { Target } from "../../runtime/host/manifest.js";

export interface Example {
  readonly text: string;
  readonly kernel?: string;
  /** The other arguments are drawn, or have their defaults. */
  readonly scalars?: Readonly<Record<string, number>>;
  /** An example that is timed has the size of its arrays' axes, for each kind of adapter. */
  readonly sizes?: Readonly<Record<Target, number>>;
}

const PLANE = { gpu: 4096, software: 1024 };

const SOLVER = { gpu: 2048, software: 256 };

export const EXAMPLES: Readonly<Record<string, Example>> = {
  laplacian: { text: laplacian, sizes: PLANE },
  residual: { text: residual, sizes: PLANE },
  heat: { text: heat, scalars: { steps: 20 }, sizes: PLANE },
  waves: { text: waves, scalars: { steps: 10 }, sizes: { gpu: 256, software: 64 } },
  stokes: { text: stokes, scalars: { limit: 50 }, sizes: SOLVER },
  "lattice-boltzmann": { text: latticeBoltzmann, scalars: { steps: 10 }, sizes: { gpu: 1024, software: 256 } },
  products: { text: products, sizes: { gpu: 1024, software: 256 } },
  brackets: { text: brackets },
  "gray-scott": { text: grayScott, scalars: { n: 64, steps: 200 } },
  ice: { text: ice, scalars: { Δx: 1, duration: 1 } },
  inversion: { text: inversion, scalars: { iterations: 5 } },
  multigrid: { text: multigrid, scalars: { tolerance: 0.1 } },
  noise: { text: noise, kernel: "flux_gradient" },
  particles: { text: particles, scalars: { count: 2000, steps: 5 } },
  "steady-glacier": { text: steadyGlacier, scalars: { cells: 8, iterations: 1 } },
  waveform: { text: waveform, scalars: { steps: 30, iterations: 1 } },
  training: { text: training, scalars: { steps: 5 } },
};
