/** Warns of undefined names in code that no kernel reaches. Where one does, lowering has made it an error. */
import { diagnostic, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { LIMITS } from "../../limits.js";
import { BUILTINS } from "../builtins/index.js";
import { preludeModule, type Module, type Program } from "../modules.js";
import { resolveNames, type Use } from "../names/resolve.js";
import { explainUnknown, topLevelNames } from "../names/unknown.js";

function isPreludeName(name: string): boolean {
  return name === "Float" || (!name.startsWith("_") && (BUILTINS.has(name) || preludeModule().definitions.has(name)));
}

function undefinedIn(module: Module): Use[] {
  const defined = new Set(["_", ...topLevelNames(module)]);
  const isKnown = ({ name: { name }, region, isQualified }: Use): boolean =>
    isPreludeName(name) || (!isQualified && (defined.has(name) || region.find(name) !== undefined));
  return resolveNames(module)
    .uses.filter((use) => !isKnown(use))
    .sort((a, b) => a.name.span.start - b.name.span.start);
}

export function undefinedNames({ modules }: Program): Diagnostic[] {
  const found = modules.flatMap((module) => undefinedIn(module).map((use) => ({ module, ...use })));
  return found.slice(0, LIMITS.errors).map(({ module, name, region }) => {
    const seen = { locals: region.names(), body: region.body, module, modules, builtins: BUILTINS };
    const { code, message, help } = explainUnknown(name.name, seen);
    return { ...diagnostic(code, message, name.span, help), severity: "warning" };
  });
}
