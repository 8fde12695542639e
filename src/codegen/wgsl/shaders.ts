/** Prints a WGSL module: each kernel's uniform block, bindings and entry points, and the library functions that they call. */
import { constantCount, type ArrayNode } from "../../ir/nodes.js";
import { showSize } from "../../ir/print.js";
import type { Routine } from "../../ir/routine.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import type { Procedure, Verified } from "../../schedule/form.js";
import { routineFirstPass } from "../../schedule/gpu/first-pass.js";
import type { Binding, GpuSchedule, Shader } from "../../schedule/gpu/form.js";
import { identifiersIn } from "../shared/link.js";
import { identifier, Namer, placesComment } from "../shared/names.js";
import { printRoutines, ROUTINE_NAMES } from "../shared/routines.js";
import type { ScalarSyntax } from "../shared/syntax.js";
import { WGSL } from "./backend.js";
import { printEntryPoint, THREAD_NAMES } from "./entry-point.js";
import { firstPassSyntax } from "./first-pass.js";
import { isOverride, wgslLibrary } from "./library.js";
import { isPacked, storedType, TYPES, wgslSyntax } from "./syntax.js";

/** Binding 0 is the uniform block. */
export const STATUS_BINDING = 1;

export const FIRST_ARRAY_BINDING = 2;

export interface ShaderModule {
  readonly text: string;
  readonly overrides: readonly string[];
  readonly entryPoints: ReadonlyMap<Shader, string>;
}

const PARTS: Readonly<Record<Shader["part"], string>> = {
  cells: "all",
  interior: "the interior",
  vectors: "the tiles",
  rim: "the rim",
  runs: "the runs",
  blocks: "the blocks",
  medium_blocks: "the medium blocks",
  large_blocks: "the large blocks",
};

function describeShader({ spans, domain }: Procedure<Shader>, { part, cells }: Shader): string {
  const places = placesComment(spans);
  const over = domain.length > 0 ? `${PARTS[part]} of ${domain.map((size) => showSize(size)).join(" × ")}` : "one cell";
  const tile = `, ${cells.join(" × ")} cells a thread${part === "vectors" ? ", in vectors" : ""}`;
  return `// ${places && `${places}: `}${over}${cells.some((n) => n > 1) ? tile : ""}.`;
}

/** The module-level variables of one kernel. Shaders that bind alike share a declaration. */
class Variables {
  readonly lines: string[] = [];
  private readonly namer: Namer;
  private readonly declared = new Map<string, string>();

  constructor(namer: Namer) {
    this.namer = namer;
  }

  namesFor(shader: Shader): Map<ArrayNode, string> {
    const names = new Map<ArrayNode, string>();
    for (const { array, vectors } of shader.blocks) {
      const name = this.namer.fresh(array.name ?? "block");
      const length = constantCount(array.shape) as number;
      const element = storedType(array.type);
      names.set(array, name);
      if (vectors) names.set(vectors, name);
      this.lines.push(
        `var<workgroup> ${name}: array<${vectors ? `vec4<${element}>, ${length / 4}` : `${element}, ${length}`}>;`,
      );
    }
    shader.bindings.forEach((binding, k) => {
      const name = this.storage(binding, FIRST_ARRAY_BINDING + k);
      names.set(binding.array, name);
      if (binding.vectors) names.set(binding.vectors, name);
    });
    return names;
  }

  private storage({ array, isWritten, vectors }: Binding, number: number): string {
    const element = isPacked(array) ? "u32" : storedType(array.type);
    const type = vectors ? `vec4<${element}>` : element;
    const access = isWritten ? "read_write" : "read";
    const key = `${array.name} ${type} ${number} ${access}`;
    if (!this.declared.has(key)) {
      const name = this.namer.fresh(`${array.name ?? "temporary"}${vectors ? "_vectors" : ""}`);
      this.declared.set(key, name);
      this.lines.push(`@group(0) @binding(${number}) var<storage, ${access}> ${name}: array<${type}>;`);
    }
    return this.declared.get(key) as string;
  }
}

/** The declarations of a uniform block, and the expression for each of its scalars. */
function uniformBlock(
  { uniforms }: GpuSchedule,
  variable: string,
  struct: string,
): { lines: string[]; values: string[] } {
  const namer = new Namer(["zero", "first_group"]);
  const lines = [`struct ${struct} {`, "  zero: u32,", "  first_group: u32,"];
  const values = uniforms.map(({ type, name = "value" }) => {
    const fields = (type === "Float64" ? [`${name}_low`, `${name}_high`] : [name]).map((field) => namer.fresh(field));
    lines.push(...fields.map((field) => `  ${field}: ${type === "Float64" ? "u32" : storedType(type)},`));
    const words = fields.map((field) => `${variable}.${field}`).join(", ");
    return type === "Bool" ? `${words} != 0u` : type === "Float64" ? `vec2u(${words})` : words;
  });
  return { lines: [...lines, "}", `@group(0) @binding(0) var<uniform> ${variable}: ${struct};`], values };
}

/** Every module-level name is chosen before any entry point is printed, so that no local variable hides one. */
function printKernel(
  form: GpuSchedule,
  arithmetic: Arithmetic,
  namer: Namer,
  entryPoints: Map<Shader, string>,
): string {
  const plain = identifier(form.kernel.name).replace(/\W/g, "");
  const prefix = /^[a-z]/i.test(plain) ? plain : "kernel";
  const block = namer.fresh(`${prefix}_uniforms`);
  const { lines, values: uniforms } = uniformBlock(form, block, namer.fresh(`${prefix}_Uniforms`));
  const variables = new Variables(namer);
  const named = form.procedures.flatMap((procedure) =>
    procedure.parts.map((shader) => {
      const name = namer.fresh(`${prefix}_${procedure.number}_${shader.part}`);
      entryPoints.set(shader, name);
      const cellsName = shader.firstPass && namer.fresh(`${name}_pass`);
      return { procedure, shader, name, cellsName, arrays: variables.namesFor(shader) };
    }),
  );
  const bodies = named.map(({ procedure, shader, ...names }) => {
    const code = printEntryPoint(form.graph, shader, { ...names, arithmetic, namer, block, uniforms });
    return `${describeShader(procedure, shader)}\n${code}`;
  });
  return [[...lines, ...variables.lines].join("\n"), ...bodies].join("\n\n");
}

export function printShaderModule(forms: readonly Verified<GpuSchedule>[], arithmetic: Arithmetic): ShaderModule {
  const library = wgslLibrary(arithmetic);
  const namer = new Namer([...library.names, ...ROUTINE_NAMES, ...THREAD_NAMES]);
  const entryPoints = new Map<Shader, string>();
  const kernels = forms.map((form) => printKernel(form, arithmetic, namer, entryPoints)).join("\n\n");
  const used = identifiersIn(kernels);
  const plain = wgslSyntax(arithmetic);
  const hasFirstPass = forms.some(({ backend }) => backend.hasFirstPass);
  const syntaxFor = (routine: Routine): ScalarSyntax =>
    hasFirstPass ? firstPassSyntax(plain, routineFirstPass(routine)) : plain;
  const routines = printRoutines(used, syntaxFor, WGSL, namer, ({ name, result }, parameters) => {
    return `fn ${name}(${parameters.map((parameter) => `${parameter}: ${TYPES[result]}`).join(", ")}) -> ${TYPES[result]}`;
  });
  const overrides = library
    .neededBy(used)
    .map(({ name }) => name)
    .filter((name) => isOverride(name, arithmetic));
  return { text: [kernels, ...routines, library.textFor(used)].join("\n\n"), overrides, entryPoints };
}
