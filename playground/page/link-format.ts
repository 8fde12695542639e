/**
 * A work in an address: `#share.VERSION.LENGTH.DATA`, where DATA is its JSON, gzipped, in LENGTH characters of
 * base64url.
 */
import { expectSize, expectVersion, expectWork, FormatError, parseRecord, VERSION, type Work } from "./work.js";

/** Deflate expands by 1,032 times at most, so no piece of this size unpacks to much more than the limit. */
const PIECE_BYTES = 1024;

export function isLink(fragment: string): boolean {
  return /^#share(\.|$)/.test(fragment);
}

export async function linkOf(work: Work): Promise<string> {
  const json = new Blob([JSON.stringify(work)]);
  expectSize(json.size);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  const data = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return `#share.${VERSION}.${data.length}.${data}`;
}

/** Gives up as soon as the text passes the limit. */
async function unpack(data: string): Promise<string> {
  const packed = atob(data.replaceAll("-", "+").replaceAll("_", "/"));
  let at = 0;
  const pieces = new ReadableStream<BufferSource>({
    pull(stream) {
      if (at >= packed.length) return stream.close();
      stream.enqueue(Uint8Array.from(packed.slice(at, (at += PIECE_BYTES)), (character) => character.charCodeAt(0)));
    },
  });
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      expectSize((size += bytes.length));
      stream.enqueue(bytes);
    },
  });
  const reader = pieces.pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit).getReader();
  const decoder = new TextDecoder();
  let text = "";
  for (let part = await reader.read(); !part.done; part = await reader.read())
    text += decoder.decode(part.value, { stream: true });
  return text;
}

/** Throws a FormatError. What follows the data is ignored, such as the full stop of the sentence that it was in. */
export async function workInLink(fragment: string): Promise<Work> {
  const [, version] = /^#share\.(\d{1,9})\./.exec(fragment) ?? [];
  if (version) expectVersion(Number(version));
  const [, length, data] = /^#share\.\d{1,9}\.(\d{1,9})\.(.*)/s.exec(fragment) ?? [];
  const advice = "Copy all of it, or ask for the file.";
  if (!length && /^#share[\d.]{0,12}$/.test(fragment)) throw new FormatError(`is cut short. ${advice}`);
  if (!length) throw new FormatError("is damaged: it does not start with a version and a length.");
  if (data.length < Number(length))
    throw new FormatError(`is cut short: it has ${data.length} of its ${length} characters of data. ${advice}`);
  const json = await unpack(data.slice(0, Number(length))).catch((error: unknown) => {
    throw error instanceof FormatError ? error : new FormatError("is damaged: some of its characters have changed.");
  });
  return expectWork(parseRecord(json));
}
