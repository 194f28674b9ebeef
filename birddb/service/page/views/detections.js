// Review: stored detections.

import { get, post } from "../lib/api.js";
import { field, h } from "../lib/dom.js";
import { baseName, clock, line, nameOf, share, stretch } from "../lib/format.js";
import { currentRoute, remember } from "../lib/route.js";
import { session } from "../lib/session.js";
import { evidenceOf } from "../parts/evidence.js";
import { heading, meter, speciesLink } from "../parts/layout.js";
import { pickSpecies } from "../parts/picker.js";
import { queue, REVIEW_TABS } from "../parts/queue.js";
import { sonogram } from "../parts/sonogram.js";
import { complain, empty, load } from "../parts/states.js";

const PAGE = 50;
const MARGIN_S = 2;
const HINT = "Teach confirms it, and keeps its clip as a reference.";
const DEFAULTS = {
  review: "unreviewed",
  order: "confidence",
  species: "",
  site: "",
  min_confidence: "",
};

function verdict(action) {
  return (item, values) => post(`detections/${item.id}/review`, { action, ...values });
}

const ACTIONS = [
  { key: "c", label: "Confirm", done: "Confirmed", tone: ".primary", send: verdict("confirm") },
  { key: "x", label: "Reject", done: "Rejected", send: verdict("reject") },
  { key: "l", label: "Relabel", done: "Confirmed", picks: true, send: verdict("relabel") },
  {
    key: "t",
    label: "Teach",
    done: "Taught",
    send: (item, values) => post(`detections/${item.id}/teach`, values),
  },
];

function when({ starts_at }) {
  return starts_at && `${starts_at.slice(0, 10)} ${starts_at.slice(11, 16)}`;
}

function row(item) {
  return [
    h("b", {}, nameOf(item)),
    h("span.figure", {}, share(item.confidence)),
    h(
      "span.muted",
      {},
      line(item.site, when(item) || `${baseName(item.file)} ${clock(item.start)}`),
    ),
  ];
}

async function detail(item) {
  const source = `detections/${item.id}`;
  return [
    h("header.spread", {}, h("h2", {}, speciesLink(item)), meter(item.confidence, "confidence")),
    sonogram({
      source,
      start: Math.max(item.start - MARGIN_S, 0),
      end: Math.min(item.end + MARGIN_S, item.file_duration_s),
      title: baseName(item.file),
      detail: line(stretch(item.start, item.end), item.site, when(item)),
      marks: [item],
      tall: true,
    }),
    evidenceOf(item.evidence, { source, title: "Detection", duration_s: item.file_duration_s }),
  ];
}

function status({ review, relabelled_as }) {
  return { confirmed: "Confirmed", rejected: "Rejected", relabelled: `Now ${relabelled_as}` }[
    review
  ];
}

function filtersOf(filters, change) {
  const select = (label, name, options) => {
    const known = options.some(([value]) => value === filters[name]);
    const all = known ? options : [...options, [filters[name], filters[name]]];
    const choices = all.map(([value, text]) =>
      h("option", { value, selected: value === filters[name] }, text),
    );
    return field(label, h("select", { onchange: ({ target }) => change(name, target) }, choices));
  };
  const site = select("Site", "site", [["", "All sites"]]);
  get("sites", { limit: 500 }).then(
    ({ items }) => {
      const others = items.filter(({ name }) => name !== filters.site);
      site.lastChild.append(...others.map(({ name }) => h("option", { value: name }, name)));
    },
    () => {},
  );
  const species = h("button.choice", { type: "button" }, filters.species || "All species");
  species.addEventListener("click", async () => {
    species.value = (await pickSpecies("Show only", { asFilter: true })) ?? filters.species;
    species.textContent = species.value || "All species";
    change("species", species);
  });
  const name = h("input", { value: session.name, maxlength: 200, placeholder: "for the history" });
  name.addEventListener("input", () => (session.name = name.value));
  return h(
    "div.filters",
    {},
    select("Show", "review", [
      ["unreviewed", "Unreviewed"],
      ["confirmed", "Confirmed"],
      ["rejected", "Rejected"],
      ["relabelled", "Relabelled"],
      ["all", "All"],
    ]),
    field("Species", species),
    site,
    select("Confidence", "min_confidence", [
      ["", "Any"],
      ...[0.5, 0.7, 0.9].map((v) => [String(v), `${share(v)} or more`]),
    ]),
    select("Order", "order", [
      ["confidence", "Surest first"],
      ["time", "By file and time"],
    ]),
    session.canWrite && field("Your name", name),
  );
}

async function nothing() {
  if ((await get("detections", { review: "all", limit: 1 })).total) {
    return empty("Nothing to review here", "No stored detection passes these filters.");
  }
  return empty(
    "No detections yet",
    "Run `birddb detect FOLDER` on field recordings, and their events appear here.",
  );
}

export function detectionsView(parameters, signal) {
  const filters = Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, usual]) => [name, parameters[name] ?? usual]),
  );
  const body = h("div");
  let byPointer = false;
  const read = (offset) => get("detections", { ...filters, limit: PAGE, offset });

  function show() {
    load(body, "Loading detections…", async (overtaken) => {
      const { id } = currentRoute().parameters;
      const page = await read(0);
      // A link leads to its detection even when that is further down, or has been decided.
      if (id && !page.items.some((item) => String(item.id) === id)) {
        page.linked = await get(`detections/${Number(id)}`).catch(complain);
      }
      if (!page.linked && !page.items.some((item) => item.id)) return nothing();
      const kind = {
        read,
        id: (item) => item.id,
        row,
        detail,
        status,
        actions: ACTIONS,
        hint: HINT,
      };
      return queue(kind, page, id, AbortSignal.any([signal, overtaken]));
    });
    return body;
  }

  function change(name, control) {
    filters[name] = control.value;
    remember({ [name]: control.value === DEFAULTS[name] ? null : control.value, id: null });
    if (byPointer) control.blur(); // The keys are then the queue's again.
    show();
  }

  return h(
    "div",
    { onpointerdown: () => (byPointer = true), onkeydown: () => (byPointer = false) },
    heading("Review", REVIEW_TABS, "/review"),
    filtersOf(filters, change),
    show(),
  );
}
