// Library: searching species, and those that need more references.

import { get } from "../lib/api.js";
import { h, percent } from "../lib/dom.js";
import { grouped } from "../lib/format.js";
import { remember } from "../lib/route.js";
import { heading, paged, speciesLink, table } from "../parts/layout.js";
import { needs } from "../parts/needs.js";
import { empty } from "../parts/states.js";

const TABS = [
  ["/library", "Species"],
  ["/library/gaps", "Needs references"],
];
const PAGE = 50;
const FEWEST = 5;

function amount({ recordings }, items) {
  const width = percent(recordings / Math.max(FEWEST, ...items.map((one) => one.recordings)));
  const few = recordings < FEWEST;
  return h(
    "span.amount",
    { title: few && "It needs more references." },
    h("span.track", {}, h(few ? "span.few" : "span", { style: { width } })),
    h("b", {}, grouped(recordings)),
  );
}

function emptyLibrary() {
  return empty("The library is empty", "Add labelled recordings with `birddb ingest`.");
}

export function libraryView({ search = "", page }) {
  const input = h("input.search", {
    type: "search",
    value: search,
    maxlength: 200,
    placeholder: "Search by name, code or family",
    "aria-label": "Search species",
    oninput() {
      remember({ search: input.value });
      list.restart();
    },
  });
  const remarks = (one) => one.non_bird && h("span.chip", {}, "Not a bird");
  const columns = (items) =>
    [
      ["Species", (one) => h("div.chips", {}, speciesLink(one), remarks(one))],
      items.some((one) => one.family) && ["Family", (one) => one.family],
      items.some((one) => one.without_audio) && [
        "Without audio",
        (one) => grouped(one.without_audio),
        ".number",
      ],
      ["Recordings", (one) => amount(one, items), ".number"],
    ].filter(Boolean);
  const list = paged({
    size: PAGE,
    page,
    read: (paging, signal) => get("species", { search: input.value, ...paging }, signal),
    render: (items) => table(columns(items), items),
    nothing: () =>
      input.value
        ? empty("No species found", `None in the library is called “${input.value}”.`)
        : emptyLibrary(),
  });
  return h("div", {}, heading("Library", TABS, "/library"), input, list.element);
}

export function gapsView({ page }) {
  const columns = [
    ["Species", speciesLink],
    ["References", (one) => grouped(one.with_audio), ".number"],
    ["Recordists", (one) => grouped(one.recordists), ".number"],
    ["Places", (one) => grouped(one.places), ".number"],
    ["Needs", (one) => h("div.chips", {}, needs(one))],
  ];
  const list = paged({
    size: PAGE,
    page,
    read: (paging, signal) => get("gaps", paging, signal),
    render: (items) => table(columns, items),
    nothing: () => empty("Nothing is lacking", "No species in the library needs more references."),
  });
  const lead =
    "A species is well covered by five references, from three recordists, three places and two seasons, with song and call.";
  return h(
    "div",
    {},
    heading("Library", TABS, "/library/gaps"),
    h("p.muted.lead", {}, lead),
    list.element,
  );
}
