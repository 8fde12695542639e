// `stencilc playground` as a server and as a writer of files. test/browser/ has the page itself.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../scripts/browser.js";
import { scratch } from "../support/harness.js";

const COMMAND = ["bin/stencilc.js", "playground"];

const playground = (...words) => spawnSync(process.execPath, [...COMMAND, ...words], { encoding: "utf8" });

test("it serves its own files on loopback and nothing else, and says when its port is taken", async () => {
  const { url, stop } = await startServer([process.execPath, ...COMMAND, "--port", "0"]);
  onTestFinished(stop);
  const { hostname, port } = new URL(url);
  const ask = async (path, method = "GET") => {
    const [response] = await once(request({ hostname, port, path, method, agent: false }).end(), "response");
    return `${response.resume().statusCode} ${response.headers["content-type"]?.split(";")[0] ?? ""}`.trim();
  };
  expect(hostname).toBe("127.0.0.1");
  expect(await Promise.all(["/", "/?a=1", "/worker.js", "/style.css"].map((path) => ask(path)))).toEqual(
    ["html", "html", "javascript", "css"].map((type) => `200 text/${type}`),
  );
  expect([await ask("/manual.html"), await ask("/manual-pictures-heat.png")]).toEqual([
    "200 text/html",
    "200 image/png",
  ]);
  for (const path of ["/../cli.js", "/%2e%2e/cli.js", "/../../package.json", "/%", "/constructor"])
    expect(await ask(path), path).toBe("404");
  expect(await ask("/", "POST")).toBe("405");

  const { status, stderr } = playground("--port", port);
  expect([status, stderr.split("\n")[0]]).toEqual([2, `error: cannot listen on port ${port}: it is in use`]);
});

test.each(["--port 70000", "--port x", "--port 1 -o out"])("%s is a wrong call", (words) => {
  expect(playground(...words.split(" "))).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error: /),
  });
});

test("it writes the page as static files that name no absolute address, again over its own, and never over another's", () => {
  const [folder, taken] = [join(scratch(), "site"), scratch()];
  expect([playground("-o", folder).status, playground("-o", folder).status]).toEqual([0, 0]);
  expect(readdirSync(folder)).toEqual(readdirSync("dist/playground"));
  const links = readFileSync(join(folder, "index.html"), "utf8").match(/(?<=(src|href)=")[^"]*/g);
  expect(readdirSync(folder)).toEqual(expect.arrayContaining([...links, "page.js", "licences.txt"]));

  writeFileSync(join(taken, "index.html"), "my home page");
  expect(playground("-o", taken)).toMatchObject({ status: 1, stderr: expect.stringContaining("is in the way") });
  expect([readdirSync(taken), readFileSync(join(taken, "index.html"), "utf8")]).toEqual([
    ["index.html"],
    "my home page",
  ]);
});

test("the manual has every page of the docs, and each of its links and pictures leads to a file beside it", () => {
  const files = readdirSync("dist/playground");
  const read = (name) => readFileSync(join("dist/playground", name), "utf8");
  const docs = readdirSync("docs").filter((name) => name.endsWith(".md"));
  expect(files).toEqual(expect.arrayContaining(docs.map((name) => `manual-${name.replace(/md$/, "html")}`)));
  const links = files
    .filter((name) => /^manual.*html$/.test(name))
    .flatMap((page) =>
      [...read(page).matchAll(/<\w+[^>]* (?:src|href)="(?!https?:)([^"#]*)#?([^"]*)"/g)].map((it) => [
        page,
        it[1] || page,
        it[2],
      ]),
    );
  expect(links).toContainEqual(["manual-playground.html", "manual-cli.html", "run"]);
  expect(links).toContainEqual(["manual-examples.html", "manual-examples-heat.stc.html", ""]);
  const leadsNowhere = ([, file, anchor]) =>
    !files.includes(file) || (anchor && !read(file).includes(`id="${anchor}"`));
  expect(links.filter(leadsNowhere)).toEqual([]);
});
