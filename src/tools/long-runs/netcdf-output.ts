/** `run --format nc`: the outputs and snapshots as one NetCDF file, which also says what made them. */
import packageText from "../../../package.json?raw";
import type { Series } from "../arrays/netcdf-layout.js";
import { netCdfWriter } from "../arrays/write-netcdf.js";
import { coordinatesOf } from "../run/inputs.js";
import type { FinishedCall } from "../run/results.js";
import type { Writer } from "../write-files.js";
import type { Identity } from "./identity.js";

const listed = (texts: Readonly<Record<string, string>>): string =>
  Object.entries(texts)
    .map(([name, text]) => `${name}=${text}`)
    .join("\n");

export function netCdfOutput({ args, outputs }: FinishedCall, series: readonly Series[], identity: Identity): Writer {
  const [{ name, sha256 }, ...included] = identity.sources;
  const attributes = {
    stencilc_version: (JSON.parse(packageText) as { version: string }).version,
    source: name,
    source_sha256: sha256,
    includes_sha256: included.map((it) => `${it.name}=${it.sha256}`).join("\n"),
    kernel: identity.kernel,
    options: listed(identity.options),
    arguments: listed(identity.arguments),
  };
  const given = Object.entries(attributes).filter(([, text]) => text !== "");
  return netCdfWriter({ outputs, series, coordinates: coordinatesOf(args), attributes: Object.fromEntries(given) });
}
