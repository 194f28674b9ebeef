// The detections in an upload, each of which opens on its evidence.

import { button, h, prose } from "../lib/dom.js";
import { count, nameOf, stretch } from "../lib/format.js";
import { evidenceOf } from "./evidence.js";
import { icon } from "./icons.js";
import { latin, meter } from "./layout.js";
import { working } from "./states.js";

export function summaryOf(events) {
  const species = new Set(events.map((event) => event.scientific_name)).size;
  return h(
    "div.verdict",
    { role: "status" },
    h(
      "h2",
      {},
      events.length ? `${count(events.length, "event")} of ${species} species` : "No events",
    ),
    h(
      "p",
      {},
      events.length
        ? prose("Nothing is stored. To keep events for review, run `birddb detect`.")
        : "Nothing in it is enough like the library's references.",
    ),
  );
}

/** Takes what `candidatesOf` does. */
export function eventsOf(events, query, { mark, add }) {
  const markAll = (open) =>
    mark(events.map((one) => ({ ...one, label: one === open && nameOf(one) })));
  markAll();
  const rows = events.map((event) => {
    const seconds = { start_s: event.start, end_s: event.end };
    const teach = working(() => add(event.scientific_name, seconds));
    const row = h(
      "details.event",
      { name: "event" },
      h(
        "summary",
        {},
        h("span.when", {}, stretch(event.start, event.end)),
        h("span.species", {}, h("b", {}, nameOf(event)), latin(event)),
        meter(event.confidence, "confidence"),
      ),
    );
    row.addEventListener("toggle", () => {
      if (!row.open) return;
      markAll(event);
      if (row.children.length > 1) return;
      const control =
        add && button(".small", teach, icon("plus"), `Add these seconds as ${nameOf(event)}`);
      row.append(evidenceOf(event.evidence, query, control));
    });
    return row;
  });
  return events.length > 0 && h("div.card.events", {}, rows);
}
