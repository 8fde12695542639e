// The table that the editors complete from.
import { expect, test } from "vitest";
import { NAME } from "../../src/parser/tokens.js";
import { SYMBOLS } from "../../src/tools/editor/symbols.js";

test("the names mean what they do in Julia", () => {
  const names = "leq geq neq in epsilon varepsilon phi varphi hbar ^x ^T _a ^- _beta bbR scrL bar".split(" ");
  expect(names.map((name) => SYMBOLS.get(name)).join("")).toBe("≤≥≠∈ϵεϕφħˣᵀₐ⁻ᵦℝℒ\u0304");
});

test("each symbol may be part of a name, unless it is an operator", () => {
  const others = [...SYMBOLS.values()].filter((symbol) => !new RegExp(`^${NAME}$`, "u").test(`a${symbol}`));
  expect([...new Set(others)].join("")).toBe("÷⊻≤≥≠∈√−⋅×");
});
