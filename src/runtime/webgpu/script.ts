/** A whole call worked out ahead, as a list of commands that any encoder can take. */
import { ArgumentError } from "../host/arguments.js";
import type { DispatchStep } from "../host/manifest.js";
import type { Region } from "./device.js";
import type { Running } from "../host/steps.js";
import { MOST_WORKGROUPS, type Command, type Commands } from "./commands.js";
import type { UniformBlocks } from "./uniforms.js";

export const MOST_COMMANDS = 65536;

export class Script implements Commands {
  readonly commands: Command[] = [];
  readonly blocks: UniformBlocks;
  /** The buffers for its temporaries. */
  readonly scratch = new Set<Region>();
  /** Whether any of its shaders can report a failure. */
  mayFail = false;
  private readonly status: Region;
  private readonly borrow: (label: string, bytes: number, taken: ReadonlySet<Region>) => Region;

  constructor(blocks: UniformBlocks, status: Region, borrow: Script["borrow"]) {
    this.blocks = blocks;
    this.status = status;
    this.borrow = borrow;
  }

  isFull(): boolean {
    return false;
  }

  capacity(): number {
    return MOST_WORKGROUPS;
  }

  statusBuffer(): Region {
    this.mayFail = true;
    return this.status;
  }

  newBuffer(label: string, bytes: number): Region {
    const buffer = this.borrow(label, bytes, this.scratch);
    this.scratch.add(buffer);
    return buffer;
  }

  dispatch(step: DispatchStep, buffers: readonly Region[], first: number, workgroups: number): void {
    this.add({ step, buffers, offset: this.blocks.offsetFor(first), workgroups });
  }

  copy(from: Region, to: Region, bytes: number): void {
    this.add({ buffers: [from, to], offset: 0, bytes });
  }

  /** Leaves what ends up in `from` in `to`. Where `to` can stand in for a temporary all along, nothing is copied. */
  deliver(from: Region, to: Region, bytes: number): void {
    const standsIn =
      this.scratch.has(from) && from.size <= to.size && !this.commands.some(({ buffers }) => buffers.includes(to));
    if (!standsIn) return this.copy(from, to, bytes);
    for (const command of this.commands) command.buffers = command.buffers.map((it) => (it === from ? to : it));
  }

  flush(): Running<unknown> {
    return this.synchronise();
  }

  /** Only a loop of very many iterations asks for this, since a kernel that reads back is never recorded. */
  synchronise(): Running<ArrayBuffer> {
    throw new ArgumentError(
      `a recording holds at most ${MOST_COMMANDS} dispatches or iterations; record fewer steps, or call the kernel`,
    );
  }

  private add(command: Command): void {
    if (this.commands.push(command) > MOST_COMMANDS) this.synchronise();
  }
}
