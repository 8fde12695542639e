/** The one way in which the commands write to stdout. */
import { reasonOf, ToolError } from "../tools/errors.js";

function write(text: string): Promise<NodeJS.ErrnoException | null | undefined> {
  return new Promise((resolve) => process.stdout.write(text, resolve));
}

/** Prints the text and a line end, and throws if they cannot be written. */
export async function print(text: string): Promise<void> {
  // Node reports success when a disk fills up part of the way through a write, but the write after it fails.
  const error = (await write(text)) ?? (await write("\n"));
  // A reader such as `head` closes the pipe when it has all that it wants.
  if (error && error.code !== "EPIPE") throw new StdoutError(error);
}

export class StdoutError extends ToolError {
  constructor(cause: Error) {
    super("fault", `cannot write to stdout: ${reasonOf(cause)}`);
  }
}
