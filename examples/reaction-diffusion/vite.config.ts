import stencilc from "stencilc/vite";
import { defineConfig } from "vite";

export default defineConfig({ plugins: [stencilc()] });
