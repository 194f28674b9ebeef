// Review: every decision, and undoing one.

import { get, post } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { line, stretch } from "../lib/format.js";
import { decided, session } from "../lib/session.js";
import { heading, paged, table } from "../parts/layout.js";
import { REVIEW_TABS } from "../parts/queue.js";
import { empty, toast, working } from "../parts/states.js";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function what({ action, field_recording_id, recording_id }) {
  if (field_recording_id && recording_id) return ["Taught", ".good"];
  return {
    add: ["Added", ".good"],
    confirm: ["Confirmed", ".good"],
    reject: [field_recording_id ? "Rejected" : "Removed", ".bad"],
    relabel: ["Relabelled", ".warn"],
  }[action];
}

function summary(decision) {
  const [word, tone] = what(decision);
  const names = [decision.scientific_name, decision.relabelled_as].filter(Boolean).join(" → ");
  return [
    h(`span.chip${decision.undone_at ? "" : tone}`, {}, word),
    " ",
    h(decision.undone_at ? "s" : "b", {}, names),
  ];
}

export function historyView({ page }) {
  function undoing(decision) {
    if (decision.undone_at) return h("span.muted", {}, "Undone");
    const undo = working(async () => {
      decided(await post(`decisions/${decision.id}/undo`));
      toast(`Decision ${decision.id} is undone.`);
      list.reload();
    });
    return session.canWrite && button(".small", undo, "Undo");
  }

  const columns = [
    ["Decision", summary],
    [
      "Audio",
      (d) => line(d.file, d.start_s != null && d.end_s != null && stretch(d.start_s, d.end_s)),
    ],
    ["By", (d) => line(d.made_by, WHEN.format(new Date(d.made_at)))],
    ["No.", (d) => String(d.id), ".number"],
    ["Status", undoing, ".number.bare"],
  ];
  const list = paged({
    size: 50,
    page,
    read: (paging, signal) => get("decisions", paging, signal),
    render: (items) => table(columns, items),
    nothing: () =>
      empty(
        "No decisions yet",
        "Whatever is confirmed, rejected, relabelled or added is listed here, and can be undone.",
      ),
  });
  return h("div", {}, heading("Review", REVIEW_TABS, "/review/history"), list.element);
}
