/** The text of a generated Python module. It builds the C file beside it, and calls that through ctypes. */
import { outerNames, type KernelInterface, type Member } from "../c/interface.js";
import { identifier } from "../shared/names.js";
import runtime from "./runtime.py?raw";
import { buildConstants, describe, docstring, optionNames, quoted } from "./shared.js";

const wordsOf = (text: string): string[] => text.trim().split(/\s+/);

const KEYWORDS = wordsOf(`
  False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`);

/** The names without an underscore that the runtime uses, and that a kernel must therefore not hide. */
export const PYTHON_GLOBALS = wordsOf(`
  BaseException BuildError Exception FileNotFoundError KernelError MemoryError OSError TypeError ValueError abs all any dict enumerate
  float id int isinstance len list repr str tuple type zip`);

const IMPORTS = [
  ...wordsOf("builtins collections ctypes functools hashlib os struct subprocess tempfile threading warnings").map(
    (name) => `import ${name} as _${name}`,
  ),
  "from pathlib import Path as _Path",
  "",
  "import numpy as _np",
];

/** Python folds a name by NFKC, so `δˣ` is `δx`. Names that it does not change are served first. */
function pythonNames(names: readonly string[], reserved: readonly string[] = KEYWORDS): string[] {
  const spelled = names.map((name) => {
    const folded = name.normalize("NFKC");
    return /^\p{XID_Start}\p{XID_Continue}*$/u.test(folded) ? folded : identifier(name).normalize("NFKC");
  });
  const keeps = (k: number): boolean => spelled[k] === names[k] && !reserved.includes(names[k]);
  const taken = new Set([...reserved, ...names.filter((_, k) => keeps(k))]);
  return spelled.map((name, k) => {
    while (!keeps(k) && taken.has(name)) name += "_";
    taken.add(name);
    return name;
  });
}

function membersText(members: readonly Member[]): string {
  const entry = ({ name, type, sizes, hasField }: Member): string =>
    `(${quoted(name)}, "${type}", ${sizes.length}, ${hasField ? "True" : "False"})`;
  return `[${members.map(entry).join(", ")}]`;
}

function headOf({ inputs }: KernelInterface, name: string, parameters: readonly string[], isRenamed: boolean): string {
  const hasDefault = (outer: string): boolean =>
    inputs.every(({ name, hasField }) => hasField || name.split(".")[0] !== outer);
  const isOptional = (k: number): boolean =>
    isRenamed ||
    outerNames(inputs)
      .slice(0, k + 1)
      .some(hasDefault);
  const words = [
    ...parameters.map((parameter, k) => (isOptional(k) ? `${parameter}=None` : parameter)),
    "*",
    ...optionNames(parameters).map((option) => `${option}=None`),
    ...(isRenamed ? ["**_by_source_name"] : []),
  ];
  return `def ${name}(${words.join(", ")}):`;
}

function kernelText(kernel: KernelInterface, name: string, position: number): [definition: string, setup: string] {
  const { inputs, outputs, names } = kernel;
  const [parameters, fields] = [inputs, outputs].map((members) => pythonNames(outerNames(members)));
  const pathOf = (member: Member): string[] => {
    const [outer, ...inner] = member.name.split(".");
    const [members, written] = inputs.includes(member) ? [inputs, parameters] : [outputs, fields];
    return [
      written[outerNames(members).indexOf(outer)],
      ...inner.map((it) => (/^\d/.test(it) ? it : pythonNames([it])[0])),
    ];
  };
  const nameOf = (member: Member): string => pathOf(member).join(".");
  const isRenamed = outerNames(inputs).some((outer, k) => outer !== parameters[k]);
  const [object, results] = [`_KERNEL_${position + 1}`, `_Results${position + 1}`];
  const values = `[${parameters.join(", ")}]`;
  const given = isRenamed ? `${object}.merged(${values}, _by_source_name)` : values;
  const definition = [
    headOf(kernel, name, parameters, isRenamed),
    docstring(describe(kernel, nameOf), quoted, "    "),
    `    return ${object}(${[given, ...optionNames(parameters)].join(", ")})`,
  ];
  const parts = [quoted(name), `["${names.shapes}", "${names.run}"]`, membersText(inputs), membersText(outputs)];
  const watching = kernel.isWatched ? `\n${object}.is_watched = True` : "";
  if ([...inputs, ...outputs].some((member) => member.name.includes("."))) {
    const paths = [inputs, outputs].map((members) => `[${members.map((member) => quoted(nameOf(member))).join(", ")}]`);
    return [definition.join("\n"), `${object} = _RecordKernel(${[...parts, ...paths].join(", ")})${watching}`];
  }
  const setup = [
    ...(outputs.length > 1
      ? [`${results} = _collections.namedtuple("${results}", [${fields.map(quoted).join(", ")}])`]
      : []),
    `${object} = _Kernel(${[...parts, ...(outputs.length > 1 ? [results] : [])].join(", ")})${watching}`,
  ];
  return [definition.join("\n"), setup.join("\n")];
}

const HOW_TO_CALL = `Arguments go by position or by name. A[i, j] in the source is a[i-1, j-1] here, and an array in Fortran order and of the
right dtype is not copied. \`out\` takes arrays to write into, \`threads\` a number of threads, and \`progress\` a function of
(step, steps). \`on_print\` takes what the kernel prints, in place of sys.stdout, and \`on_save\` a dict of the values of
each @save. The first call builds the C file beside this one, with $CC or cc.`;

export function pythonModule(sourceName: string, stem: string, kernels: readonly KernelInterface[]): string {
  const names = pythonNames(
    kernels.map(({ name }) => name),
    [...KEYWORDS, ...PYTHON_GLOBALS],
  );
  const texts = kernels.map((kernel, k) => kernelText(kernel, names[k], k));
  const constants = [["C_FILE", quoted(`${stem}.c`)], ...buildConstants(kernels, quoted)];
  const parts = [
    docstring(`Generated by stencilc from ${sourceName}. Do not edit.\n\n${HOW_TO_CALL}`, quoted, ""),
    IMPORTS.join("\n"),
    ...texts.map(([definition]) => definition),
    constants.map(([name, value]) => `_${name} = ${value}`).join("\n"),
    runtime.replaceAll("\r\n", "\n").trimEnd(),
    texts.map(([, setup]) => setup).join("\n"),
  ];
  return `${parts.join("\n\n\n")}\n`;
}

/** The name by which `import` can take the module, as `gray_scott` for `gray-scott`. */
export function importableName(stem: string): string {
  return pythonNames([stem.replace(/[^\p{XID_Continue}]+/gu, "_")])[0];
}
