/** Makes a check's site: its message, and the words that give the values in it, the cell and the step. */
import { lineOf, type Span } from "../diagnostics/source.js";
import { withDetails } from "../ir/failures.js";
import type { Scalar, Site } from "../ir/nodes.js";
import { showSize } from "../ir/print.js";
import { DETAILS, type Detail } from "../runtime/host/details.js";
import type { Context } from "./context.js";

/** A value that only the failing cell knows. A host that reads no details prints `otherwise` for it and its label. */
export interface Shown {
  readonly label?: string;
  readonly shown: Scalar;
  readonly otherwise: string;
}

/** A bare scalar is a size. It is printed as a number if the call fixes it, and otherwise as a formula. */
export type MessagePart = string | Scalar | Shown;

const isShown = (part: MessagePart): part is Shown => typeof part !== "string" && "shown" in part;

const position = (detail: number): Detail => ({ detail, as: "position" });

const joined = <T>(lists: readonly (readonly T[])[], separator: T): T[] =>
  lists.flatMap((list, k) => (k > 0 ? [separator, ...list] : list));

/** Says where the failure is. The counters become details later, in passes/details.ts. */
function whereabouts(ctx: Context, fails: Scalar, details: Map<number, Scalar>): (string | Detail)[] {
  const { graph, place } = ctx;
  const indices = graph.indices(Math.min(place.domain.length, DETAILS.values - DETAILS.cell));
  // Along an axis that it does not depend on, it fails in the first cell too.
  for (const index of indices) if (fails.free.includes(index)) details.set(DETAILS.cell + index.axis, index);
  const cell = [
    "cell [",
    ...joined<string | Detail>(
      indices.map(({ axis }) => [position(DETAILS.cell + axis)]),
      ", ",
    ),
    "]",
  ];
  const steps = place.counters
    .filter((counter) => ctx.loopDepths.has(counter))
    .slice(0, DETAILS.cell - DETAILS.steps)
    .map(({ span }, depth) => [
      "step ",
      position(DETAILS.steps + depth),
      ` of the loop at line ${lineOf(span as Span)}`,
    ]);
  const places = [
    ...(indices.some((index) => fails.free.includes(index)) ? [cell] : []),
    ...(fails.known === "call" ? [] : steps),
  ];
  return places.length > 0 ? [" (", ...joined(places, ", "), ")"] : [];
}

/** `numbered` gives the failure, once the site has a number. */
export function detailed(
  ctx: Context,
  parts: readonly MessagePart[],
  fails: Scalar,
): { site: Site; numbered: (site: number) => Scalar } {
  const { graph, span } = ctx;
  const details = new Map<number, Scalar>();
  const plain = (part: MessagePart): string | Scalar =>
    isShown(part) ? part.otherwise : typeof part === "string" || part.known === "call" ? part : showSize(part);
  const asDetail = ({ shown }: Shown): Detail => {
    const value = shown.type === "Float16" ? graph.converted(shown, "Float32") : shown;
    const detail = DETAILS.values + details.size;
    const words = value.type === "Int32" ? [value] : graph.words(value).map((word) => graph.apply("int", word));
    if (detail + words.length > DETAILS.count)
      ctx.refuse(
        "limit",
        `a message can show ${DETAILS.count - DETAILS.values} values, of which a Float64 counts as two`,
      );
    words.forEach((word, k) => details.set(detail + k, word));
    return { detail, as: value.type as Detail["as"] };
  };
  const text = parts.flatMap<string | Scalar | Detail>((part) =>
    isShown(part) ? [part.label ?? "", asDetail(part)] : [plain(part)],
  );
  const where = whereabouts(ctx, fails, details);
  const hasDetails = details.size + where.length > 0;
  return {
    site: { span, message: parts.map(plain), detailed: hasDetails ? [...text, ...where] : undefined },
    numbered: (site) => withDetails(graph, { number: graph.int(site), details }),
  };
}
