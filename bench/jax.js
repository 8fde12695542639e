// The same work in @jax-js/jax under `jit`, on the same adapter. Its arrays are [y, x], and each use spends a reference.
import { expectNear } from "./contest.js";

let library;

async function open() {
  Object.defineProperty(globalThis, "navigator", {
    value: { gpu: globalThis.dawn, userAgent: "Node" },
    configurable: true,
  });
  const jax = await import("@jax-js/jax");
  if (!(await jax.init("webgpu")).includes("webgpu")) throw new Error("jax-js has no WebGPU device");
  jax.defaultDevice("webgpu");
  return jax;
}

function programs({ jit, vjp, numpy: np }) {
  /** Without this many cells before and after, along y and along x. */
  const cut = (A, [a, b], [c, d]) => A.ref.slice([a, A.shape[0] - b], [c, A.shape[1] - d]);
  const [ALL, INNER, LOW, HIGH] = [
    [0, 0],
    [1, 1],
    [0, 1],
    [1, 0],
  ];
  const dx = (A, rows = ALL) => cut(A, rows, HIGH).sub(cut(A, rows, LOW));
  const dy = (A, columns = ALL) => cut(A, HIGH, columns).sub(cut(A, LOW, columns));
  const av4 = (A) =>
    cut(A, LOW, LOW)
      .add(cut(A, LOW, HIGH))
      .add(cut(A, HIGH, LOW))
      .add(cut(A, HIGH, HIGH))
      .mul(0.25);
  const steepness = (a, b) => np.square(np.sqrt(np.square(a).add(np.square(b))));
  const clamped = (A, axis) => {
    const edge = (range) => (axis === 0 ? A.ref.slice(range) : A.ref.slice([], range));
    return np.concatenate([edge([0, 1]), A.ref, edge([A.shape[axis] - 1, A.shape[axis]])], axis);
  };
  const residual = (H) => {
    const P = clamped(clamped(H, 0), 1);
    const [gx, gy, cube] = [dx(P), dy(P), P.ref.mul(P.ref).mul(P.ref)];
    const qx = steepness(cut(gx, INNER, ALL), av4(gy)).mul(dx(cube, INNER));
    const qy = steepness(av4(gx), cut(gy, ALL, INNER)).mul(dy(cube, INNER));
    return dx(qx).add(dy(qy));
  };
  const step = jit((T) =>
    T.ref.add(
      np.pad(
        dx(dx(T, INNER))
          .add(dy(dy(T, INNER)))
          .mul(0.2),
        1,
      ),
    ),
  );
  return {
    residual: jit(residual),
    pullback: jit((H, seed) => vjp(residual, [H])[1](seed)[0]),
    heat(T, steps) {
      for (let k = 0; k < steps; k++) T = step(T);
      return T;
    },
    product: jit((A, B) => np.matmul(B, A)),
  };
}

/** A function that runs one of the programs above on the arguments of a contest, some times over, and waits. */
export async function inJax(name, { host, expected }) {
  const jax = (library ??= await open());
  const program = programs(jax)[name];
  const args = Object.values(host).map((it) =>
    it.data ? jax.numpy.array(it.data, { shape: it.shape.toReversed() }) : it,
  );
  const call = () => program(...args.map((it) => it.ref ?? it));
  expectNear(`${name} in jax-js`, await call().data(), Object.values(expected)[0].data);
  return async (times) => {
    const results = Array.from({ length: times }, call);
    // Reading one element back is the surest way to wait.
    await results.at(-1).ref.slice(0, 0).data();
    results.forEach((result) => result.dispose());
  };
}
