/** The state on the device, and the kernels that change it. Nothing here waits or allocates after `start`. */
import { allocate, load, type DeviceArray, type Kernels, type RecordedCall } from "./reaction.stc";

export type State = Record<"U" | "V", DeviceArray<"Float32">>;

export type Stroke = Omit<Parameters<Kernels["paint"]>[0], keyof State>;

export type Rates = Omit<Parameters<Kernels["react"]>[0], keyof State>;

export class Simulation {
  /** A kernel never writes what it reads, so two states take turns. */
  state: State;
  private spare: State;
  private readonly device: GPUDevice;
  private readonly gpu: Kernels;
  private readonly size: number;
  private calls: RecordedCall[] = [];

  static async start(device: GPUDevice, size: number): Promise<Simulation> {
    return new Simulation(device, await load(device), size);
  }

  private constructor(device: GPUDevice, gpu: Kernels, size: number) {
    const field = (): DeviceArray<"Float32"> => allocate(device, "Float32", [size, size]);
    [this.device, this.gpu, this.size] = [device, gpu, size];
    [this.state, this.spare] = [
      { U: field(), V: field() },
      { U: field(), V: field() },
    ];
  }

  sow(encoder: GPUCommandEncoder, drops: number, seed: number): void {
    this.turn(this.gpu.sow.record(encoder, { n: this.size, drops, seed }, { into: this.spare }));
  }

  paint(encoder: GPUCommandEncoder, stroke: Stroke): void {
    this.turn(this.gpu.paint.record(encoder, { ...this.state, ...stroke }, { into: this.spare }));
  }

  react(encoder: GPUCommandEncoder, rates: Rates): void {
    this.turn(this.gpu.react.record(encoder, { ...this.state, ...rates }, { into: this.spare }));
  }

  /** Submits the encoder, and lets later frames have the uniforms of the calls in it. */
  submit(encoder: GPUCommandEncoder): void {
    this.device.queue.submit([encoder.finish()]);
    for (const call of this.calls.splice(0)) call.release();
  }

  /** The SHA-256 of U's bytes and then V's. It alone reads the state back. */
  async hash(): Promise<string> {
    const fields = await Promise.all([this.state.U.read(), this.state.V.read()]);
    const bytes = await new Blob(fields.map(({ data }) => data.slice())).arrayBuffer();
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
    return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  private turn(call: RecordedCall): void {
    this.calls.push(call);
    [this.state, this.spare] = [this.spare, this.state];
  }
}
