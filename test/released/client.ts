// An application of the released API. It must keep its types and its results against every later release's modules.
import { relax } from "./relax.cpu.js";
import { allocate, load, upload, wrap } from "./relax.gpu.js";

const shape = [12, 7];
const T = { data: Float32Array.from({ length: 84 }, (_, k) => ((k * k) % 17) / 8), shape };

const bits = (data: Float32Array): number[] => [...new Uint32Array(data.buffer, data.byteOffset, data.length)];

async function failureOf(call: () => unknown): Promise<object | undefined> {
  try {
    await call();
    return undefined;
  } catch (error) {
    const { name, message, place } = error as Error & { place?: string };
    return { name, message, place };
  }
}

export async function useEverything(device: GPUDevice): Promise<object> {
  const progress: { step: number; steps?: number }[] = [];
  const onCpu = relax({ T, steps: 2 }, { onProgress: (it) => progress.push(it) });

  const gpu = await load(device);
  const called = await gpu.relax({ T, steps: 2 });
  const moved: number = await called.moved.read();
  const hot: Uint8Array = (await called.hot.read()).data;

  const usage = 128 | 4 | 8;
  const into = {
    T: wrap(device, device.createBuffer({ size: 4 * 84, usage }), "Float32", shape),
    moved: allocate(device, "Float32", []),
    hot: allocate(device, "Bool", shape),
  };
  await gpu.relax({ T: called.T, κ: 0.1 }, { into });
  const chained = bits((await into.T.read()).data);
  called.T.destroy();

  const encoder = device.createCommandEncoder();
  const recording = gpu.relax.record(encoder, { T: upload(device, "Float32", T) }, { into });
  device.queue.submit([encoder.finish()]);
  await recording.status();

  const negative = { data: T.data.map((x) => x - 1), shape };
  const signal = AbortSignal.abort(new Error("stopped"));
  return {
    cpu: { T: bits(onCpu.T.data), shape: onCpu.T.shape, moved: onCpu.moved, hot: [...onCpu.hot.data], progress },
    gpu: { moved, hot: [...hot], chained, recorded: bits((await into.T.read()).data), type: into.T.type },
    failures: [
      await failureOf(() => relax({ T: negative })),
      await failureOf(() => gpu.relax({ T: negative })),
      await failureOf(() => relax({ T: { ...T, shape: [84] } })),
      await failureOf(() => gpu.relax({ T: called.T })),
      await failureOf(() => gpu.relax({ T }, { signal })),
    ],
  };
}
