/** Lays out generated TypeScript for people to read. */

/** Prettier takes seconds over code that is longer than this. Such code is only indented. */
const LONGEST_FORMATTED = 60_000;

/** Indents by the braces that end and start lines. Our printers put no line break inside a string. */
export function indentedByBraces(code: string): string {
  let depth = 0;
  const lines = code.split("\n").map((line) => {
    const text = line.trimStart();
    if (text === "" || text.startsWith("*")) return text && `${"  ".repeat(depth)} ${text}`;
    if (text.startsWith("}")) depth = Math.max(0, depth - 1);
    const indent = "  ".repeat(depth);
    if (text.endsWith("{") && !text.includes("// ")) depth++;
    return indent + text;
  });
  return `${lines.join("\n")}\n`;
}

export async function formatted(code: string): Promise<string> {
  if (code.length > LONGEST_FORMATTED) return indentedByBraces(code);
  const [{ format }, babel, estree] = await Promise.all([
    import("prettier/standalone"),
    import("prettier/plugins/babel"),
    import("prettier/plugins/estree"),
  ]);
  return format(code, { parser: "babel-ts", plugins: [babel, estree], printWidth: 120 });
}
