// Runs the command without starting Node again. It suits the commands that need no GPU.
import { vi } from "vitest";
import { main } from "../../src/cli/main.js";

export async function command(...words) {
  const printed = { stdout: "", stderr: "" };
  const spies = [
    vi.spyOn(process.stdout, "write").mockImplementation((text, done) => {
      printed.stdout += text;
      done();
    }),
    vi.spyOn(console, "error").mockImplementation((text) => (printed.stderr += `${text}\n`)),
    vi.spyOn(process.stderr, "write").mockImplementation((text) => (printed.stderr += text)),
    vi.spyOn(process.stdout, "on").mockReturnThis(),
  ];
  try {
    return { status: await main(["node", "stencilc", ...words]), ...printed };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
