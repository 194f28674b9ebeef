// Library: one species.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, line, nameOf } from "../lib/format.js";
import { href } from "../lib/route.js";
import { elevationBars, hourBars, monthBars, placesPlot } from "../parts/charts.js";
import { latin, paged } from "../parts/layout.js";
import { needs } from "../parts/needs.js";
import { recordingFigure } from "../parts/recording.js";
import { empty, load } from "../parts/states.js";

function chart(title, values, draw, lack) {
  const content = values.some(Boolean)
    ? draw(values)
    : h("p.muted.none", {}, `No record has ${lack}.`);
  return h("section.chart", {}, h("h2", {}, title), content);
}

function recordingsOf(species, page) {
  return paged({
    size: 12,
    page,
    read: (paging, signal) =>
      get("recordings", { species: species.scientific_name, ...paging }, signal),
    render: (items) =>
      h(
        "ul.recordings",
        {},
        items.map((one) => h("li.card", {}, recordingFigure(one))),
      ),
    nothing: () =>
      empty("No recordings", "It has no reference with audio, so it is never a candidate."),
  }).element;
}

export function speciesView({ name, page }) {
  const body = load(h("div"), "Loading…", async (signal) => {
    const { species, coverage, places, elevations, hours, months } = await get(
      "species/details",
      { name },
      signal,
    );
    if (body.isConnected) document.title = `${nameOf(species)} · birddb`;
    const facts = line(
      count(species.recordings, "recording"),
      species.without_audio > 0 && `${species.without_audio} more without audio`,
      coverage && count(coverage.recordists, "recordist"),
      species.family,
      species.non_bird && "not a bird",
      species.other_names.length > 0 && `also called ${species.other_names.join(", ")}`,
    );
    const review = href("/review", { species: species.scientific_name });
    return [
      h(
        "div.heading",
        {},
        h("h1.species", {}, nameOf(species), latin(species)),
        h("a", { href: review }, "Review its detections"),
      ),
      h(
        "div.spread.lead",
        {},
        h("p.muted", {}, facts),
        coverage?.lacks.length > 0 &&
          h("div.chips", {}, h("span.muted", {}, "Needs"), needs(coverage)),
      ),
      h(
        "div.card.charts",
        {},
        chart("Places", places, placesPlot, "a position"),
        chart("Elevations", elevations, elevationBars, "an elevation"),
        chart("Hours", hours, hourBars, "a time"),
        chart("Months", months, monthBars, "a date"),
      ),
      h("h2.section", {}, "Recordings"),
      recordingsOf(species, page),
    ];
  });
  return h("div", {}, h("a.back", { href: href("/library") }, "← All species"), body);
}
