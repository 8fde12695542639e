/** The hash table in which a graph finds the nodes that it has already made. */
import type { Node } from "./nodes.js";

function hashOf(children: readonly Node[]): number {
  let hash = 0;
  for (let k = 0; k < children.length; k++) hash = Math.imul(hash ^ (hash >>> 15) ^ children[k].id, 0x2c1b3c6d) + k;
  return (hash ^ (hash >>> 16)) & 0x3fffffff;
}

interface Entry<Value> {
  readonly hash: number;
  readonly tag: string;
  readonly children: readonly Node[];
  readonly value: Value;
  /** The next entry in the same bucket. */
  next: Entry<Value> | undefined;
}

/** Maps a tag and a list of children to a value. The tag holds whatever else tells two keys apart. */
export class NodeTable<Value = Node> {
  /** Its length is a power of two. A `Map` from hashes would hash each of them again. */
  private buckets = new Array<Entry<Value> | undefined>(64).fill(undefined);
  private size = 0;

  find(tag: string, children: readonly Node[]): Value | undefined {
    const hash = hashOf(children);
    for (let entry = this.buckets[hash & (this.buckets.length - 1)]; entry; entry = entry.next) {
      if (entry.hash !== hash || entry.tag !== tag || entry.children.length !== children.length) continue;
      let k = 0;
      while (k < children.length && entry.children[k] === children[k]) k++;
      if (k === children.length) return entry.value;
    }
    return undefined;
  }

  /** The key must be new. */
  add(tag: string, children: readonly Node[], value: Value): void {
    if (++this.size > this.buckets.length) this.grow();
    this.insert({ hash: hashOf(children), tag, children, value, next: undefined });
  }

  private insert(entry: Entry<Value>): void {
    const bucket = entry.hash & (this.buckets.length - 1);
    entry.next = this.buckets[bucket];
    this.buckets[bucket] = entry;
  }

  private grow(): void {
    const old = this.buckets;
    this.buckets = new Array<Entry<Value> | undefined>(4 * old.length).fill(undefined);
    for (let entry of old) {
      while (entry) {
        const { next } = entry;
        this.insert(entry);
        entry = next;
      }
    }
  }
}
