// Dawn, on the adapter that the tests were pointed at.
import process from "node:process";

export const FASTEST = { powerPreference: "high-performance" };

/** Dawn crashes if the result is collected while a device of it lives. */
export async function createDawn() {
  const name = process.env.STENCILC_ADAPTER;
  return (await import("webgpu")).create(name ? [`adapter=${name}`] : []);
}
