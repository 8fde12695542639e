/** Identifiers, strings and comments in C. Identifiers are ASCII, so that any compiler and linker takes them. */
import { commentText, identifier, Namer } from "../shared/names.js";
import { ROUTINE_NAMES } from "../shared/routines.js";
import { RUNTIME_NAMES } from "./library.js";

/** Keywords of C and C++, macros in lower case, and the names that printed code uses. */
const RESERVED = `
  auto char double float goto inline int long register restrict short signed typedef union unsigned volatile and or not
  xor bitand bitor compl friend errno linux unix stdin stdout stderr main offsetof isnan isinf isfinite signbit complex
  fabs fabsf sqrtf floorf ceilf truncf rint rintf fmod fmodf fmaf memcpy size_t int32_t uint32_t int64_t uint8_t uint16_t
  checkpoint state given inputs outputs call failure first end start stop rows streams failed shapes_only`;

const GREEK =
  `alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau upsilon phi chi psi omega`.split(
    " ",
  );

function spelled(character: string): string {
  const lower = character.toLowerCase();
  const greek = GREEK[(lower.codePointAt(0) as number) - 0x3b1];
  if (greek) return lower === character ? greek : greek[0].toUpperCase() + greek.slice(1);
  return (
    { "\u0304": "bar", "\u0302": "hat", "\u0303": "tilde", "\u0307": "dot" }[character] ??
    `u${character.codePointAt(0)?.toString(16)}`
  );
}

/** `Δτ` is `Deltatau`. A name that looks like one of the system's macros, such as `EOF` or `M_PI`, ends in `_`. */
export function cIdentifier(name: string): string {
  const ascii = identifier(name).normalize("NFKD").replace(/\W/gu, spelled);
  return /^([A-Z]{3}[A-Z\d_]*|[A-Z][A-Z\d]*_[A-Z]\w*|L_\w+|P_tmpdir)$/.test(ascii) ? `${ascii}_` : ascii;
}

/** `taken` are the names of any further library. */
export function cNamer(taken: Iterable<string> = []): Namer {
  const routines = ROUTINE_NAMES.flatMap((name) => [name, `soft_${name}`]);
  return new Namer([...RESERVED.trim().split(/\s+/), ...RUNTIME_NAMES, ...routines, ...taken], undefined, cIdentifier);
}

/** Anything but plain ASCII is escaped, and so is `?`, which could start a trigraph. */
export function cString(text: string): string {
  const escaped = (character: string): string =>
    encodeURIComponent(character.replace(/\p{Cs}/u, "\uFFFD")).replace(
      /%(..)/g,
      (_, hex: string) => `\\${parseInt(hex, 16).toString(8).padStart(3, "0")}`,
    );
  return `"${text.replace(/[^ -~]|["\\?]/gu, escaped)}"`;
}

/** Users' text for one line of a comment. In C, a backslash at its end would join the next line to it. */
export function cComment(text: string): string {
  return commentText(text)
    .replaceAll("/*", "/\u200B*")
    .replace(/(\\|\?\?\/)\s*$/, "$1.");
}
