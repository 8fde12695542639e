/** A kernel's uniform block, and the copies of it that dispatches bind. */
import type { HostValues } from "../host/host-values.js";
import type { KernelSpec } from "../host/manifest.js";
import { high_f64, low_f64 } from "../numerics/floats.js";
import { bits_f32 } from "../numerics/scalar.js";

/** Uniform blocks as they lie in their buffer. Dispatches in a row that have the same words share one. */
export class UniformBlocks {
  /** The bytes from one block to the next. */
  readonly stride: number;
  /** The bytes that the blocks take so far. */
  bytes = 0;
  private readonly kernel: KernelSpec;
  private readonly values: HostValues;
  /** The present block, and the scalars that its words were made from. */
  private readonly block: Uint32Array;
  private readonly scalars: number[] = [];
  /** The `version` of the values when the block was last brought up to date. */
  private version = -1;
  private words = new Uint32Array();

  constructor(kernel: KernelSpec, values: HostValues) {
    const length = 2 + kernel.uniforms.length + kernel.uniforms.filter(({ type }) => type === "Float64").length;
    this.stride = 256 * Math.ceil(length / 64);
    this.kernel = kernel;
    this.values = values;
    this.block = new Uint32Array(length);
  }

  /** The offset in bytes of a block with the present values, for a dispatch that starts at this workgroup. */
  offsetFor(firstWorkgroup: number): number {
    const { block, stride, bytes } = this;
    if (this.update() || block[1] !== firstWorkgroup || bytes === 0) {
      block[1] = firstWorkgroup;
      if (bytes === this.words.byteLength) {
        const earlier = this.words;
        this.words = new Uint32Array(bytes + stride / 4);
        this.words.set(earlier);
      }
      this.words.set(block, bytes / 4);
      this.bytes += stride;
    }
    return this.bytes - stride;
  }

  /** Moves the blocks to the start of a buffer. */
  writeTo(device: GPUDevice, buffer: GPUBuffer): void {
    if (this.bytes > 0) device.queue.writeBuffer(buffer, 0, this.words.buffer, 0, this.bytes);
    this.bytes = 0;
  }

  /** Rewrites the words whose values have changed, and tells whether any had. */
  private update(): boolean {
    const { block, scalars, values } = this;
    if (this.version === values.version) return false;
    this.version = values.version;
    let changed = false;
    let word = 2;
    this.kernel.uniforms.forEach(({ type, value }, k) => {
      const x = values.number(value);
      if (!Object.is(x, scalars[k])) {
        changed = true;
        scalars[k] = x;
        if (type === "Float64") block.set([low_f64(x), high_f64(x)], word);
        else block[word] = type === "Float32" ? bits_f32(x) : x;
      }
      word += type === "Float64" ? 2 : 1;
    });
    return changed;
  }
}
