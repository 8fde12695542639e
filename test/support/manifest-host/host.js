// A host for manifests, written from docs/manifest.md. It is plain, not fast: one submission for each step.
/* global GPUBufferUsage, GPUMapMode, GPUShaderStage */
import { operation, TYPES } from "./operations.js";

const SUFFIX = { Float16: "f16", Float32: "f32", Float64: "f64", Int32: "i32", UInt32: "u32" };
const ELEMENT_BYTES = { Float16: 2, Float32: 4, Float64: 8, Int32: 4, UInt32: 4, Bool: 4 };
const MOST_WORKGROUPS = 65535;
const LOOP_CUT_OFF = 0x7fffffff;

/**
 * Runs a kernel once. An array argument is `{ shape, bytes }`, laid out as on the device, and so is each output.
 * What it prints, with plain numbers, and what it saves are in `emitted`.
 * Throws an Error with the failure's place and message.
 */
export async function run(device, module, kernel, args) {
  const [variables, buffers, tapes, pipelines] = [new Map(), new Map(), new Map(), new Map()];
  const emitted = [];
  let computed = new Map();

  function value(id) {
    const spec = kernel.values[id];
    if ("constant" in spec) return spec.constant;
    if ("variable" in spec) return variables.get(id) ?? 0;
    if (!computed.has(id)) computed.set(id, operation(spec.op)(...spec.args.map(value)));
    return computed.get(id);
  }

  function set(id, to) {
    variables.set(id, to);
    computed = new Map();
  }

  const shapeOf = (array) => kernel.arrays[array].shape.map(value);
  const dataBytes = (array) => shapeOf(array).reduce((a, b) => a * b, ELEMENT_BYTES[kernel.arrays[array].type]);

  function newBuffer(size, bytes, usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC) {
    const buffer = device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
    if (bytes)
      device.queue.writeBuffer(
        buffer,
        0,
        Uint8Array.from({ length: size }, (_, k) => bytes[k]),
      );
    return buffer;
  }

  function bufferFor(array, bytes) {
    const least = ELEMENT_BYTES[kernel.arrays[array].type];
    return newBuffer(4 * Math.ceil(Math.max(least, dataBytes(array)) / 4), bytes);
  }

  function submit(encode) {
    const encoder = device.createCommandEncoder();
    encode(encoder);
    device.queue.submit([encoder.finish()]);
  }

  function copyOf(from, to = newBuffer(from.size)) {
    submit((encoder) => encoder.copyBufferToBuffer(from, 0, to, 0, from.size));
    return to;
  }

  async function read(buffer) {
    const mapped = copyOf(buffer, newBuffer(buffer.size, undefined, GPUBufferUsage.MAP_READ));
    await mapped.mapAsync(GPUMapMode.READ);
    return mapped.getMappedRange().slice(0);
  }

  /** It knows only the details that are whole numbers. */
  function fail(number, details) {
    const { place, message, detailed = message } = kernel.failures[number - 1];
    const shown = (part) => (typeof part === "object" ? details(part.detail) + (part.as === "position") : value(part));
    throw new Error(`${place}: ${detailed.map((part) => (typeof part === "string" ? part : shown(part))).join("")}`);
  }

  const status = newBuffer(4 * 26);

  async function checkStatus() {
    const [number, , first, ...details] = new Int32Array(await read(status));
    if (number === LOOP_CUT_OFF) throw new Error("the driver cut a loop off");
    if (number !== 0) fail(first || number, (position) => details[position]);
  }

  async function elementsIn(array) {
    const { type } = kernel.arrays[array];
    const Elements = globalThis[`${{ UInt32: "Uint32", Bool: "Uint32" }[type] ?? type}Array`];
    return [...new Elements(await read(buffers.get(array)), 0, dataBytes(array) / Elements.BYTES_PER_ELEMENT)];
  }

  function pipelineFor({ entryPoint, bindings }) {
    if (!pipelines.has(entryPoint)) {
      const types = { read: "read-only-storage", read_write: "storage" };
      const entries = [{ binding: 0 }, ...bindings].map(({ binding, access }) => {
        return { binding, visibility: GPUShaderStage.COMPUTE, buffer: { type: types[access] ?? "uniform" } };
      });
      const group = device.createBindGroupLayout({ entries });
      const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
      pipelines.set(entryPoint, [device.createComputePipeline({ layout, compute: { module, entryPoint } }), group]);
    }
    return pipelines.get(entryPoint);
  }

  function uniformsFrom(firstWorkgroup) {
    const words = kernel.uniforms.flatMap(({ type, value: id }) => {
      const parts = { Float32: ["bits_f32"], Float64: ["low_f64", "high_f64"] }[type];
      return parts?.map((name) => operation(name)(value(id))) ?? Number(value(id));
    });
    const bytes = new Uint8Array(Uint32Array.of(0, firstWorkgroup, ...words).buffer);
    return newBuffer(16 * Math.ceil(bytes.length / 16), bytes, GPUBufferUsage.UNIFORM);
  }

  function dispatch(step) {
    if (step.domain.some((size) => value(size) === 0)) return;
    for (let first = 0; first < value(step.workgroups); first += MOST_WORKGROUPS) {
      const [pipeline, layout] = pipelineFor(step);
      const entries = step.bindings.map(({ binding, array }) => {
        return { binding, resource: { buffer: array === "status" ? status : buffers.get(array) } };
      });
      entries.push({ binding: 0, resource: { buffer: uniformsFrom(first) } });
      submit((encoder) => {
        const pass = encoder.beginComputePass();
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
        pass.dispatchWorkgroups(Math.min(MOST_WORKGROUPS, value(step.workgroups) - first));
        pass.end();
      });
    }
  }

  const STEPS = {
    dispatch,
    check: ({ failure, details = {} }) =>
      value(failure) !== 0 && fail(value(failure), (position) => (position in details ? value(details[position]) : 0)),
    allocate: ({ array }) => buffers.set(array, bufferFor(array)),
    release: ({ array }) => buffers.get(array).destroy(),
    copy: ({ to, from }) => buffers.set(to, copyOf(buffers.get(from))),
    move: ({ to, from }) => from.map((it) => buffers.get(it)).forEach((buffer, k) => buffers.set(to[k], buffer)),
    set: ({ to, from }) => from.map(value).forEach((it, k) => set(to[k], it)),
    if: ({ condition, yes, no }) => perform(value(condition) ? yes : no),
    async fetch({ to, from }) {
      await checkStatus();
      const [element] = await elementsIn(from);
      set(to, kernel.arrays[from].type === "Bool" ? element !== 0 : element);
    },
    async emit({ watch, values }) {
      await checkStatus();
      const given = [];
      for (const it of values) given.push("array" in it ? await elementsIn(it.array) : [value(it.value)]);
      if (watch.names) emitted.push(Object.fromEntries(watch.names.map((name, k) => [name, given[k]])));
      else emitted.push(watch.texts.map((text, k) => text + (given[k] ?? "")).join(""));
    },
    async loop({ counter, body }) {
      for (let trip = 0; set(counter, trip), await perform(body); trip++);
    },
    // This keeps every third state while there is room, which is neither the least that it may nor what the runtime does.
    save(step) {
      const tape = tapes.get(step.tape) ?? tapes.set(step.tape, []).get(step.tape);
      const [position, target] = [value(step.position), value(step.target)];
      const may = tape.length < value(step.room) && position > tape.at(-1)?.position && position < target;
      if (tape.length === 0 ? target < 0 : !may || position % 3 !== 0) return;
      tape.push({
        position,
        held: step.arrays.map((it) => copyOf(buffers.get(it))),
        scalars: step.variables.map(value),
      });
    },
    restore(step) {
      const tape = tapes.get(step.tape);
      const { position, held, scalars } = tape.at(-1).position === value(step.target) ? tape.pop() : tape.at(-1);
      step.arrays.forEach((array, k) => buffers.set(array, copyOf(held[k])));
      step.variables.forEach((id, k) => set(id, scalars[k]));
      set(step.position, position);
    },
  };

  /** Whether it came to the end, and not to an `exit`. */
  async function perform(steps) {
    for (const step of steps) {
      if (step.do !== "exit") await STEPS[step.do](step);
      else if (!value(step.unless)) return false;
    }
    return true;
  }

  const inputs = kernel.parameters.filter((parameter) => "array" in parameter);
  for (const { value: id, array, axis, offset } of kernel.sizes)
    set(id, args[inputs.find((input) => input.array === array).name].shape[axis] - offset);
  for (const { name, type, value: id, default: fallback } of kernel.parameters.filter((it) => "value" in it))
    set(id, name in args ? (TYPES[SUFFIX[type]]?.fit ?? Boolean)(args[name]) : value(fallback));
  for (const { name, array, declared } of inputs) {
    if (`${args[name].shape}` !== `${shapeOf(array)}`) throw new Error(`${name} is not a ${declared}`);
    buffers.set(array, bufferFor(array, args[name].bytes));
  }

  await perform(kernel.steps);
  await checkStatus();
  const outputs = emitted.length > 0 ? { emitted } : {};
  for (const { name, array } of kernel.outputs)
    outputs[name] = {
      shape: shapeOf(array),
      bytes: [...new Uint8Array(await read(buffers.get(array)), 0, dataBytes(array))],
    };
  return outputs;
}
