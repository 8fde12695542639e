/** Serves or copies the page and the manual that the build leaves in dist/playground. */
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { extname, join } from "node:path";
import { reasonOf, ToolError } from "./errors.js";
import { writeFiles } from "./write-files.js";

type Files = ReadonlyMap<string, Uint8Array>;

export const LOOPBACK = "127.0.0.1";

/** A browser keeps the visitor's edits by port, so it is the same one whenever that is free. */
const USUAL_PORT = 7878;

const MEDIA_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".jpg": "image/jpeg",
};

function pageFiles(): Files {
  const folder = new URL("playground/", import.meta.url);
  return new Map(readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder))]));
}

/** A request only ever picks from `files`, so no path in it reaches the disk. */
function serving(files: Files): RequestListener {
  return ({ method, url = "" }, response) => {
    const name = url.replace(/^\/|\?.*/gs, "") || "index.html";
    const contents = files.get(name);
    if (method !== "GET" && method !== "HEAD") return void response.writeHead(405, { allow: "GET, HEAD" }).end();
    if (!contents) return void response.writeHead(404).end();
    const type = MEDIA_TYPES[extname(name)];
    response.writeHead(200, { "content-type": type, "cache-control": "no-cache", "x-content-type-options": "nosniff" });
    response.end(contents);
  };
}

async function listen(files: Files, port: number): Promise<Server> {
  if (port > 65535) throw new ToolError("usage", `there is no port ${port}`, "ports go up to 65535");
  const server = createServer(serving(files)).listen(port, LOOPBACK);
  await once(server, "listening").catch((error: NodeJS.ErrnoException) => {
    const reason = error.code === "EADDRINUSE" ? "it is in use" : reasonOf(error);
    throw new ToolError("usage", `cannot listen on port ${port}: ${reason}`, "without --port it takes a free one");
  });
  return server;
}

/** Returns the path of the page. */
export async function writePlayground(folder: string): Promise<string> {
  const files = pageFiles();
  const index = join(folder, "index.html");
  const isOurs = existsSync(index) && readFileSync(index, "utf8").includes("<title>stencilc playground</title>");
  const taken = isOurs ? undefined : [...files.keys()].find((name) => existsSync(join(folder, name)));
  if (taken)
    throw new ToolError("fault", `${join(folder, taken)} is in the way`, "give the playground a folder of its own");
  await writeFiles(folder, files);
  return index;
}

/** Without a port it takes the usual one, or any that is free. */
export function servePlayground(port?: number): Promise<Server> {
  const files = pageFiles();
  return port === undefined ? listen(files, USUAL_PORT).catch(() => listen(files, 0)) : listen(files, port);
}
