// Headless Chromium with software WebGPU, and the servers that it visits, for the tests and the screenshots.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { chromium } from "playwright-core";

const WEBGPU = [
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
];

const LOCAL_ONLY = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];

/** CHROMIUM names another browser than Debian's. */
export function launchChromium({ webgpu = true } = {}) {
  const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
  return chromium.launch({ executablePath, args: [...(webgpu ? WEBGPU : ["--disable-gpu"]), ...LOCAL_ONLY] });
}

/** Runs a command until it prints a loopback address. `stop` ends it and all that it started. */
export async function startServer([command, ...words], options = {}) {
  const child = spawn(command, words, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  let printed = "";
  const url = await new Promise((resolve, reject) => {
    const take = (text) => {
      printed += text;
      const [address] = /http:\/\/(localhost|127\.0\.0\.1):\d+\//.exec(stripVTControlCharacters(printed)) ?? [];
      if (address) resolve(address);
    };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", take);
    closed.then(() => reject(new Error(`${command} ${words.join(" ")} ended:\n${printed}`)), reject);
  });
  return { url, stop: () => (process.kill(-child.pid), closed) };
}
