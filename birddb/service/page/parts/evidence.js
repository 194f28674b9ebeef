// Seconds of a query beside the seconds of a reference that they sound like.

import { get } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { baseName, credit, line, share, stretch } from "../lib/format.js";
import { stop } from "../lib/player.js";
import { sonogram } from "./sonogram.js";
import { load } from "./states.js";

const MARGIN_S = 0.5;
const LETTERS = "ABCDEFGH";

/** Where each piece of evidence is in the query, lettered as its button is. */
export function evidenceMarks(evidence) {
  return evidence.map((piece, at) => ({
    start: piece.query_start_s,
    end: piece.query_end_s,
    label: LETTERS[at],
  }));
}

async function pair(piece, query, signal) {
  const reference = await get(`recordings/${piece.recording_id}`, {}, signal);
  // Both get the same margins, so that what matches stands at the same place in each.
  const before = Math.min(MARGIN_S, piece.query_start_s, piece.reference_start_s);
  const room = [query.duration_s - piece.query_end_s, reference.duration_s - piece.reference_end_s];
  const after = Math.max(Math.min(MARGIN_S, ...room), 0);
  const side = (source, start, end, title, detail) =>
    sonogram({
      source,
      start: start - before,
      end: end + after,
      title,
      detail: line(stretch(start, end), detail),
      marks: [{ start, end }],
    });
  return [
    side(query.source, piece.query_start_s, piece.query_end_s, query.title),
    side(
      `recordings/${reference.id}`,
      piece.reference_start_s,
      piece.reference_end_s,
      `Reference ${baseName(piece.recording)}`,
      credit(piece),
    ),
  ];
}

/** `query` is { source, title, duration_s }. Further controls go at the end of the buttons' row. */
export function evidenceOf(evidence, query, ...controls) {
  const shown = h("div.pair");
  const choices = evidence.map((piece, at) =>
    button(
      "",
      () => (stop(), choose(at)),
      h("b", {}, LETTERS[at]),
      `${share(piece.similarity)} alike`,
    ),
  );

  function choose(chosen) {
    choices.forEach((choice, at) => (choice.ariaPressed = String(at === chosen)));
    load(shown, "Loading the reference…", (signal) => pair(evidence[chosen], query, signal));
  }

  if (evidence.length) choose(0);
  const title =
    "The share of bits that the two sounds' codes have in common. Unrelated sounds have 50%.";
  const switcher = evidence.length
    ? h("div.segments.small", { role: "group", "aria-label": "Evidence", title }, choices)
    : h("p.muted", {}, "There are no matching seconds to show.");
  return h(
    "div.evidence",
    {},
    evidence.length > 0 && shown,
    h("div.spread", {}, switcher, controls),
  );
}
