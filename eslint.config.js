import js from "@eslint/js";
import tseslint from "typescript-eslint";

/** The layers of src/, lowest first. Each may import only from itself and from those before it. */
const LAYERS = [
  ["runtime"],
  ["diagnostics", "limits"],
  ["parser"],
  ["ir"],
  ["derivatives"],
  ["lower"],
  ["passes"],
  ["plan"],
  ["schedule"],
  ["codegen"],
  ["tuning", "pipeline", "build", "emit", "compile"],
  ["tools"],
];
const ENTRY_POINTS = ["cli", "index", "lsp-worker", "node", "vite", "vitest"];

/** Matches an import of one of these folders or files of src/, from a file that is `depth` folders below it. */
const importOf = (names, depth) => `^${depth > 0 ? "\\.\\./".repeat(depth) : "\\./"}(${names.join("|")})(/|\\.js$)`;

function forbid(name, forbidden, message) {
  return [0, 1, 2, 3].map((depth) => ({
    files: [depth > 0 ? `src/${name}/${"*/".repeat(depth - 1)}*.ts` : `src/${name}.ts`],
    rules: { "no-restricted-imports": ["error", { patterns: [{ regex: importOf(forbidden, depth), message }] }] },
  }));
}

const importOrder = [
  ...LAYERS.flatMap((layer, k) => {
    const later = [...LAYERS.slice(k + 1).flat(), ...ENTRY_POINTS];
    return layer.flatMap((name) => forbid(name, later, "See the order of the folders in docs/architecture.md."));
  }),
  ...ENTRY_POINTS.flatMap((name) => {
    const others = ENTRY_POINTS.filter((other) => other !== name);
    return forbid(name, others, "An entry point is not a library. Move the shared code to src/tools/.");
  }),
  {
    files: ["playground/**/*.ts"],
    rules: { "no-restricted-imports": ["error", { patterns: ["**/src/cli/**"] }] },
  },
];

export default tseslint.config(
  { ignores: ["**/dist/", "out/", "**/.stencilc/", "test/snapshots/"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly" } },
  },
  {
    files: ["src/**/*.ts", "playground/**/*.ts", "editors/**/*.ts", "examples/**/*.ts"],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  importOrder,
);
