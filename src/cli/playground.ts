/** `stencilc playground`. */
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { LOOPBACK, servePlayground, writePlayground } from "../tools/playground.js";
import { EXIT } from "./report.js";
import { print } from "./stdout.js";

export interface PlaygroundCommand {
  readonly port?: number;
  readonly output?: string;
}

export async function playgroundCommand({ port, output }: PlaygroundCommand): Promise<number> {
  if (output !== undefined) {
    await print(await writePlayground(output));
    return EXIT.done;
  }
  const server = await servePlayground(port);
  try {
    await print(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`);
    console.error("open that address in a browser; Ctrl+C stops the playground");
    await once(server, "close");
  } finally {
    server.close();
  }
  return EXIT.done;
}
