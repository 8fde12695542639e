// JSON that keeps typed arrays, −0, NaN and infinities.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";

export const bytesOf = ({ data }) => Buffer.from(data.buffer, data.byteOffset, data.byteLength);

export const hashOf = (array) => createHash("sha256").update(bytesOf(array)).digest("hex").slice(0, 16);

export function encode(message) {
  return JSON.stringify(message, (_, value) => {
    if (typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0)))
      return { $number: Object.is(value, -0) ? "-0" : String(value) };
    if (!ArrayBuffer.isView(value)) return value;
    return {
      $array: value.constructor.name,
      bytes: bytesOf({ data: value }).toString("base64"),
    };
  });
}

export function decode(line) {
  return JSON.parse(line, (_, value) => {
    if (value?.$number) return Number(value.$number);
    return value?.$array
      ? new globalThis[value.$array](new Uint8Array(Buffer.from(value.bytes, "base64")).buffer)
      : value;
  });
}
