/** What the Python and Julia modules have in common. */
import { C_FLAG_CHOICES, C_FLAGS, HOW_TO_GET_A_COMPILER } from "../c/flags.js";
import { declarationOf, interfaceComment, type KernelInterface, type Member } from "../c/interface.js";

/** A string that both languages read alike, once Julia's `$` is escaped. */
export function quoted(text: string): string {
  const escaped = (character: string): string =>
    /["\\]/.test(character)
      ? `\\${character}`
      : character === "\n"
        ? "\\n"
        : `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return `"${text.replace(/["\\\p{C}\p{Zl}\p{Zp}]/gu, escaped)}"`;
}

/** The same over several lines, in triple quotes. */
export function docstring(text: string, quote: (text: string) => string, indent: string): string {
  const lines = text.split("\n").map((line) => line && indent + quote(line).slice(1, -1));
  return `${indent}"""\n${lines.join("\n")}\n${indent}"""`;
}

/** The source's own text about a kernel, and then its parameters and outputs. */
export function describe(
  { documentation, inputs, outputs }: KernelInterface,
  nameOf: (member: Member) => string,
): string {
  const line = (member: Member): string =>
    `    ${declarationOf({ ...member, name: nameOf(member) })}${member.hasField ? ", with a default" : ""}`;
  const parts = [
    documentation?.trim(),
    inputs.length > 0 && ["Takes:", ...inputs.map(line)].join("\n"),
    ["Returns:", ...outputs.map(line)].join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** The options of a call. One whose name a parameter has gets an underscore after it. */
export function optionNames(parameters: readonly string[]): string[] {
  const free = (name: string): string => (parameters.includes(name) ? free(`${name}_`) : name);
  return ["out", "threads", "progress", "on_print", "on_save"].map(free);
}

/** What a runtime needs to build the C file, as names and literals. */
export function buildConstants(kernels: readonly KernelInterface[], quote: (text: string) => string): string[][] {
  const list = (texts: readonly string[]): string => `[${texts.map(quote).join(", ")}]`;
  return [
    ["INTERFACES", list(kernels.map(interfaceComment))],
    ["FLAGS", list(C_FLAGS)],
    ["FLAG_CHOICES", `[${C_FLAG_CHOICES.map(list).join(", ")}]`],
    ["HOW_TO_GET_A_COMPILER", quote(HOW_TO_GET_A_COMPILER)],
  ];
}
