// A sum and a scan, each against the usual tree in workgroup memory.
import { noise } from "../measure.js";
import { buffer, inOnePass, shader } from "../plain.js";

const THREADS = [64, 256];

/** Each thread takes this many elements before the tree starts. */
const EACH = 4;

const head = (threads) => `var<workgroup> part: array<f32, ${threads}>;
  @compute @workgroup_size(${threads})
  fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    let group = id.y * 1024u + id.x; let n = u32(size.x); let start = group * ${EACH * threads}u;`;

const grid = (groups) => [Math.min(groups, 1024), groups / 1024];

const each = (line) => Array.from({ length: EACH }, (_, k) => line(k)).join("\n");

function sumLevels(device, threads, from, n, to) {
  const groups = Math.ceil(n / (EACH * threads));
  const totals = groups > 1 ? buffer(device, groups) : to;
  const code = `${head(threads)}
    var own = 0.0;
    ${each((k) => `if start + t + ${k * threads}u < n { own += src[start + t + ${k * threads}u]; }`)}
    part[t] = own;
    for (var stride = ${threads / 2}u; stride > 0u; stride >>= 1u) {
      workgroupBarrier();
      if t < stride { part[t] += part[t + stride]; }
    }
    if t == 0u { dst[group] = part[0]; }
  }`;
  const level = shader(device, "src dst!", code, [n], grid(groups))(from, totals);
  return groups > 1 ? [level, ...sumLevels(device, threads, totals, groups, to)] : [level];
}

function scanLevels(device, threads, from, n, to) {
  const groups = Math.ceil(n / (EACH * threads));
  const [totals, prefixes] = [0, 1].map(() => buffer(device, groups));
  const local = `${head(threads)}
    let at = start + ${EACH}u * t;
    ${each((k) => `let p${k} = ${k > 0 ? `p${k - 1} + ` : ""}select(0.0, src[at + ${k}u], at + ${k}u < n);`)}
    var own = p${EACH - 1};
    part[t] = own;
    for (var stride = 1u; stride < ${threads}u; stride <<= 1u) {
      workgroupBarrier();
      if t >= stride { own += part[t - stride]; }
      workgroupBarrier();
      part[t] = own;
    }
    let before = own - p${EACH - 1};
    ${each((k) => `if at + ${k}u < n { dst[at + ${k}u] = before + p${k}; }`)}
    if t == ${threads - 1}u { totals[group] = own; }
  }`;
  const offsets = `${head(threads)}
    if group == 0u { return; }
    let before = prefixes[group - 1u];
    ${each((k) => `if start + t + ${k * threads}u < n { dst[start + t + ${k * threads}u] += before; }`)}
  }`;
  const first = shader(device, "src dst! totals!", local, [n], grid(groups))(from, to, totals);
  if (groups === 1) return [first];
  const last = shader(device, "prefixes dst!", offsets, [n], grid(groups))(prefixes, to);
  return [first, ...scanLevels(device, threads, totals, groups, prefixes), last];
}

const tree = (name, call, levels) => (power) => ({
  name: `${name} of 2^${power}`,
  source: `@kernel function k(x::Float[n])\n y = ${call}(x)\n return y\nend`,
  args: () => ({ x: { ...noise(2 ** power, 1), shape: [2 ** power] } }),
  plain: (device, { x }, [to]) => THREADS.map((threads) => inOnePass(levels(device, threads, x, 2 ** power, to))),
});

export const sum = tree("sum", "sum", sumLevels);
export const scan = tree("scan", "cumsum", scanLevels);
