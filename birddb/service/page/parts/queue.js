// Going through things to review, by keyboard or by touch.

import { post } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { grouped } from "../lib/format.js";
import { stop } from "../lib/player.js";
import { remember } from "../lib/route.js";
import { decided, session } from "../lib/session.js";
import { pickSpecies } from "./picker.js";
import { complain, load, toast } from "./states.js";

export const REVIEW_TABS = [
  ["/review", "Detections"],
  ["/review/references", "Suspects"],
  ["/review/history", "History"],
];
const TONES = { Confirmed: ".good", Taught: ".good", Rejected: ".bad", Removed: ".bad" };
const ARROWS = { arrowdown: "j", arrowright: "j", arrowup: "k", arrowleft: "k" };

/**
 * `kind` says what is being reviewed:
 *   read(offset)   a page of it
 *   id, row, detail, status   of one item; `status` is what was made of it before
 *   hint           a sentence on the least obvious action
 *   actions        { key, label, done, tone, picks, send(item, values, statusOf) }
 */
export function queue(kind, firstPage, startAt, signal) {
  const entries = [];
  const history = [];
  const list = h("ol.rows");
  const progress = h("p.muted", { role: "status" });
  const more = button(".quiet", () => inTurn(extend), "Load more");
  const detail = h("div.detail");
  const keys = new Map();
  let current = null;
  let readUntil = 0;
  let decidedBefore = 0;
  let pending = Promise.resolve();

  // Keys are taken in order, so that typing ahead of the service decides the right items.
  function inTurn(work) {
    pending = pending.then(() => signal.aborted || work()).catch(complain);
  }

  function append({ items, total, linked }, offset) {
    const known = new Set(entries.map((entry) => kind.id(entry.item)));
    for (const item of linked ? [linked, ...items] : items) {
      if (!kind.id(item) || known.has(kind.id(item))) continue;
      known.add(kind.id(item));
      const entry = { item, status: kind.status(item) };
      entry.row = button(".row", () => inTurn(() => select(entry)));
      entry.row.tabIndex = -1;
      entries.push(entry);
      list.append(h("li", {}, entry.row));
      paint(entry);
    }
    readUntil = offset + items.length;
    decidedBefore = left().size;
    more.hidden = offset + items.length >= total;
  }

  // What has been decided may have left the service's list, and moved the rest up.
  const left = () => new Set(history.map((step) => step.entry));

  async function extend() {
    const before = entries.length;
    let offset = Math.max(readUntil - Math.max(left().size - decidedBefore, 0), 0);
    do {
      const page = await kind.read(offset);
      append(page, offset);
      offset += page.items.length;
    } while (entries.length === before && !more.hidden);
  }

  function paint(entry) {
    const chip = entry.status && h(`span.chip${TONES[entry.status] ?? ".warn"}`, {}, entry.status);
    fill(entry.row, kind.row(entry.item), chip);
    const total = grouped(firstPage.total);
    // How many of the unread pages were decided earlier is not known.
    const isFresh = !firstPage.items.some(kind.status);
    fill(progress, isFresh ? `${left().size} of ${total} decided` : `${total} in this list`);
  }

  function select(entry) {
    stop();
    const hadFocus = document.activeElement.closest(".queue");
    if (current) Object.assign(current.row, { ariaCurrent: null, tabIndex: -1 });
    current = entry;
    Object.assign(entry.row, { ariaCurrent: "true", tabIndex: 0 });
    if (hadFocus) entry.row.focus({ preventScroll: true });
    const { offsetTop, offsetLeft } = entry.row.parentElement;
    list.scrollTo({ top: offsetTop - list.clientHeight / 3, left: offsetLeft - 32 });
    if (!signal.aborted) remember({ id: kind.id(entry.item) });
    fill(detail);
    load(detail, "Loading…", (overtaken) => kind.detail(entry.item, overtaken));
  }

  async function move(step) {
    const at = entries.indexOf(current) + step;
    if (at >= entries.length && !more.hidden) await extend();
    if (entries[at]) select(entries[at]);
    return Boolean(entries[at]);
  }

  const statusOf = (id) => entries.find((entry) => kind.id(entry.item) === id)?.status;

  async function decide(action) {
    const entry = current;
    const species = action.picks ? await pickSpecies(`${action.label} as`) : undefined;
    if (species === null) return;
    detail.ariaBusy = "true";
    const decision = await action
      .send(entry.item, { species, by: session.name }, statusOf)
      .finally(() => (detail.ariaBusy = null));
    const isRelabel = action.picks && decision.action === "relabel";
    const status = isRelabel ? `Now ${decision.relabelled_as}` : action.done;
    // Saying the same again gives the earlier decision, which is not this reviewer's to undo.
    if (status !== entry.status && !history.some((step) => step.id === decision.id)) {
      history.push({ entry, id: decided(decision).id, before: entry.status });
    }
    entry.status = status;
    paint(entry);
    if (decision.notes.length) toast(decision.notes.join(" "));
    if (!(await move(1))) toast("That was the last one in this list.");
  }

  async function undo() {
    const step = history.at(-1);
    if (!step) return toast("Nothing to undo here. Earlier decisions are under History.");
    decided(await post(`decisions/${step.id}/undo`));
    history.pop();
    step.entry.status = step.before;
    paint(step.entry);
    select(step.entry);
    toast("Undone.");
  }

  function control(key, label, work, tone = "") {
    keys.set(key, () => inTurn(work));
    const element = button(
      tone,
      keys.get(key),
      label,
      h("kbd", { "aria-hidden": "true" }, key.toUpperCase()),
    );
    element.ariaKeyShortcuts = key;
    return element;
  }

  function press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    if (event.target.closest("input, select, dialog")) return;
    const key = ARROWS[event.key.toLowerCase()] ?? event.key.toLowerCase();
    if (!keys.has(key) || (key === " " && event.target.closest("button:not(.row), summary")))
      return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) keys.get(key)();
  }

  keys.set(" ", () => detail.querySelector(".sonogram")?.toggle());
  keys.set("r", () => [...detail.querySelectorAll(".pair .sonogram")].at(-1)?.toggle());
  const toolbar = h(
    "div.toolbar",
    { role: "group", "aria-label": "Decide" },
    session.canWrite
      ? h(
          "div.decisions",
          {},
          kind.actions.map((a) => control(a.key, a.label, () => decide(a), a.tone)),
        )
      : h("p.muted", {}, "This service is read-only, so you can listen but not decide."),
    h(
      "div.steps",
      {},
      session.canWrite && control("u", "Undo", undo, ".quiet"),
      control("k", "Back", () => move(-1), ".quiet"),
      control("j", "Next", () => move(1), ".quiet"),
    ),
  );
  const hint = h(
    "p.hint.spread.muted",
    {},
    session.canWrite && h("span", {}, kind.hint),
    h(
      "span.keys",
      {},
      h("kbd", {}, "Space"),
      " plays it, and ",
      h("kbd", {}, "R"),
      " the reference.",
    ),
  );
  addEventListener("keydown", press, { signal });
  append(firstPage, 0);
  select(entries.find((entry) => String(kind.id(entry.item)) === startAt) ?? entries[0]);
  return h(
    "div.queue",
    {},
    h("div.card.waiting-list", {}, h("div.spread", {}, progress, more), list),
    h("div.card.bench", {}, detail, hint, toolbar),
  );
}
