/** `stencilc/node`: a WebGPU device in Node, from Dawn. */
export { requestDevice, type DeviceOptions } from "./tools/run/dawn.js";
