// Seeded solvers on a staggered grid, and seeded schedules for them.
import { randomSource } from "../../src/tools/run/samples.js";

/** How much larger than nx × ny each field is. */
const FIELDS = { A: [0, 0], B: [0, 0], U: [1, 0], V: [0, 1] };

export const fieldShapes = (nx, ny) => Object.entries(FIELDS).map(([name, [x, y]]) => [name, [nx + x, ny + y]]);

export function chooser(seed) {
  const random = randomSource(seed);
  return (...from) => from[Math.floor(random() * from.length)];
}

export function randomSolver(seed) {
  const pick = chooser(seed);
  // Half of them change only the fields at the centres, and may take several steps a pass.
  const changing = pick(["A", "B"], ["A", "B", "U", "V"]);
  const fields = { ...FIELDS };
  const boundary = () => pick(":clamp", ":wrap", ":mirror", "0.5");
  /** Brings an array from one size to another, along one axis at a time. */
  const resized = (text, from, to) => {
    const axis = from.findIndex((extra, k) => extra !== to[k]);
    if (axis < 0) return text;
    const [name, slice] = ["ˣʸ"[axis], (range) => `(${text})[${axis ? `:, ${range}` : `${range}, :`}]`];
    if (from[axis] < to[axis]) {
      const padded = `pad(${text}, (${axis ? "0, 1" : "1, 0"}); boundary = ${boundary()})`;
      return resized(padded, from.with(axis, from[axis] + 2), to);
    }
    const shorter = pick(`δ${name}ₐ(${text})`, `av${name}(${text})`, slice("2:end"), slice("1:end-1"));
    return resized(shorter, from.with(axis, from[axis] - 1), to);
  };
  const term = (size) => {
    const [name, own] = pick(...Object.entries(fields));
    const plain = resized(name, own, size);
    const far = () => resized(resized(name, own, [size[0] + 2, size[1] + 2]), [size[0] + 2, size[1] + 2], size);
    return pick(plain, plain, plain, far(), `circshift(${plain}, (${pick(-1, 0, 1)}, ${pick(0, 1)}))`);
  };
  const mix = (size) => {
    const [a, b] = [term(size), term(size)];
    return pick(a, `${a} .- s .* ${b}`, `${a} .* ${b} ./ 4`, `ifelse.(${a} .> 0, ${b}, ${term(size)})`, `${a} .+ step`);
  };
  const statement = (k) => {
    const name = pick(...changing);
    const size = FIELDS[name];
    const kind = pick("whole", "whole", "part", "part", "new");
    if (kind === "whole") return `${name} = ${pick("", `${name} .+ `)}0.5 .* (${mix(size)})`;
    if (kind === "new") {
      const own = [pick(-1, 0, 0, 1), pick(-1, 0, 0)];
      const text = `T${k} = ${mix(own)}`;
      fields[`T${k}`] = own;
      return text;
    }
    const ranges = size.map(() => pick([":", 0], ["2:end-1", 2], ["2:end", 1], ["1:end-1", 1]));
    const part = mix(size.map((extra, axis) => extra - ranges[axis][1]));
    return `${name}[${ranges.map(([range]) => range).join(", ")}] ${pick(".=", ".+=")} 0.25 .* (${part})`;
  };
  const body = Array.from({ length: changing.length > 2 ? pick(3, 4, 5) : pick(1, 1, 2) }, (_, k) => statement(k));
  return `@kernel function solver(A::Float[nx, ny], B::Float[nx, ny], U::Float[nx + 1, ny], V::Float[nx, ny + 1], s::Float, steps::Int32)
    for step in 1:steps
        ${[...body, pick("", "s *= 0.5")].join("\n        ")}
    end
    total = ${pick("sum(A) + maximum(B)", "sum(A' * B)", "dot(cumsum(V; dims = 2), V)", "s")}
    return A, B, U, V, total
end`;
}

export function randomSchedule(seed) {
  const pick = chooser(~seed);
  return {
    cells: [pick(1, 2, 4, 4), pick(1, 2, 3)],
    tileCost: pick(200, 700),
    small: pick(0, 0, 0, 100),
    ...pick({ workgroup: 64 }, { workgroup: 8, rows: 2 }, { workgroup: 12, rows: 3, workgroupMemory: true }),
    vectors: pick("none", "some", "some", "all"),
    march: pick(1, 5, 32),
    preferMarch: pick(true, false),
    edges: pick(true, false),
    steps: pick(2, 3),
    accumulators: pick(4, 8),
    recompute: pick(-1, 10, 120, 120),
    block: pick(4, 16),
    bindings: pick(6, 8, 8),
  };
}

/** The gradient of the sum of a solver's squared fields. */
export function randomSolverGradient(seed) {
  const solver = randomSolver(seed);
  return `${solver.replace("@kernel ", "")}
    ${solver.split("\n")[0].replace("solver", "slopes")}
        loss(A) = sum(map(field -> sum(abs2, field), solver(A, B, U, V, s, steps)[1:4]))
        slope = gradient(loss, A)
        return slope
    end`;
}

/** Arguments for a solver, for each `[nx, ny, steps]`. */
export function solverCalls(seed, ...sizes) {
  const random = randomSource(seed);
  return sizes.map(([nx, ny, steps]) => {
    const field = (shape) => ({ data: new Float32Array(shape[0] * shape[1]).map(() => random() - 0.5), shape });
    return { ...Object.fromEntries(fieldShapes(nx, ny).map(([name, shape]) => [name, field(shape)])), s: 0.3, steps };
  });
}
