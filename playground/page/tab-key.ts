/** Tab completes or indents while the visitor is editing. On the way through the page, and after Escape, it moves on. */
import { indentLess, indentMore } from "@codemirror/commands";
import { Prec, type Extension } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { completeNow } from "./completion.js";

export function tabKey(): Extension {
  let isEditing = false;
  const observers = EditorView.domEventObservers({
    keydown({ key }) {
      if (key !== "Tab" && key !== "Shift") isEditing = key !== "Escape";
    },
    mousedown: () => void (isEditing = true),
    input: () => void (isEditing = true),
    // The window also loses the focus when the visitor turns to another, and comes back to go on editing.
    blur: () => void (isEditing &&= !document.hasFocus()),
  });
  const run = (view: EditorView): boolean => isEditing && (completeNow(view) || indentMore(view));
  const shift = (view: EditorView): boolean => isEditing && indentLess(view);
  return [Prec.highest(observers), keymap.of([{ key: "Tab", run, shift }])];
}
