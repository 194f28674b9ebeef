// Review: references that the audit suspects.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { baseName, line } from "../lib/format.js";
import { heading, speciesLink } from "../parts/layout.js";
import { queue, REVIEW_TABS } from "../parts/queue.js";
import { recordingFigure } from "../parts/recording.js";
import { empty, load } from "../parts/states.js";

const POLL_MS = 700;
const HINT = "Remove takes it out of the library, and leaves its file alone.";

function verdict(action) {
  return (item, values) => post(`recordings/${item.recording_id}/review`, { action, ...values });
}

// The audit lists both of a pair, and removing each in turn would leave no copy.
async function remove(item, values, statusOf) {
  if (item.problem === "duplicate" && statusOf(item.like_recording_id) === "Removed") {
    throw new Error("You removed the recording that this one repeats, so it is no duplicate now.");
  }
  return verdict("reject")(item, values);
}

const ACTIONS = [
  { key: "c", label: "Confirm", done: "Confirmed", tone: ".primary", send: verdict("confirm") },
  { key: "x", label: "Remove", done: "Removed", send: remove },
  { key: "l", label: "Relabel", done: "Confirmed", picks: true, send: verdict("relabel") },
];

function row(item) {
  const doubt = item.problem === "duplicate" ? "repeats another" : `like ${item.resembles}`;
  return [h("b", {}, item.scientific_name), h("span.muted", {}, line(doubt, baseName(item.path)))];
}

async function detail(item, signal) {
  const [suspect, like] = await Promise.all(
    [item.recording_id, item.like_recording_id].map((id) => get(`recordings/${id}`, {}, signal)),
  );
  const repeats = item.problem === "duplicate";
  const figure = (recording, role, name) =>
    recordingFigure(recording, {
      title: `${role} ${name}: ${baseName(recording.path)}`,
      tall: true,
    });
  return [
    h(
      "header.spread",
      {},
      h("h2", {}, speciesLink(suspect)),
      h("span.chip.warn", {}, repeats ? "Probably a duplicate" : "Perhaps mislabelled"),
    ),
    h(
      "div.pair.stacked",
      {},
      figure(suspect, "Labelled", item.scientific_name),
      figure(like, repeats ? "Repeats" : "Sounds like", item.resembles),
    ),
  ];
}

const read = (offset) => get("suspects", { wait: false, limit: 50, offset });

export function suspectsView({ id }, signal) {
  const notice = h("p.muted.lead");
  const kind = {
    read,
    id: (item) => item.recording_id,
    row,
    detail,
    status() {},
    actions: ACTIONS,
    hint: HINT,
  };
  const body = load(
    h("div"),
    "Auditing: identifying each reference from all the others…",
    async () => {
      let page = await read(0);
      while (page.auditing && !page.total && !signal.aborted) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        page = await read(0);
      }
      if (!page.total)
        return empty("No suspects", "No reference stands out as mislabelled or repeated.");
      fill(
        notice,
        "These references sound more like another species than their own, or repeat another.",
        page.auditing && " They are from the last audit; a new one is under way.",
      );
      return queue(kind, page, id, signal);
    },
  );
  return h("div", {}, heading("Review", REVIEW_TABS, "/review/references"), notice, body);
}
