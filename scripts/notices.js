// The licences of the libraries in a bundle, which whoever hands the bundle on must keep with it.
import { readdir, readFile } from "node:fs/promises";

/** `metafiles` are esbuild's. A library counts if any of its code is left in an output. */
export async function noticesOf(...metafiles) {
  const inputs = metafiles.flatMap(({ outputs }) => Object.values(outputs).flatMap((it) => Object.keys(it.inputs)));
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [];
  for (const folder of [...folders].sort()) {
    const { name, version } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
    const files = (await readdir(folder)).filter((it) => /^licen[cs]e|notice/i.test(it));
    if (files.length === 0) throw new Error(`${name} is bundled, and has no licence file`);
    const texts = await Promise.all(files.map((file) => readFile(`${folder}/${file}`, "utf8")));
    notices.push([`${name} ${version}`, ...texts].join("\n\n"));
  }
  return notices.join(`\n${"-".repeat(80)}\n`);
}
