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
