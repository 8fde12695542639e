/** Which work is open. It keeps the address, the menu and the draft in step with it. */
import type { Settings } from "./call.js";
import { byId, element, showNotice } from "./dom.js";
import { allDrafts, chooseDraft, draftOfExample, draftWithId, dropDraft, isStored, saveDraft } from "./drafts.js";
import type { Draft } from "./drafts.js";
import { EXAMPLES } from "./examples.js";
import { workInFile } from "./file-format.js";
import { isLink, linkOf, workInLink } from "./link-format.js";
import { FormatError, isSameWork, type Work } from "./work.js";

const DRAFT_ADDRESS = "#draft.";

const NOT_STORED = "This browser's storage is full or turned off, so your edits end with this page. Share keeps them.";

function exampleNamed(name: string): Work | undefined {
  return EXAMPLES.find(({ work }) => work.name === name)?.work;
}

function labelOf({ work, origin, saved }: Draft): string {
  const time = new Date(saved).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return `${work.name}.stc${typeof origin === "string" ? "" : " (opened)"}, ${time}`;
}

export class Desk {
  /** What Revert goes back to. */
  origin: Work = EXAMPLES[0].work;
  work: Work = this.origin;
  /** The default of each scalar when the source last compiled. Without it, they are those of the origin. */
  defaults?: Settings;
  /** The example that `origin` is, if it is one. */
  private example?: string;
  private draft?: Draft;
  /** The address of `origin`. */
  private home = "";
  /** Counts what was asked for, so that a link that is slow to unpack does not replace a later choice. */
  private turn = 0;
  private readonly menu = byId<"select">("examples");
  private readonly others = element("optgroup", { label: "Your other programs" });
  private readonly onOpen: () => void;

  constructor(onOpen: () => void) {
    this.onOpen = onOpen;
    const examples = EXAMPLES.map(({ title, work }) => element("option", { value: work.name }, title));
    this.menu.append(element("optgroup", { label: "Examples" }, ...examples), this.others);
    this.menu.onchange = () => (location.hash = this.menu.value);
    addEventListener("hashchange", () => void this.openAddress());
    addEventListener("storage", () => this.showMenu());
  }

  /** After a bad address, what was open stays open. */
  async openAddress(): Promise<void> {
    const { hash } = location;
    await this.attempt("This link", async (isWanted) => {
      if (isLink(hash)) {
        const work = await workInLink(hash);
        if (isWanted()) this.open(work, hash);
      } else if (hash.startsWith(DRAFT_ADDRESS)) await this.openDraft(hash.slice(DRAFT_ADDRESS.length), isWanted);
      else this.openExample(hash.slice(1) || EXAMPLES[0].work.name);
    });
    if (!this.home && location.hash === hash) this.openExample(EXAMPLES[0].work.name);
  }

  async openFile(file: File): Promise<void> {
    await this.attempt(`The file ${file.name}`, async (isWanted) => {
      const work = await workInFile(file);
      const link = await linkOf(work);
      if (!isWanted()) return;
      history.pushState(null, "", link);
      this.open(work, link);
    });
  }

  /** Saves a draft, or deletes it if the work is as it came. */
  change(changes: Partial<Work>, defaults: Settings | undefined = this.defaults): void {
    const work = { ...this.work, ...changes };
    const isSame = isSameWork(work, this.work);
    if (isSame && JSON.stringify(defaults) === JSON.stringify(this.defaults)) return;
    this.work = work;
    this.defaults = defaults;
    if (isSame && !this.draft) return;
    const last = this.draft;
    const wasStored = !last || isStored(last);
    if (isSameWork(work, this.origin)) {
      if (last) dropDraft(last);
      this.draft = undefined;
    } else {
      this.draft = saveDraft({ work, defaults, origin: this.example ?? this.origin }, last);
      if (!isStored(this.draft) && wasStored) showNotice(NOT_STORED);
    }
    if (location.hash !== this.address) history.replaceState(null, "", this.address);
    if (this.draft?.id !== last?.id) this.showMenu();
  }

  revert(): void {
    this.change({ kernel: undefined, ...this.origin });
    this.defaults = undefined;
  }

  /**
   * An edited link has an address of its own, so that a reload keeps the edits and the link still gives what was
   * sent.
   */
  private get address(): string {
    return this.draft && !this.example ? DRAFT_ADDRESS + this.draft.id : this.home;
  }

  private async attempt(subject: string, action: (isWanted: () => boolean) => Promise<void>): Promise<void> {
    const turn = ++this.turn;
    showNotice();
    try {
      await action(() => turn === this.turn);
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      if (turn === this.turn) showNotice(`${subject} ${error.message} Your drafts are unchanged.`);
      this.showMenu();
    }
  }

  private openExample(name: string): void {
    const work = exampleNamed(name);
    if (!work) throw new FormatError("names no example that this playground has.");
    this.open(work, `#${name}`, name, draftOfExample(name));
  }

  private async openDraft(id: string, isWanted: () => boolean): Promise<void> {
    const draft = draftWithId(id);
    if (!draft)
      throw new FormatError("is to a draft that this browser does not have. Share makes one that works anywhere.");
    if (typeof draft.origin === "string") {
      chooseDraft(draft);
      this.openExample(draft.origin);
      return history.replaceState(null, "", this.address);
    }
    const link = await linkOf(draft.origin);
    if (isWanted()) this.open(draft.origin, link, undefined, draft);
  }

  private open(origin: Work, home: string, example?: string, draft?: Draft): void {
    this.origin = origin;
    this.home = home;
    this.example = example;
    this.draft = draft;
    this.work = draft?.work ?? origin;
    this.defaults = draft?.defaults;
    if (draft) chooseDraft(draft);
    this.showMenu();
    this.onOpen();
  }

  /** Lists the drafts that no example leads to in this tab, and what a link or a file gave. */
  private showMenu(): void {
    const drafts = allDrafts();
    const isListed = ({ id, origin }: Draft): boolean =>
      typeof origin !== "string" || draftOfExample(origin, drafts)?.id !== id;
    const entries = drafts.filter(isListed).map((draft) => [DRAFT_ADDRESS + draft.id, labelOf(draft)]);
    if (this.home && !this.example && !entries.some(([address]) => address === this.address))
      entries.unshift([this.address, `${this.work.name}.stc (opened)`]);
    const options = entries.map(([address, label]) => element("option", { value: address.slice(1) }, label));
    this.others.replaceChildren(...options);
    this.others.hidden = options.length === 0;
    this.menu.value = this.address.slice(1);
  }
}
