/** Shows the type and shape of what the pointer rests on, as the language server does in other editors. */
import type { Extension, Text } from "@codemirror/state";
import { hoverTooltip } from "@codemirror/view";
import type { Hover } from "../../src/tools/editor/hover.js";
import type { Position, Range } from "../../src/tools/editor/positions.js";
import { element, prose } from "./dom.js";

export type HoverSource = (text: string, position: Position) => Promise<Hover | undefined>;

export function offsetsOf(doc: Text, { start, end }: Range): { from: number; to: number } {
  const offset = ({ line, character }: Position): number => doc.line(line + 1).from + character;
  return { from: offset(start), to: offset(end) };
}

export function hovers(ask: HoverSource): Extension {
  return hoverTooltip(
    async ({ state: { doc } }, at, side) => {
      const { number, from } = doc.lineAt(at);
      const found = await ask(doc.toString(), {
        line: number - 1,
        character: Math.max(0, at - from - Number(side < 0)),
      });
      if (!found) return null;
      const { from: pos, to: end } = offsetsOf(doc, found.range);
      const code = element("pre", {}, found.code.join("\n"));
      const notes = found.notes.map((note) => element("p", {}, ...prose(note)));
      return { pos, end, create: () => ({ dom: element("div", { className: "hover" }, code, ...notes) }) };
    },
    { hideOnChange: true },
  );
}
