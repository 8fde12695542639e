/** The run-time rows on whichever adapter Dawn finds. The argument is the folder of the built release. */
import { openDevice } from "../device.js";
import { deviceRows, processorTime } from "./run-time.js";

const device = await openDevice();
await deviceRows(
  process.argv[2],
  device,
  device.adapterInfo.isFallbackAdapter ? processorTime : () => performance.now(),
);
device.destroy();
// Dawn would keep Node running.
process.exit(0);
