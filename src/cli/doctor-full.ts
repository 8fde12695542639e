/** What `stencilc doctor --full` adds: the examples, and a report to send. */
import { release } from "node:os";
import { join } from "node:path";
import packageText from "../../package.json?raw";
import { counted } from "../diagnostics/diagnostic.js";
import { examineExample, type ExampleReport } from "../tools/doctor/examine.js";
import { EXAMPLES } from "../tools/doctor/examples.js";
import { ToolError } from "../tools/errors.js";
import { limitsOf } from "../tools/run/dawn.js";
import { showTime } from "../tools/tune/trial.js";
import { writeFiles } from "../tools/write-files.js";
import { printNote } from "./report.js";

const REPORT_FILE = "stencilc-doctor.json";

/** All of them, if none is named. */
export function chooseExamples(named: readonly string[]): readonly string[] {
  const all = Object.keys(EXAMPLES);
  const unknown = named.find((name) => !all.includes(name));
  if (unknown === undefined) return named.length > 0 ? named : all;
  throw new ToolError("usage", `there is no example \`${unknown}\``, `the examples are ${all.join(", ")}`);
}

export async function examineExamples(device: GPUDevice, names: readonly string[]): Promise<ExampleReport[]> {
  const reports: ExampleReport[] = [];
  for (const name of names) {
    printNote(`running ${name} (${reports.length + 1} of ${names.length})`);
    reports.push(await examineExample(device, name));
  }
  return reports;
}

function row(...cells: string[]): string {
  const widths = [19, 17, 7, 10, 14, 0];
  return cells
    .map((cell, k) => cell.padEnd(widths[k]))
    .join("")
    .trimEnd();
}

function linesFor({ name, compared, problems, timing }: ExampleReport): string[] {
  if (problems.length > 0) return [row(name, "FAILED"), ...problems.map((line) => `  ${line}`)];
  const bits = `same in ${counted(compared, "run")}`;
  if (!timing) return [row(name, bits)];
  const { size, callSeconds, relaxedSeconds, share } = timing;
  const ratio = (callSeconds / relaxedSeconds).toFixed(2);
  return [row(name, bits, String(size), showTime(1000 * callSeconds), ratio, `${Math.round(100 * share)}%`)];
}

export function exampleLines(examples: readonly ExampleReport[]): string[] {
  return [
    row("example", "bits", "size", "a call", "over relaxed", "of a copy's bandwidth"),
    ...examples.flatMap(linesFor),
  ];
}

/** Returns the file's path. The report describes the system and the adapter, and holds no name or path of the user's. */
export async function writeReport(folder: string, device: GPUDevice, findings: object): Promise<string> {
  const { vendor, architecture } = device.adapterInfo;
  const report = {
    stencilc: (JSON.parse(packageText) as { version: string }).version,
    node: process.version,
    system: `${process.platform} ${release()} ${process.arch}`,
    vendor,
    architecture,
    ...findings,
    limits: limitsOf(device),
  };
  await writeFiles(folder, new Map([[REPORT_FILE, `${JSON.stringify(report, undefined, 2)}\n`]]));
  return join(folder, REPORT_FILE);
}
