/** The generated TypeScript modules as JavaScript with declarations, for `--for js`. */
import ts from "typescript";

const compilerOptions = {
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.ES2022,
  newLine: ts.NewLineKind.LineFeed,
};

/** The two files that stand for a module whose name ends in `.ts`. */
export function asJavaScript(name: string, text: string): [name: string, text: string][] {
  const stem = name.slice(0, -".ts".length);
  const options = { compilerOptions, fileName: "module.ts" };
  return [
    [`${stem}.js`, ts.transpileModule(text, options).outputText],
    [`${stem}.d.ts`, ts.transpileDeclaration(text, options).outputText],
  ];
}
