/** The application's own render pass, which reads a kernel's output where it lies. */
import code from "./view.wgsl?raw";

export type Draw = (encoder: GPUCommandEncoder, buffer: GPUBuffer) => void;

export function viewOn(canvas: HTMLCanvasElement, device: GPUDevice, size: number): Draw {
  const format = navigator.gpu.getPreferredCanvasFormat();
  const context = canvas.getContext("webgpu") as GPUCanvasContext;
  canvas.width = canvas.height = Math.min(3 * size, 1536);
  context.configure({ device, format });

  const [module, constants] = [device.createShaderModule({ code }), { size }];
  const pipeline = device.createRenderPipeline({
    layout: "auto",
    vertex: { module, constants },
    fragment: { module, constants, targets: [{ format }] },
  });
  const groups = new Map<GPUBuffer, GPUBindGroup>();

  return (encoder, buffer) => {
    if (!groups.has(buffer)) {
      const entries = [{ binding: 0, resource: { buffer } }];
      groups.set(buffer, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    }
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, groups.get(buffer) ?? null);
    pass.draw(3);
    pass.end();
  };
}
