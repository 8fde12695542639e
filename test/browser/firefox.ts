// Headless Firefox on lavapipe 22, with a page that runs generated GPU modules.
import { spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { environmentFor } from "../../scripts/stacks.js";
import { scratch, STACKS } from "../support/harness.js";
import { decode, encode } from "../support/wire.js";

/** Firefox's own requests go to the tests' server, as its proxy, and get nothing. */
const preferencesFor = (port) => ({
  "dom.webgpu.enabled": true,
  "gfx.webgpu.ignore-blocklist": true,
  "gfx.blocklist.all": -1,
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": port,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": port,
  "network.proxy.failover_direct": false,
  "network.proxy.allow_bypass": false,
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
});

const PAGE = '<!doctype html><meta charset="utf-8"><script type="module" src="/page.js"></script>';

export async function launchFirefox() {
  const events = new EventEmitter();
  const requests = on(events, "request");
  const server = createServer(async (request, response) => {
    const send = (type, text) => response.setHeader("content-type", type).end(text);
    if (request.url === "/") return send("text/html", PAGE);
    if (request.url === "/page.js") return send("text/javascript", readFileSync("test/browser/firefox-page.js"));
    if (request.url === "/next") return send("application/json", (await requests.next()).value[0]);
    const id = /^\/reply\/(\d+)$/.exec(request.url)?.[1];
    if (!id) return response.writeHead(404).end();
    events.emit(id, Buffer.concat(await request.toArray()).toString());
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const profile = scratch();
  const lines = Object.entries(preferencesFor(port)).map(
    ([name, it]) => `user_pref("${name}", ${JSON.stringify(it)});`,
  );
  writeFileSync(join(profile, "user.js"), lines.join("\n"));
  const words = ["--headless", "--no-remote", "--profile", profile, `http://127.0.0.1:${port}/`];
  const env = { ...environmentFor(STACKS[2]), HOME: profile };
  const firefox = spawn("firefox-esr", words, { env, stdio: "ignore" });
  const closed = once(firefox, "close");
  await once(firefox, "spawn");
  let calls = 0;

  return {
    /** Calls a kernel from `compiled`. It gives the outputs, or the error as `{ error }`. Calls may overlap. */
    async run({ gpuModule, manifest }, args) {
      const id = String(calls++);
      const replied = once(events, id);
      const code = readFileSync(new URL(gpuModule), "utf8");
      events.emit("request", encode({ id, code, kernel: manifest.kernels[0].name, args }));
      const [reply] = await Promise.race([replied, closed.then(() => Promise.reject(new Error("Firefox ended")))]);
      return decode(reply);
    },
    async close() {
      firefox.kill();
      await closed;
      server.closeAllConnections();
      server.close();
    },
  };
}
