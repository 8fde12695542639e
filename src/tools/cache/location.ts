/** Where the user's cache is. docs/cli.md describes the variables. */
import { homedir } from "node:os";
import { join } from "node:path";

/** Undefined where the cache is turned off. */
export function cacheFolder({ STENCILC_CACHE, XDG_CACHE_HOME }: NodeJS.ProcessEnv): string | undefined {
  if (STENCILC_CACHE === "off") return undefined;
  return STENCILC_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "stencilc", "compiled");
}
