// Renders the README and docs/ as static pages beside the playground, so that its link to the manual needs no network.
import { statSync } from "node:fs";
import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import { posix } from "node:path";
import { Marked } from "marked";

const PICTURE = /\.(png|jpg|svg)$/;

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The name of a repository file's page or copy. The playground's folder is flat, so the path becomes part of it. */
function nameOf(path) {
  if (path === "README.md") return "manual.html";
  const flat = `manual-${path.replace(/^docs\//, "").replaceAll("/", "-")}`;
  return PICTURE.test(path) ? flat : `${flat.replace(/\.md$/, "")}.html`;
}

/** A heading's anchor, as GitHub makes it. */
function anchorOf(heading, taken) {
  const plain = heading
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
  let anchor = plain;
  for (let k = 1; taken.has(anchor); k++) anchor = `${plain}-${k}`;
  taken.add(anchor);
  return anchor;
}

/** `linked` gets each file that the page leads to. A link to a folder, which has no page, becomes plain text. */
function render(path, text, linked) {
  const anchors = new Set();
  const renderer = {
    heading({ depth, text, tokens }) {
      return `<h${depth} id="${anchorOf(text, anchors)}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
  };
  const relink = (tag, before, address, fragment) => {
    if (address === "" || /^([a-z]+:|\/)/i.test(address)) return tag;
    const target = posix.join(posix.dirname(path), decodeURI(address));
    if (target.startsWith("..") || !statSync(target, { throwIfNoEntry: false })?.isFile()) return before;
    linked.add(target);
    return `${before} ${before.startsWith("<a") ? "href" : "src"}="${encodeURI(nameOf(target))}${fragment}"`;
  };
  return new Marked({ renderer }).parse(text).replace(/(<(?:a|img)\b[^>]*?) (?:href|src)="([^"#]*)([^"]*)"/g, relink);
}

function page(title, body) {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="manual.css">
<nav><a href="manual.html">stencilc manual</a> <a href="manual.html#documentation">Contents</a> <a href="index.html">Playground</a></nav>
<main>
${body}</main>
</html>
`;
}

export async function writeManual(folder) {
  const docs = (await readdir("docs")).filter((name) => name.endsWith(".md"));
  // The loop also visits the files that it adds.
  const paths = new Set(["README.md", ...docs.map((name) => `docs/${name}`)]);
  for (const path of paths) {
    const target = `${folder}/${nameOf(path)}`;
    if (PICTURE.test(path)) {
      await copyFile(path, target);
      continue;
    }
    const text = await readFile(path, "utf8");
    if (path.endsWith(".md"))
      await writeFile(target, page(/^# (.*)/m.exec(text)?.[1] ?? path, render(path, text, paths)));
    else await writeFile(target, page(path, `<h1>${escaped(path)}</h1>\n<pre><code>${escaped(text)}</code></pre>\n`));
  }
  await copyFile("playground/manual.css", `${folder}/manual.css`);
}
