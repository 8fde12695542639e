// Fields of more than 2³¹ elements, which only ranks hold. Most are fused into their readers, and so take no memory.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compile } from "../../src/compile.js";
import { readIncluded } from "../../src/tools/files.js";
import { onRanks } from "../support/ranks.js";

const OPTIMISED = { CFLAGS: "" };

test("trees, `mean`, `dot` and `rand` go on by the same rules", async () => {
  const program = await onRanks(
    `@kernel function large(nx::Int32, ny::Int32, nz::Int32)
        inner = dot([i + 3j + k * k for i in 1:nx, j in 1:ny, k in 1:nz], ones(Int32, nx, ny, nz))
        average = mean(k <= 3 for i in 1:nx, j in 1:ny, k in 1:nz)
        far = rand(Float, nx, ny, 3nz; seed = 5)[nx - 1, 2, 3nz]
        return inner, average, far
    end`,
    {},
    OPTIMISED,
  );
  const [nx, ny, nz] = [2051, 1027, 1021];
  expect(nx * ny * nz).toBeGreaterThan(2 ** 31);
  const sum = (n, f) => Array.from({ length: n }, (_, k) => BigInt(f(k + 1))).reduce((a, b) => a + b);
  const total = sum(nx, (i) => i * ny * nz) + sum(ny, (j) => 3 * j * nx * nz) + sum(nz, (k) => k * k) * BigInt(nx * ny);
  const position = nx - 2 + nx * (1 + ny * (3 * nz - 1));
  const drawn = await onRanks(
    `@kernel draw(low::UInt32, high::UInt32) = Float(philox((low, 0, high, 0), (5, 0))[1] >> 8) * 0x1p-24`,
  );
  const { draw } = await drawn.cpu({ low: position % 2 ** 32, high: Math.floor(position / 2 ** 32) });
  expect(position).toBeGreaterThan(2 ** 32);
  expect(await program.run({ nx, ny, nz }, 2)).toEqual({
    inner: Number(BigInt.asIntN(32, total)),
    average: Math.fround((3 * nx * ny) / Math.fround(nx * ny * nz)),
    far: draw,
  });
});

test("a stored field keeps elements past position 2³¹, and what needs its length as an Int32 fails at its line", async () => {
  const program = await onRanks(
    `@kernel function large(nx::Int32, ny::Int32, steps::Int32 = 2, asks::Bool = false)
        A = zeros(Bool, nx, ny)
        asks && println(length(A))
        for step in 1:steps
            A[step, ny - step] = true
        end
        return (; ends = count(A[:, ny-2:ny]), last = A[2, ny-2], first = A[2, 1])
    end`,
    {},
    OPTIMISED,
  );
  const sizes = { nx: 65_539, ny: 32_771 };
  expect(await program.run(sizes, 2)).toEqual({ ends: 2, last: true, first: false });
  expect((await program.run({ ...sizes, asks: true }, 2)).error).toMatch(
    / test.stc:3:\d+: the shape \[65539, 32771\] is past the limit of 2\^31 - 1 elements/,
  );
});

test.each(["heat", "gray-scott", "lattice-boltzmann", "multigrid", "residual", "stokes", "waveform", "waves"])(
  "nothing in %s.stc limits its fields to an Int32's count",
  async (name) => {
    const path = `examples/${name}.stc`;
    const { files } = await compile(readFileSync(path, "utf8"), { path, read: readIncluded, for: ["mpi"] });
    const kernel = files[`${name}.mpi.c`].split("/* The kernel. */")[1];
    expect(kernel).not.toMatch(/limit of 2\^3[01]( - 1)? elements(?!, because)|does not fit/);
  },
);

test("what cannot go on past an Int32 fails the call, and keeps its bits below that", async () => {
  const program = await onRanks(`@kernel function large(x::Float[nx], y::Float[ny], z::Float[nz])
      slope = gradient(x -> maximum(x[i] * y[j] for i in 1:nx, j in 1:ny), x)[1]
      return (; slope, inner = dot(x * z', x * z'), count = nx * nz)
  end`);
  const ramp = (n) => ({ data: Float32Array.from({ length: n }, (_, k) => Math.sin(k)), shape: [n] });
  const call = (nx, ny, nz) => ({ x: ramp(nx), y: ramp(ny), z: ramp(nz) });
  expect(await program.mismatches(call(70, 45, 33), [3])).toEqual([]);
  expect((await program.run(call(50_000, 50_000, 1), 2)).error).toMatch(
    / test.stc:2:.* past the limit of 2\^31 - 1 elements/,
  );
  expect((await program.run(call(50_000, 1, 50_000), 2)).error).toMatch(/ test.stc:3:.* does not fit/);
});
