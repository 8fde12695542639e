// Prints the worst error of each elementary function, as docs/numerics.md has it. It takes some minutes.
// `node scripts/accuracy.js 0.01` tries a hundredth as many arguments, and names after that choose the functions.
import { modulesOf } from "../bench/measure.js";
import { argumentsFor, CALLS, isBinary, programFor, worstError } from "./ulps.js";

const COUNTS = { Float16: 1e6, Float32: 1e7, Float64: 1e5 };
const share = Number(process.argv[2] ?? 1);

async function measure(name, type) {
  const { cpu } = await modulesOf(programFor(name), { defines: { Float: type } });
  const [encode, decode = (data) => data] = {
    Float16: [cpu.encodeFloat16, cpu.decodeFloat16],
    Float32: [(values) => Float32Array.from(values)],
    Float64: [(values) => values],
  }[type];
  const [x, y] = argumentsFor(name, type, Math.ceil(COUNTS[type] * share)).map(encode);
  if (type === "Float16" && !isBinary(name)) x.forEach((_, k) => (x[k] = k));
  const { z } = cpu.k({ x: { data: x, shape: [x.length] }, y: { data: y, shape: [y.length] } });
  const flushed = (data) => (type === "Float32" ? data.map((v) => (Math.abs(v) < 2 ** -126 ? 0 : v)) : decode(data));
  const worst = worstError(name, type, flushed(x), flushed(y), decode(z.data));
  if (worst.error >= 1) {
    console.error(name, type, worst);
    process.exitCode = 1;
  }
  return (Math.ceil(worst.error * 1000) / 1000).toFixed(3);
}

console.log(`| Function | ${Object.keys(COUNTS).join(" | ")} |\n| --- | --: | --: | --: |`);
for (const name of process.argv.length > 3 ? process.argv.slice(3) : Object.keys(CALLS)) {
  const errors = [];
  for (const type of Object.keys(COUNTS)) errors.push(await measure(name, type));
  console.log(`| \`${CALLS[name]}\` | ${errors.join(" | ")} |`);
}
