/** Generates a built kernel's code for either back end, and makes it ready to run. */
import { gpuProgram, referenceCode, type Built, type BuiltKernel } from "../../build.js";
import { targetOf } from "../../runtime/webgpu/device.js";
import { deviceRunner, referenceRunner, type Output, type Runner } from "./runners.js";
import { signatureOf } from "./signature.js";

export function cpuRunner({ schedule }: Built, built: BuiltKernel): Runner<Output[]> {
  return referenceRunner(referenceCode(built, schedule), signatureOf(built.kernel));
}

export function gpuRunner(device: GPUDevice, built: Built): Promise<Runner<Promise<Output[]>>> {
  return deviceRunner(device, gpuProgram(built, targetOf(device)));
}
