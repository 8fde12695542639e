/** What a saved state records of its program, so that no other program resumes from it. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

export interface ProgramIdentity {
  /** The SHA-256 of the source file, and then of each file that it includes. */
  readonly sources: readonly { readonly name: string; readonly sha256: string }[];
  /** The options that change bits, as they are written on the command line. */
  readonly options: Readonly<Record<string, string>>;
}

interface Options {
  readonly defines?: Readonly<Record<string, string>>;
  readonly fpContract?: boolean;
  readonly arithmetic?: string;
}

/** `texts` are by path. A byte-order mark, the kind of line end and how accents are composed do not count. */
export function programIdentity(
  texts: ReadonlyMap<string, string>,
  { defines = {}, fpContract, arithmetic }: Options,
): ProgramIdentity {
  const sources = [...texts].map(([path, text]) => ({
    name: path.replace(/^.*[/\\]/s, ""),
    sha256: bytesToHex(
      sha256(
        utf8ToBytes(
          text
            .replace(/^\uFEFF/, "")
            .replace(/\r\n?/g, "\n")
            .normalize("NFC"),
        ),
      ),
    ),
  }));
  const options = [
    ...Object.entries(defines).map(([name, text]) => [`-D ${name}`, text.trim()]),
    ...(fpContract ? [["--fp-contract", "on"]] : []),
    ...(arithmetic === "relaxed" ? [["--arithmetic", "relaxed"]] : []),
  ];
  return { sources, options: Object.fromEntries(options) };
}
