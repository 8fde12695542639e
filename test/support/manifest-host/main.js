// The host as a Deno program. It reads requests from stdin, and the files that they name from the working folder.
/* global Deno, navigator, Response */
import { run } from "./host.js";
import { operation } from "./operations.js";

const { calls = [], operations = [] } = await new Response(Deno.stdin.readable).json();

// JSON has no NaN, infinity or −0, so the numbers of operations travel as text.
const parsed = (it) => (typeof it === "string" ? Number(it) : it);
const shown = (it) => (Object.is(it, -0) ? "-0" : typeof it === "number" ? String(it) : it);
const answers = operations.map(([name, ...args]) => shown(operation(name)(...args.map(parsed))));

const device = await (await navigator.gpu.requestAdapter()).requestDevice();
for (const { file, args } of calls) {
  const { format, version, shader, kernels } = JSON.parse(await Deno.readTextFile(file));
  if (format !== "stencilc-manifest" || ![1, 2].includes(version))
    throw new Error(`${file} is not a manifest of version 1 or 2`);
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: await Deno.readTextFile(shader) });
  answers.push(await run(device, module, kernels[0], args).catch(({ message }) => ({ error: message })));
  const refusal = await device.popErrorScope();
  if (refusal) throw new Error(refusal.message);
}
console.log(JSON.stringify(answers));
