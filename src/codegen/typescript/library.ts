/** The runtime, as libraries to link into the generated TypeScript modules. */
import { Library } from "../shared/link.js";
import cpuDeclarations from "./runtime/cpu.ts?declarations";
import gpuDeclarations from "./runtime/gpu.ts?declarations";

export const CPU_LIBRARY = new Library(cpuDeclarations);

export const GPU_LIBRARY = new Library(gpuDeclarations);
