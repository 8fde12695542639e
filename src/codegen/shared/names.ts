/** Identifiers for generated code. One namer serves both targets, so a name is the same in the WGSL and the reference. */
import { lineOf, type Span } from "../../diagnostics/source.js";

const JAVASCRIPT = `
  abstract any arguments as async await boolean break case catch class const continue debugger declare default delete
  do else enum eval export extends false finally for function if implements import in instanceof interface let new null
  number of package private protected public return static super switch this throw true try type typeof undefined var
  void while with yield Array ArrayBuffer Boolean DataView Error Float32Array Infinity Int32Array Math NaN Number Object
  BigInt BigUint64Array ArrayLike Float64Array Uint16Array Partial Record Reflect Symbol Uint32Array Uint8Array exports require`;

const WGSL = `
  alias const_assert continuing diagnostic discard enable fn loop override requires struct NULL Self active alignas
  alignof asm asm_fragment attribute auto become binding_array cast co_await co_return co_yield coherent column_major
  common compile compile_fragment concept const_cast consteval constexpr constinit crate decltype demote
  demote_to_helper dynamic_cast explicit extern external fallthrough filter final friend from fxgroup get goto
  groupshared highp impl inline layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace
  nil noexcept noinline nointerpolation non_coherent noncoherent noperspective nullptr operator packoffset partition
  pass patch pixelfragment precise precision premerge priv pub readonly ref regardless register reinterpret_cast
  resource restrict self set shared sizeof smooth snorm static_assert static_cast std subroutine target template
  thread_local trait typedef typeid typename union unless unorm unsafe unsized use using varying virtual volatile wgsl
  where writeonly array atomic bool f16 f32 i32 u32 ptr sampler vec4 workgroupBarrier vec2u vec3u vec4u read read_write storage uniform
  workgroup abs atomicLoad atomicMax bitcast ceil clamp countLeadingZeros floor fma frexp ldexp max min round select sign sqrt
  trunc arrayLength atan atan2 cos exp exp2 length log log2 pow quantizeToF16 sin tan tanh vec2f`;

export const INDEX_NAMES = ["i", "j", "k", "l"];

const RESERVED: ReadonlySet<string> = new Set(`${JAVASCRIPT} ${WGSL}`.trim().split(/\s+/));

const SPELLED: Readonly<Record<string, string>> = {
  "∇": "nabla_",
  "∂": "d_",
  "∆": "Δ",
  "′": "_prime",
  "″": "_prime2",
  "!": "",
  "∞": "inf",
};

/** Letters that every WGSL and TypeScript compiler takes, whatever its version of Unicode. */
const SAFE =
  /[\u0300-\u036F\w\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u02B8\u02E0-\u02E4\u0391-\u03A1\u03A3-\u03E1\u0400-\u0481\u1D00-\u1DBF\u1E00-\u1EFF\u2090-\u209C\u4E00-\u9FA5]/;

export function identifier(name: string): string {
  if (/^[A-Za-z]\w{0,47}$/.test(name)) return name;
  const spell = (character: string): string => {
    const plain = character.normalize("NFKC");
    if (character.length === 1 && SAFE.test(character)) return character;
    return SPELLED[character] ?? (/^\w+$/.test(plain) ? plain : `u${character.codePointAt(0)?.toString(16)}`);
  };
  const text = [...name].slice(0, 48).map(spell).join("").replace(/^_+/, "");
  return /^\p{L}/u.test(text) ? text : `v${text}`;
}

export class Namer {
  private readonly parent?: Namer;
  private readonly spell: (name: string) => string;
  private readonly taken: Set<string>;
  private readonly suffixes = new Map<string, number>();

  /** `spell` makes an identifier of any name. By default it is the parent's. */
  constructor(taken: Iterable<string>, parent?: Namer, spell: (name: string) => string = parent?.spell ?? identifier) {
    this.spell = spell;
    this.taken = new Set(taken);
    this.parent = parent;
  }

  /** A name like `wanted` that nothing else has. */
  fresh(wanted: string): string {
    const base = this.spell(wanted);
    let suffix = this.suffixes.get(base) ?? 1;
    let name = this.suffixes.has(base) ? `${base}_${++suffix}` : base;
    while (this.has(name)) name = `${base}_${++suffix}`;
    this.suffixes.set(base, suffix);
    this.taken.add(name);
    return name;
  }

  private has(name: string): boolean {
    return RESERVED.has(name) || this.taken.has(name) || (this.parent?.has(name) ?? false);
  }
}

/** Users' text on one line of a comment, in which it can end neither the line nor the comment. */
export function commentText(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}]/gu, " ")
    .replaceAll("*/", "*\u200B/")
    .replace(/(^|\s)@/g, "$1\\@");
}

/** The places that a comment lists at most. */
const MOST_PLACES = 4;

/** Where some code comes from, as in `heat.stc:4, 9 and 3 more`. It is empty if no place is known. */
export function placesComment(spans: readonly (Span | undefined)[]): string {
  const places = new Map<string, Span>();
  for (const span of spans) if (span) places.set(`${span.source.name}:${lineOf(span)}`, span);
  const shown = [...places].slice(0, MOST_PLACES);
  const texts = shown.map(([place, span], k) => (shown[k - 1]?.[1].source === span.source ? lineOf(span) : place));
  return commentText(texts.join(", ") + (places.size > shown.length ? ` and ${places.size - shown.length} more` : ""));
}
