/** Elements. Text is only ever added as text nodes, so nothing that a visitor types becomes markup. */

type Tags = HTMLElementTagNameMap;

export function element<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Omit<Tags[Tag], "innerHTML" | "outerHTML" | "style">> = {},
  ...children: (Node | string)[]
): Tags[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An element of index.html. */
export function byId<Tag extends keyof Tags = "div">(id: string): Tags[Tag] {
  return document.getElementById(id) as Tags[Tag];
}

/** Makes a group of buttons a choice of one. Each has its `value`. */
export function choice(group: HTMLElement, onChoose: (value: string) => void): (value: string) => void {
  const buttons = [...group.querySelectorAll("button")];
  const mark = (value: string): void => buttons.forEach((it) => (it.ariaPressed = String(it.value === value)));
  for (const button of buttons) {
    button.addEventListener("click", () => {
      mark(button.value);
      onChoose(button.value);
    });
  }
  return mark;
}

/** Shows a sentence above the page, or without one takes it away. */
export function showNotice(text?: string): void {
  byId("notice").hidden = text === undefined;
  byId("notice-text").textContent = text ?? "";
}

/** Selects an element's text and copies it. Where the page may not use the clipboard, it says to copy by hand. */
export async function copyFrom(source: HTMLElement, button: HTMLElement): Promise<void> {
  const text = source.textContent;
  getSelection()?.selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(text);
    if (source.textContent === text) button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: copy it by hand";
  }
}

/** A message, with its `quoted` parts as code. */
export function prose(text: string): (Node | string)[] {
  return text.split("`").map((part, k) => (k % 2 === 1 ? element("code", {}, part) : part));
}
