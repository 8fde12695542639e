/** The hash table in which a graph finds the nodes that it has already made. */
import type { Node } from "./nodes.js";

function hashOf(children: readonly Node[]): number {
  let hash = 0;
  for (let k = 0; k < children.length; k++) hash = Math.imul(hash ^ (hash >>> 15) ^ children[k].id, 0x2c1b3c6d) + k;
  return (hash ^ (hash >>> 16)) & 0x3fffffff;
}

interface Entry<Value> {
  readonly tag: string;
  readonly children: readonly Node[];
  readonly value: Value;
  /** The next entry with the same hash. */
  readonly next: Entry<Value> | undefined;
}

/** Maps a tag and a list of children to a value. The tag holds whatever else tells two keys apart. */
export class NodeTable<Value = Node> {
  private readonly entries = new Map<number, Entry<Value>>();

  find(tag: string, children: readonly Node[]): Value | undefined {
    for (let entry = this.entries.get(hashOf(children)); entry; entry = entry.next) {
      if (entry.tag !== tag || entry.children.length !== children.length) continue;
      let k = 0;
      while (k < children.length && entry.children[k] === children[k]) k++;
      if (k === children.length) return entry.value;
    }
    return undefined;
  }

  add(tag: string, children: readonly Node[], value: Value): void {
    const hash = hashOf(children);
    this.entries.set(hash, { tag, children, value, next: this.entries.get(hash) });
  }
}
