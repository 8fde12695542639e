// The page that firefox.ts opens. It speaks the JSON of support/wire.js, without Node's Buffer.
/* global Blob, fetch, navigator */

function revived(_, value) {
  if (value?.$number) return Number(value.$number);
  return value?.$array ? new globalThis[value.$array](Uint8Array.fromBase64(value.bytes).buffer) : value;
}

function replaced(_, value) {
  if (typeof value === "number") return { $number: Object.is(value, -0) ? "-0" : String(value) };
  if (!ArrayBuffer.isView(value)) return value;
  const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return { $array: value.constructor.name, bytes: bytes.toBase64() };
}

let device;

async function outputsOf({ code, kernel, args }) {
  device ??= navigator.gpu.requestAdapter().then((adapter) => adapter.requestDevice());
  const { load } = await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
  const results = await (await load(await device))[kernel](args);
  const outputs = Object.entries(results).map(async ([name, value]) => [name, await value.read()]);
  return Object.fromEntries(await Promise.all(outputs));
}

async function serve(request) {
  const reply = await outputsOf(request).catch((error) => ({ error: `${error.name}: ${error.message}` }));
  await fetch(`/reply/${request.id}`, { method: "POST", body: JSON.stringify(reply, replaced) });
}

for (;;) void serve(JSON.parse(await (await fetch("/next", { cache: "no-store" })).text(), revived));
