/**
 * The visitor's edits, in the browser's storage. A tab changes a draft in place only if no other tab holds it or has
 * changed it. Otherwise it writes a new one, so no tab erases another's work.
 */
import type { Settings } from "./call.js";
import { EXAMPLES } from "./examples.js";
import { expectWork, isSettings, type Work } from "./work.js";

export interface Edited {
  readonly work: Work;
  /** The name of the example that it started from, or the work that a link or a file gave. */
  readonly origin: string | Work;
  /** The default of each scalar when the source last compiled. Without it, they are those of the origin. */
  readonly defaults?: Settings;
}

export interface Draft extends Edited {
  readonly id: string;
  /** When it was last written, in milliseconds. It grows with each write. */
  readonly saved: number;
}

const DRAFT_VERSION = 1;

/** In localStorage, before a draft's id: the draft, and the page that holds it. */
const DRAFT = "stencilc/draft/";
const HOLDER = "stencilc/holder/";

/** In sessionStorage, before an example's name or else a draft's id: the id of this tab's draft, or "" for none. */
const CHOICE = "stencilc/choice/";

const newId = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

const PAGE = newId();

/** A browser may refuse its storage, or have it full. What it does not take lasts as long as the page. */
class Store {
  private readonly storage: () => Storage;
  private readonly refused = new Map<string, string>();

  constructor(storage: () => Storage) {
    this.storage = storage;
  }

  get(key: string): string | undefined {
    return this.refused.get(key) ?? this.use((it) => it.getItem(key)) ?? undefined;
  }

  set(key: string, text: string): void {
    if (this.use((it) => (it.setItem(key, text), true))) this.refused.delete(key);
    else this.refused.set(key, text);
  }

  remove(key: string): void {
    this.refused.delete(key);
    this.use((it) => it.removeItem(key));
  }

  hasRefused(key: string): boolean {
    return this.refused.has(key);
  }

  /** The rest of each key that starts with `prefix`. */
  after(prefix: string): string[] {
    const keys = new Set([...this.refused.keys(), ...(this.use(Object.keys) ?? [])]);
    return [...keys].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  private use<T>(action: (storage: Storage) => T): T | undefined {
    try {
      return action(this.storage());
    } catch {
      return undefined;
    }
  }
}

const local = new Store(() => localStorage);
const tab = new Store(() => sessionStorage);

/** A draft that is damaged, or from a later version, is left where it is. */
export function draftWithId(id: string): Draft | undefined {
  try {
    const { version, work, origin, defaults, saved } = JSON.parse(local.get(DRAFT + id) ?? "") as Record<
      string,
      unknown
    >;
    if (version !== DRAFT_VERSION || typeof saved !== "number") return undefined;
    return {
      id,
      saved,
      work: expectWork(work),
      origin: typeof origin === "string" ? origin : expectWork(origin),
      defaults: isSettings(defaults) ? defaults : undefined,
    };
  } catch {
    return undefined;
  }
}

/** The newest comes first. */
export function allDrafts(): Draft[] {
  const drafts = local.after(DRAFT).flatMap((id) => draftWithId(id) ?? []);
  return drafts.sort((a, b) => b.saved - a.saved);
}

/** The one that this tab last had, or else the newest. */
export function draftOfExample(name: string, drafts: readonly Draft[] = allDrafts()): Draft | undefined {
  const chosen = tab.get(CHOICE + name);
  if (chosen === "") return undefined;
  return drafts.find(({ id }) => id === chosen) ?? drafts.find(({ origin }) => origin === name);
}

function hold(id: string): void {
  if (local.get(DRAFT + id) && !local.get(HOLDER + id)) local.set(HOLDER + id, PAGE);
}

/** Makes it this tab's draft, also after a reload. */
export function chooseDraft({ id, origin }: Draft): void {
  tab.set(CHOICE + (typeof origin === "string" ? origin : id), id);
  hold(id);
}

function mayChange({ id, saved }: Draft): boolean {
  return (local.get(HOLDER + id) ?? PAGE) === PAGE && draftWithId(id)?.saved === saved;
}

function write({ id, work, origin, defaults, saved }: Draft): void {
  local.set(DRAFT + id, JSON.stringify({ version: DRAFT_VERSION, work, origin, defaults, saved }));
}

export function saveDraft(edited: Edited, last?: Draft): Draft {
  const id = last && mayChange(last) ? last.id : newId();
  const draft = { ...edited, id, saved: Math.max(Date.now(), (last?.saved ?? 0) + 1) };
  write(draft);
  chooseDraft(draft);
  return draft;
}

/** Whether it will outlast the page. */
export function isStored({ id }: Draft): boolean {
  return !local.hasRefused(DRAFT + id);
}

/** Takes it from this tab, and deletes it unless it is another tab's too. */
export function dropDraft(draft: Draft): void {
  if (typeof draft.origin === "string") tab.set(CHOICE + draft.origin, "");
  if (mayChange(draft)) for (const prefix of [DRAFT, HOLDER]) local.remove(prefix + draft.id);
}

/** The first release kept only the source of each example, under `stencilc:NAME`. */
function convertBareSources(): void {
  for (const { work, formerParameters } of EXAMPLES) {
    const key = `stencilc:${work.name}`;
    const source = local.get(key);
    if (source === undefined) continue;
    const parameters = { ...work.parameters, ...formerParameters };
    const draft = { id: newId(), saved: Date.now(), origin: work.name, work: { ...work, source, parameters } };
    write(draft);
    if (isStored(draft)) local.remove(key);
  }
}

/** A page holds its drafts from when it is shown until it is closed, reloaded or left. */
export function startDrafts(): void {
  convertBareSources();
  addEventListener("pageshow", () => tab.after(CHOICE).forEach((name) => hold(tab.get(CHOICE + name) ?? "")));
  addEventListener("pagehide", () => {
    for (const id of local.after(HOLDER)) if (local.get(HOLDER + id) === PAGE) local.remove(HOLDER + id);
  });
}
