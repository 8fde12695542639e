// Parses the runtime at build time, so that the compiler can link it without loading a parser of TypeScript.
// `import declarations from "./file.ts?declarations"` gives the top-level declarations of a file and of all that it
// imports, in an order in which they can run. src/codegen/shared/link.ts describes them.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import ts from "typescript";

const SUFFIX = "?declarations";

/** Whether an identifier names a member or a new variable, and so cannot refer to a top-level declaration. */
function isLabel(identifier) {
  const { parent } = identifier;
  if (ts.isShorthandPropertyAssignment(parent)) return false;
  return parent.name === identifier || parent.propertyName === identifier;
}

function usesIn(node, uses = new Set()) {
  if (ts.isIdentifier(node) && !isLabel(node)) uses.add(node.text);
  ts.forEachChild(node, (child) => void usesIn(child, uses));
  return uses;
}

function declarationOf(statement, file) {
  const { line } = file.getLineAndCharacterOfPosition(statement.getStart());
  const parts = ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement];
  const { name } = parts[0];
  if (parts.length > 1 || !name || !ts.isIdentifier(name))
    throw new Error(`${file.fileName}:${line + 1}: a statement of the runtime must declare exactly one name`);
  // It takes the comments directly above it, and not those that a blank line sets apart.
  const comments = file.text.slice(statement.pos, statement.getStart()).split("\n\n").at(-1).trimStart();
  const exported = statement.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.ExportKeyword);
  const code = file.text.slice(exported ? exported.end : statement.getStart(), statement.end).trimStart();
  return { name: name.text, text: `${comments}${code}\n`, uses: [...usesIn(statement)] };
}

/** Linking removes the imports, so each must keep its name. */
function importedPath(statement, file) {
  const names = statement.importClause?.namedBindings ?? statement.exportClause;
  const renames = statement.importClause?.name || (names && (names.elements?.some((it) => it.propertyName) ?? true));
  const path = statement.moduleSpecifier?.text;
  if (renames || !path?.startsWith("."))
    throw new Error(`${file.fileName}: the runtime cannot be linked with \`${statement.getText()}\``);
  return resolve(dirname(file.fileName), path.replace(/\.js$/, ".ts"));
}

export function declarationsFrom(entry) {
  const declarations = [];
  const files = new Set();
  // A file that is imported only for its types has no say in the order of the others.
  const pending = [entry];
  const visit = (path) => {
    if (files.has(path)) return;
    files.add(path);
    const text = readFileSync(path, "utf8").replaceAll("\r\n", "\n");
    const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
    for (const statement of file.statements) {
      if (!ts.isImportDeclaration(statement) && !ts.isExportDeclaration(statement))
        declarations.push(declarationOf(statement, file));
      else if (ts.isTypeOnlyImportOrExportDeclaration(statement.importClause ?? statement))
        pending.push(importedPath(statement, file));
      else visit(importedPath(statement, file));
    }
  };
  for (const path of pending) visit(path);
  return declarations;
}

const moduleText = (path) => `export default ${JSON.stringify(declarationsFrom(path))};`;

export const declarationsForEsbuild = {
  name: "declarations",
  setup(bundler) {
    bundler.onResolve({ filter: /\?declarations$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.slice(0, -SUFFIX.length)),
      suffix: SUFFIX,
    }));
    bundler.onLoad({ filter: /\.ts$/ }, ({ path, suffix }) =>
      suffix === SUFFIX ? { contents: moduleText(path), loader: "js" } : undefined,
    );
  },
};

export const declarationsForVite = {
  name: "declarations",
  enforce: "pre",
  load: (id) => (id.endsWith(SUFFIX) ? moduleText(id.slice(0, -SUFFIX.length)) : undefined),
};
