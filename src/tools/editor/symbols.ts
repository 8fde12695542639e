/** The characters that follow a backslash, by the names that Julia's editors give them. */

const GREEK = `alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι kappa κ
  varkappa ϰ lambda λ mu μ nu ν xi ξ omicron ο pi π varpi ϖ rho ρ varrho ϱ sigma σ varsigma ς tau τ upsilon υ phi ϕ
  varphi φ chi χ psi ψ omega ω digamma ϝ
  Alpha Α Beta Β Gamma Γ Delta Δ Epsilon Ε Zeta Ζ Eta Η Theta Θ Iota Ι Kappa Κ Lambda Λ Mu Μ Nu Ν Xi Ξ Omicron Ο Pi Π
  Rho Ρ Sigma Σ Tau Τ Upsilon Υ Phi Φ Chi Χ Psi Ψ Omega Ω`;

/** These may be part of a name, as a letter may. */
const SIGNS = `nabla ∇ partial ∂ increment ∆ infty ∞ sum ∑ prod ∏ int ∫ iint ∬ iiint ∭ oint ∮ emptyset ∅ top ⊤ bot ⊥
  ell ℓ hbar ħ hslash ℏ euler ℯ Re ℜ Im ℑ aleph ℵ degree ° AA Å prime ′ pprime ″ ppprime ‴`;

/** `⋅` and `×` are not operators of the language, but the parser knows them and says what to write in their place. */
const OPERATORS = "div ÷ xor ⊻ veebar ⊻ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ in ∈ sqrt √ surd √ minus − cdot ⋅ times ×";

/** These join the letter before them. */
const ACCENTS = `bar \u0304 overbar \u0305 underbar \u0332 hat \u0302 check \u030c tilde \u0303 breve \u0306 acute \u0301
  grave \u0300 ocirc \u030a dot \u0307 ddot \u0308 dddot \u20db vec \u20d7`;

const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ";

const LOWERED = "₀₁₂₃₄₅₆₇₈₉₊₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ";

const OTHER_SCRIPTS = `^- ⁻ ^alpha ᵅ ^beta ᵝ ^gamma ᵞ ^delta ᵟ ^epsilon ᵋ ^theta ᶿ ^iota ᶥ ^phi ᵠ ^chi ᵡ
  _- ₋ _beta ᵦ _gamma ᵧ _rho ᵨ _phi ᵩ _chi ᵪ`;

/** Each prefix with its capitals and small letters, as in `\bbR`, `\scrL` and `\bfu`. */
const ALPHABETS = {
  bb: "𝔸𝔹ℂ𝔻𝔼𝔽𝔾ℍ𝕀𝕁𝕂𝕃𝕄ℕ𝕆ℙℚℝ𝕊𝕋𝕌𝕍𝕎𝕏𝕐ℤ𝕒𝕓𝕔𝕕𝕖𝕗𝕘𝕙𝕚𝕛𝕜𝕝𝕞𝕟𝕠𝕡𝕢𝕣𝕤𝕥𝕦𝕧𝕨𝕩𝕪𝕫",
  scr: "𝒜ℬ𝒞𝒟ℰℱ𝒢ℋℐ𝒥𝒦ℒℳ𝒩𝒪𝒫𝒬ℛ𝒮𝒯𝒰𝒱𝒲𝒳𝒴𝒵𝒶𝒷𝒸𝒹ℯ𝒻ℊ𝒽𝒾𝒿𝓀𝓁𝓂𝓃ℴ𝓅𝓆𝓇𝓈𝓉𝓊𝓋𝓌𝓍𝓎𝓏",
  bf: "𝐀𝐁𝐂𝐃𝐄𝐅𝐆𝐇𝐈𝐉𝐊𝐋𝐌𝐍𝐎𝐏𝐐𝐑𝐒𝐓𝐔𝐕𝐖𝐗𝐘𝐙𝐚𝐛𝐜𝐝𝐞𝐟𝐠𝐡𝐢𝐣𝐤𝐥𝐦𝐧𝐨𝐩𝐪𝐫𝐬𝐭𝐮𝐯𝐰𝐱𝐲𝐳",
};

type Entry = readonly [name: string, symbol: string];

function pairs(text: string): Entry[] {
  return [...text.matchAll(/(\S+) (\S)/gu)].map(([, name, symbol]) => [name, symbol]);
}

/** Each is named by the plain character that it decomposes to. */
function variants(prefix: string, characters: string): Entry[] {
  return [...characters].map((symbol) => [prefix + symbol.normalize("NFKC"), symbol]);
}

/** From a name without its backslash to its text: `delta` to `δ`, and `^x` to `ˣ`. The commonest come first. */
export const SYMBOLS: ReadonlyMap<string, string> = new Map([
  ...[GREEK, OPERATORS, SIGNS, ACCENTS].flatMap(pairs),
  ...variants("^", RAISED),
  ...variants("_", LOWERED),
  ...pairs(OTHER_SCRIPTS),
  ...Object.entries(ALPHABETS).flatMap(([prefix, letters]) => variants(prefix, letters)),
]);
