/**
 * Finds each name's scope from the syntax alone, by the rules that lowering follows. Unlike lowering it covers functions
 * that no kernel calls, so it serves editors and the warning for undefined names.
 */
import { CompileError } from "../../diagnostics/diagnostic.js";
import type { Span } from "../../diagnostics/source.js";
import { childrenOf, namesIn, walk } from "../../parser/ast.js";
import type { Expr, FunctionExpr, Iteration, Name, Parameter, Struct, TypeParameter } from "../../parser/ast.js";
import { PACKAGES } from "../../parser/foreign.js";
import { stringParts } from "../../parser/interpolation.js";
import { arrayAnnotation, namesUsed } from "../expressions/signature.js";
import { definitionsIn, definitionsSeenBy, visibleFrom, type Module } from "../modules.js";
import { assignedIn } from "./scope.js";

/** A local variable. */
export interface Binding {
  /** Where it is declared, or first assigned. */
  readonly name: Name;
  readonly role: "parameter" | "size" | "counter" | "variable";
  readonly annotation?: Expr;
  /** Its definitions, if it is a local function. */
  readonly methods: FunctionExpr[];
}

/** A stretch of source with variables of its own. */
export class Region {
  readonly span: Span;
  readonly parent?: Region;
  /** That of the function or comprehension that it is part of. */
  readonly body?: Expr;
  private readonly bindings = new Map<string, Binding>();

  constructor(span: Span, parent?: Region, body: Expr | undefined = parent?.body) {
    this.span = span;
    this.parent = parent;
    this.body = body;
  }

  find(name: string): Binding | undefined {
    return this.bindings.get(name) ?? this.parent?.find(name);
  }

  names(): string[] {
    return [...this.bindings.keys(), ...(this.parent?.names() ?? [])];
  }

  declare(name: Name, role: Binding["role"], annotation?: Expr): void {
    if (name.name !== "_") this.bindings.set(name.name, { name, role, annotation, methods: [] });
  }

  declareAssigned(body: Expr): void {
    for (const name of assignedIn(body, false)) if (!this.find(name.name)) this.declare(name, "variable");
  }
}

export interface Use {
  readonly name: Name;
  readonly region: Region;
  /** Set for the `max` of `Base.max`, which only the prelude can give. */
  readonly isQualified?: boolean;
}

export interface Resolution {
  /** Every name that stands for a value, including those that are declared or assigned. */
  readonly uses: readonly Use[];
  /** Each comes after the one around it. */
  readonly regions: readonly Region[];
  /** Every expression. */
  readonly expressions: readonly Expr[];
}

const ownExpressions = (module: Module): Expr[] => [...new Set(definitionsIn(module).map(({ expr }) => expr))];

function interpolated({ kind, span }: Expr): Expr[] {
  try {
    return kind === "string" ? stringParts(span).filter((part) => typeof part !== "string") : [];
  } catch (error) {
    if (error instanceof CompileError) return [];
    throw error;
  }
}

class Resolver implements Resolution {
  readonly uses: Use[] = [];
  readonly regions: Region[] = [];
  readonly expressions: Expr[] = [];
  private readonly module: Module;
  private readonly pending: (readonly [Expr, Region])[] = [];

  constructor(module: Module) {
    this.module = module;
    const kernels = new Set<Expr>(definitionsIn(module).flatMap((it) => (it.isKernel ? it.expr : [])));
    const top = this.region({ source: module.source, start: 0, end: module.source.text.length });
    for (const expr of ownExpressions(module)) {
      if (kernels.has(expr)) this.declareFieldSizes(this.function(expr as FunctionExpr, top));
      else this.visit(top, expr);
    }
    for (let next = this.pending.pop(); next; next = this.pending.pop()) this.step(...next);
  }

  private region(span: Span, parent?: Region, body?: Expr): Region {
    return this.regions[this.regions.push(new Region(span, parent, body)) - 1];
  }

  private visit(region: Region, ...exprs: readonly (Expr | undefined)[]): void {
    for (const expr of exprs) if (expr) this.pending.push([expr, region]);
  }

  private step(expr: Expr, region: Region): void {
    this.expressions.push(expr);
    switch (expr.kind) {
      case "name":
        return void this.uses.push({ name: expr, region });
      case "function":
        return void this.function(expr, region);
      case "struct":
        return this.struct(expr, region);
      case "recordType":
        return this.parameters(this.region(expr.span, region), expr.fields);
      case "const": {
        const inner = this.region(expr.value.span, region);
        inner.declareAssigned(expr.value);
        this.visit(region, expr.target);
        return this.visit(inner, expr.value);
      }
      case "for":
        return this.block(this.nested(expr.iterations, expr.span, region, "counter"), expr.body);
      case "let":
        return this.block(this.nested(expr.bindings, expr.span, region, "variable"), expr.body);
      case "while":
        this.visit(region, expr.condition);
        return this.block(region, expr.body);
      case "comprehension":
      case "generator": {
        const inner = this.region(expr.span, region, expr.body);
        for (const { pattern, source } of expr.iterations) {
          this.visit(region, source);
          this.pattern(inner, pattern, "counter");
        }
        inner.declareAssigned(expr.body);
        return this.visit(inner, expr.body, expr.filter);
      }
      case "call":
        this.visit(region, expr.callee, ...expr.args, ...expr.args.flatMap(interpolated));
        return this.visit(region, ...expr.keywords.map((it) => (it.kind === "assignment" ? it.value : it)));
      case "watch":
        return this.visit(region, ...childrenOf(expr), ...expr.args.flatMap(interpolated));
      case "assert":
        return this.visit(region, expr.condition, ...(expr.message ? interpolated(expr.message) : []));
      case "field": {
        const { target, field } = expr;
        const isPackage = target.kind === "name" && ["Base", ...PACKAGES].includes(target.name);
        if (isPackage && !region.find(target.name) && definitionsSeenBy(this.module, target.name).length === 0)
          return void this.uses.push({ name: field, region, isQualified: true });
        return this.visit(region, target);
      }
      default:
        for (const child of childrenOf(expr)) this.visit(region, child);
    }
  }

  private pattern(region: Region, pattern: Expr, role: Binding["role"], annotation?: Expr): void {
    for (const name of namesIn(pattern)) {
      region.declare(name, role, name === pattern ? annotation : undefined);
      this.visit(region, name);
    }
  }

  /** Each source sees the variables before it. Returns the innermost region. */
  private nested(levels: readonly Iteration[], span: Span, around: Region, role: Binding["role"]): Region {
    return levels.reduce((outer, { pattern, source }, k) => {
      const inner = this.region(span, outer);
      if (k > 0) outer.declareAssigned(source);
      if (source !== pattern) this.visit(outer, source);
      this.pattern(inner, pattern, role);
      return inner;
    }, around);
  }

  private block(around: Region, body: Expr): void {
    const inner = this.region(body.span, around);
    inner.declareAssigned(body);
    this.visit(inner, body);
  }

  private declareSizes(region: Region, parameter: Parameter): void {
    const isConstant = (name: string): boolean =>
      definitionsSeenBy(this.module, name).some(({ expr }) => expr.kind === "const");
    for (const name of arrayAnnotation(parameter)?.indices.flatMap(namesUsed) ?? [])
      if (!region.find(name.name) && !isConstant(name.name)) region.declare(name, "size");
  }

  /** A kernel sees the size names in the fields of the records that it takes. */
  private declareFieldSizes(region: Region): void {
    for (const root of visibleFrom(this.module).flatMap(ownExpressions))
      walk(root, (expr) => {
        if (expr.kind === "struct" || expr.kind === "recordType")
          for (const field of expr.fields ?? []) this.declareSizes(region, field);
        return true;
      });
  }

  private parameters(region: Region, all: readonly Parameter[], types: readonly TypeParameter[] = []): void {
    for (const { name, bound } of types) {
      this.pattern(region, name, "size");
      this.visit(region, bound);
    }
    for (const { pattern, type } of all) this.pattern(region, pattern, "parameter", type);
    for (const parameter of all) {
      const { type, fallback } = parameter;
      this.declareSizes(region, parameter);
      this.visit(region, type);
      if (fallback) this.block(region, fallback);
    }
  }

  private function(expr: FunctionExpr, around: Region): Region {
    const region = this.region(expr.span, around, expr.body);
    if (expr.name && !/[ .]/.test(expr.name.name)) {
      around.find(expr.name.name)?.methods.push(expr);
      this.visit(around, expr.name);
    }
    this.parameters(region, [...expr.parameters, ...expr.keywords], expr.typeParameters);
    region.declareAssigned(expr.body);
    this.visit(region, expr.returns, expr.body);
    return region;
  }

  private struct(expr: Struct, around: Region): void {
    const region = this.region(expr.span, around);
    this.visit(around, expr.name);
    this.parameters(region, expr.fields ?? [], expr.typeParameters);
    this.visit(region, expr.supertype);
  }
}

export function resolveNames(module: Module): Resolution {
  return new Resolver(module);
}
