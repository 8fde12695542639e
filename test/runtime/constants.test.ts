// WebKit refuses a pipeline constant that the entry point does not use.
import { expect, test, vi } from "vitest";
import { usedConstants } from "../../src/runtime/webgpu/constants.js";
import { device, loaded } from "../support/device.js";
import { compiled, floats, ints } from "../support/harness.js";

test("a constant counts through calls, and not in a comment, as a member, or in a function that is not called", () => {
  const shader = `@compute @workgroup_size(1)
fn main() { // commented
let _0=outer(block.member);
}
struct Block { member: u32 }
override deep: bool = false;
override commented: bool = false;
override member: bool = false;
override elsewhere: bool = false;
override deep_2: bool = false;
fn inner() -> bool { return deep; }
fn other() -> bool { return elsewhere || deep_2; }
fn outer(x: u32) -> bool { return inner(); }`;
  const constants = { deep: 1, commented: 1, member: 0, elsewhere: 1, deep_2: 0 };
  expect(usedConstants(shader, "main", constants)).toEqual({ deep: 1 });
  expect(usedConstants(shader, "other", constants)).toEqual({ elsewhere: 1, deep_2: 0 });
});

test("each pipeline of a generated module gets just the constants that Dawn finds it to use", async () => {
  const kernel = await compiled(`@kernel function k(A::Float[n], B::Float[m], K::Int32[l])
    S, Q, L = A .+ 1, sqrt.(B) ./ B, K .+ 1
    return S, Q, L
end`);
  const gpu = await loaded(kernel);
  const [modules, pipelines] = ["createShaderModule", "createComputePipeline"].map((name) => vi.spyOn(device, name));
  await gpu.k({ A: floats([1]), B: floats([2]), K: ints([3]) });
  const made = pipelines.mock.calls.map(([descriptor], k) => ({ ...descriptor, ...modules.mock.calls[k][0] }));
  expect(new Set(made.map(({ compute }) => Object.keys(compute.constants).join())).size).toBe(3);
  for (const { code, layout, compute } of made) {
    // An override with no default must be given if, and only if, the entry point uses it.
    const module = device.createShaderModule({ code: code.replace(/(override \w+: ?bool) ?= ?\w+/g, "$1") });
    const isAccepted = async (constants) => {
      device.pushErrorScope("validation");
      device.createComputePipeline({ layout, compute: { ...compute, module, constants } });
      return (await device.popErrorScope()) === null;
    };
    expect(await isAccepted(compute.constants)).toBe(true);
    for (const name of Object.keys(compute.constants)) {
      const others = Object.entries(compute.constants).filter(([other]) => other !== name);
      expect(await isAccepted(Object.fromEntries(others)), name).toBe(false);
    }
  }
});
