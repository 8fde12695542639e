/** The visitor's edits to each example, which outlast a change of example and a reload. */
import type { Example } from "./examples.js";

const drafts = new Map<string, string>();

const keyOf = ({ name }: Example): string => `stencilc:${name}`;

/** A browser may refuse its storage, or have it full. The edits then last as long as the page. */
function stored<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function draftOf(example: Example): string {
  return drafts.get(example.name) ?? stored((storage) => storage.getItem(keyOf(example))) ?? example.text;
}

export function keepDraft(example: Example, text: string): void {
  drafts.set(example.name, text);
  stored((it) => (text === example.text ? it.removeItem(keyOf(example)) : it.setItem(keyOf(example), text)));
}
