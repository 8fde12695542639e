/** The characters that follow a backslash, by the names that Julia's editors give them. */

const GREEK = `alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι kappa κ
  lambda λ mu μ nu ν xi ξ pi π rho ρ sigma σ tau τ upsilon υ phi ϕ varphi φ chi χ psi ψ omega ω
  Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Upsilon Υ Phi Φ Psi Ψ Omega Ω`;

const OTHERS =
  "nabla ∇ partial ∂ infty ∞ sum ∑ prod ∏ int ∫ ell ℓ hbar ħ prime ′ div ÷ xor ⊻ le ≤ ge ≥ ne ≠ in ∈ sqrt √";

/** These join the letter before them. */
const ACCENTS = "bar \u0304 hat \u0302 tilde \u0303 dot \u0307 ddot \u0308 vec \u20d7";

const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ";

const LOWERED = "₀₁₂₃₄₅₆₇₈₉₊ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ";

type Entry = readonly [name: string, symbol: string];

function pairs(text: string): Entry[] {
  return [...text.matchAll(/(\w+) (\S)/gu)].map(([, name, symbol]) => [name, symbol]);
}

/** Each is named by the plain character that it decomposes to. */
function scripts(mark: string, characters: string): Entry[] {
  return [...characters].map((symbol) => [mark + symbol.normalize("NFKC"), symbol]);
}

export const SYMBOLS: readonly Entry[] = [
  ...[GREEK, OTHERS, ACCENTS].flatMap(pairs),
  ...scripts("^", RAISED),
  ...scripts("_", LOWERED),
  ["^-", "⁻"],
  ["_-", "₋"],
];
