// An identification: the verdict, what the context changed, and each candidate's evidence.

import { button, h, prose } from "../lib/dom.js";
import { grouped, line, metres, nameOf, ordinal, position } from "../lib/format.js";
import { evidenceMarks, evidenceOf } from "./evidence.js";
import { icon } from "./icons.js";
import { meter, speciesLink } from "./layout.js";
import { working } from "./states.js";

const VERDICTS = {
  match: ["Match", ".good", (name) => name],
  uncertain: ["Uncertain", ".warn", (name) => `Perhaps ${name}`],
  no_match: ["No match", ".bad", () => "Nothing in the library fits"],
};

function contextLine({ context, candidates }, bySound) {
  if (!candidates.length) return null;
  if (!context) return h("p.context", {}, icon("pin"), "Ranked on sound alone.");
  const given = line(position(context), metres(context.elevation_m), context.time?.slice(0, 5));
  const hasPlace = context.latitude != null || context.elevation_m != null;
  const subject = hasPlace ? (context.time ? "Place and time" : "The place") : "The time";
  let effect = "did not change the order.";
  if (candidates[0].audio_rank !== 1 && bySound) {
    effect = `changed the answer: on sound alone it is ${nameOf(bySound)}.`;
  } else if (candidates.some((candidate, at) => candidate.audio_rank !== at + 1)) {
    effect = "reordered the runners-up.";
  }
  return h("p.context", {}, icon("pin"), `${subject} (${given}) ${effect}`);
}

/** `bySound` is the best candidate on sound alone, if that is another. */
export function verdictOf(answer, bySound) {
  const [word, tone, headline] = VERDICTS[answer.verdict];
  const [best] = answer.candidates;
  return h(
    "div.verdict",
    { role: "status" },
    h("h2", {}, h(`span.chip${tone}`, {}, word), " ", headline(best && nameOf(best))),
    answer.note && h("p", {}, prose(answer.note)),
    contextLine(answer, bySound),
  );
}

function remarks(candidate, rank) {
  const { audio_rank, distance_km, note, non_bird } = candidate;
  const distance = distance_km != null && grouped(Math.round(distance_km));
  return [
    audio_rank !== rank &&
      h(
        `span.chip${rank < audio_rank ? ".good" : ".warn"}`,
        {},
        icon(rank < audio_rank ? "up" : "down"),
        `${ordinal(audio_rank)} on sound alone`,
      ),
    distance &&
      !note?.includes(" km") &&
      h("span.chip", {}, `${distance} km from its nearest record`),
    note && h("span.chip.warn", {}, note),
    non_bird && h("span.chip", {}, "Not a bird"),
  ];
}

/** `mark` shows a candidate's evidence in the whole query. `add` is absent if that is not allowed. */
export function candidatesOf(answer, query, { mark, add }) {
  const cards = answer.candidates.map((candidate, at) => {
    const show = () => mark(evidenceMarks(candidate.evidence), nameOf(candidate));
    if (!at) show();
    const teach = working(() => add(candidate.scientific_name));
    return h(
      "li.card.candidate",
      { onpointerenter: show, onfocusin: show },
      h(
        "header",
        {},
        h("span.rank", {}, String(at + 1)),
        h("h3", {}, speciesLink(candidate)),
        h("div.chips", {}, remarks(candidate, at + 1)),
        candidate.confidence == null
          ? h("span.muted.meter", {}, `score ${candidate.score.toPrecision(2)}`)
          : meter(candidate.confidence, "confidence"),
      ),
      evidenceOf(
        candidate.evidence,
        query,
        add && button(".small", teach, icon("plus"), `Add as ${nameOf(candidate)}`),
      ),
    );
  });
  return h("ol.candidates", {}, cards);
}
