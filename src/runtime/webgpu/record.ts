/** Records calls into an application's own command encoder, with no wait and, once warm, no allocation. */
import { ArgumentError } from "../host/arguments.js";
import { bindArguments, bindTargets } from "./bind.js";
import type { Targets } from "./call.js";
import { DeviceError, download, expectAlive, regionOf, storageBuffer, USAGE, watched } from "./device.js";
import type { DeviceData, Region } from "./device.js";
import { HostValues } from "../host/host-values.js";
import type { ArrayId, StepSpec } from "../host/manifest.js";
import type { LoadedKernel } from "./pipelines.js";
import { UniformBlocks } from "./uniforms.js";
import { Script } from "./script.js";
import { encodeCommands } from "./commands.js";
import { DeviceSteps, expectStatus, STATUS_BYTES } from "./device-steps.js";

export interface RecordOptions<Outputs = Record<string, DeviceData>> {
  /** A device array for every output. */
  readonly into: Targets<Outputs>;
}

/** A call in an encoder. Use one of these methods after the encoder has been submitted, or dropped. */
export interface RecordedCall {
  /** Lets a later recording have its uniforms. It does not wait. */
  release(): void;
  /** Waits for the call, throws if it failed, and releases it. */
  status(): Promise<void>;
}

/** What one recording has to itself until it is released. */
interface Workspace {
  readonly status: GPUBuffer;
  uniforms?: GPUBuffer;
  /** What it last held, which serves again for the same arguments. */
  key?: readonly unknown[];
  script?: Script;
}

/** Up to `kept` workspaces are made so that calls which take turns each find their own. */
export const WORKSPACES = { kept: 3, most: 16384 } as const;

/** A status until the recording's first command clears it. */
export const NOT_RUN = Uint32Array.of(0xffffffff);

export function isRecordable(steps: readonly StepSpec[]): boolean {
  return steps.every((step) =>
    step.do === "loop"
      ? isRecordable(step.body)
      : step.do === "if"
        ? isRecordable([...step.yes, ...step.no])
        : step.do !== "fetch" && step.do !== "emit",
  );
}

export class Recorder {
  private readonly loaded: LoadedKernel;
  private readonly workspaces: Workspace[] = [];
  private readonly free: Workspace[] = [];
  /** Temporaries, with the number of scripts that use each. All recordings share them, since the queue runs one at a time. */
  private readonly scratch = new Map<Region, number>();

  constructor(loaded: LoadedKernel) {
    this.loaded = loaded;
  }

  /** If it throws, it has put nothing in the encoder. */
  record(encoder: GPUCommandEncoder, args: object, options?: RecordOptions): RecordedCall {
    const { device, kernel, operations } = this.loaded;
    expectAlive(device);
    const values = new HostValues(kernel, operations);
    const inputs = new Map<ArrayId, GPUBuffer>();
    const key: unknown[] = [];
    for (const [id, array] of bindArguments(device, kernel, args, values)) {
      if (!("buffer" in array))
        throw new ArgumentError(`a recording takes device arrays; \`upload\` \`${kernel.arrays[id].name}\` first`);
      inputs.set(id, array.buffer);
      key.push(array.buffer, ...array.shape);
    }
    const targets = bindTargets(device, kernel, options?.into ?? {}, values, new Set(inputs.values()));
    for (const { name, array } of kernel.outputs) {
      if (!targets.has(array)) throw new ArgumentError(`a recording needs an array in \`into.${name}\``);
      key.push(targets.get(array));
    }
    for (const parameter of kernel.parameters) if ("value" in parameter) key.push(values.get(parameter.value));

    const isSame = (it: Workspace): boolean => key.every((part, k) => it.key && Object.is(part, it.key[k]));
    const known = this.free.findIndex((it) => it.key && isSame(it));
    const at = known >= 0 ? known : this.freeWorkspace();
    if (known < 0) this.prepare(this.free[at], key, this.scriptFor(this.free[at], values, inputs, targets));
    this.encode(encoder, this.free[at]);
    return this.recordedCall(this.free.splice(at, 1)[0], values);
  }

  /** The position in `free` of a workspace to write over. */
  private freeWorkspace(): number {
    const { workspaces, free } = this;
    if (free.length > 0 && workspaces.length >= WORKSPACES.kept) return 0;
    if (workspaces.length >= WORKSPACES.most) {
      throw new ArgumentError(
        `${WORKSPACES.most} recordings are open; \`release()\` each after its encoder is submitted`,
      );
    }
    workspaces.push({ status: storageBuffer(this.loaded.device, "status", STATUS_BYTES) });
    return free.push(workspaces[workspaces.length - 1]) - 1;
  }

  private scriptFor(
    { status }: Workspace,
    values: HostValues,
    inputs: ReadonlyMap<ArrayId, GPUBuffer>,
    targets: ReadonlyMap<ArrayId, GPUBuffer>,
  ): Script {
    const { device, kernel } = this.loaded;
    const { scratch } = this;
    const script = new Script(
      new UniformBlocks(kernel, values),
      regionOf(status, STATUS_BYTES),
      (label, bytes, taken) => {
        for (const buffer of scratch.keys()) if (buffer.size === bytes && !taken.has(buffer)) return buffer;
        const buffer = regionOf(storageBuffer(device, label, bytes), bytes);
        scratch.set(buffer, 0);
        return buffer;
      },
    );
    const runner = new DeviceSteps(device, kernel, values, script);
    for (const [array, buffer] of inputs) runner.buffers[array] = runner.regionIn(buffer, array);
    runner.setTargets(targets);
    runner.run().next();
    for (const [array, target] of runner.targets) {
      if (runner.buffers[array] !== target) script.deliver(runner.buffers[array], target, runner.bytes(array));
    }
    return script;
  }

  private prepare(workspace: Workspace, key: readonly unknown[], script: Script): void {
    const { device, pipelines } = this.loaded;
    for (const [region, before] of this.scratch) {
      const users = before + Number(script.scratch.has(region)) - Number(workspace.script?.scratch.has(region) ?? 0);
      this.scratch.set(region, users);
      if (users === 0 && this.scratch.delete(region)) region.buffer.destroy();
    }
    const { blocks, commands } = script;
    if (!workspace.uniforms || workspace.uniforms.size < blocks.bytes) {
      workspace.uniforms?.destroy();
      const size = 4 * blocks.stride + 2 * blocks.bytes;
      workspace.uniforms = device.createBuffer({ label: "uniforms", size, usage: USAGE.uniform | USAGE.copyTarget });
    }
    blocks.writeTo(device, workspace.uniforms);
    const uniforms = regionOf(workspace.uniforms, blocks.stride);
    for (const command of commands)
      if (command.step) command.group = pipelines.group(command.step, uniforms, command.buffers);
    Object.assign(workspace, { key, script });
  }

  private encode(encoder: GPUCommandEncoder, { status, script }: Workspace): void {
    const { device, pipelines } = this.loaded;
    // These two cost as much as a small dispatch.
    if (script?.mayFail) {
      device.queue.writeBuffer(status, 0, NOT_RUN);
      encoder.clearBuffer(status);
    }
    encodeCommands(encoder, script?.commands ?? [], pipelines);
  }

  private recordedCall(workspace: Workspace, values: HostValues): RecordedCall {
    let isOpen = true;
    let outcome: Promise<void> | undefined;
    const release = (): void => {
      if (isOpen) this.free.push(workspace);
      isOpen = false;
    };
    const read = async (): Promise<void> => {
      if (!isOpen) throw new ArgumentError("this recording was released, so its status is gone");
      const { device } = this.loaded;
      if (!workspace.script?.mayFail) return watched(device, () => device.queue.onSubmittedWorkDone()).then(release);
      const { data } = await download(device, { buffer: workspace.status, type: "UInt32", shape: [STATUS_BYTES / 4] });
      if (data[0] === NOT_RUN[0]) {
        outcome = undefined;
        throw new DeviceError(
          "the recording has not run: its encoder was not submitted, or the GPU refused it, as for a destroyed buffer",
        );
      }
      release();
      expectStatus(values, data as Uint32Array);
    };
    return { release, status: () => (outcome ??= read()) };
  }
}
