// Choosing a species by any of its names, or typing a new one.

import { get } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { count, nameOf } from "../lib/format.js";
import { latin } from "./layout.js";

const MOST = 7;

/** Resolve to a scientific name, or to null if cancelled. A filter offers all species, as "". */
export function pickSpecies(title, { asFilter = false } = {}) {
  const input = h("input", {
    type: "text",
    role: "combobox",
    maxlength: 200,
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Common name, scientific name or code",
    "aria-label": "Species",
    "aria-controls": "species-options",
    "aria-expanded": "true",
    oninput: () => (searching = search()),
    onkeydown: steer,
  });
  const list = h("ul.options", { id: "species-options", role: "listbox", "aria-label": "Species" });
  const message = h("p.muted", { role: "status" });
  const dialog = h(
    "dialog.picker",
    { "aria-label": title },
    h(
      "div.spread",
      {},
      h("h2", {}, title),
      button(".quiet", () => dialog.close(), "Cancel"),
    ),
    input,
    list,
    message,
  );
  let names = [];
  let chosen = 0;
  let picked = null;

  function pick(name) {
    picked = name;
    dialog.close();
  }

  function option([name, label, detail], at) {
    const attributes = { id: `species-${at}`, role: "option", onclick: () => pick(name) };
    return h("li", attributes, h("span.species", {}, label), h("span.muted", {}, detail));
  }

  async function search() {
    const typed = input.value;
    const text = typed.trim();
    const found = await get("species", {
      search: text,
      everything: text !== "",
      limit: MOST,
    }).catch((error) => ({ error, items: [] }));
    if (typed !== input.value) return;
    const rows = found.items.map((one) => [
      one.scientific_name,
      [nameOf(one), latin(one)],
      count(one.recordings, "recording"),
    ]);
    const known = found.items.flatMap((one) => [one.scientific_name, nameOf(one)]);
    if (
      !asFilter &&
      text &&
      !found.error &&
      !known.some((n) => n.toLowerCase() === text.toLowerCase())
    ) {
      rows.push([text, `“${text}”`, "as a new label"]);
    }
    if (asFilter && !text) rows.unshift(["", "All species"]);
    names = rows.map(([name]) => name);
    fill(list, rows.map(option));
    fill(message, found.error?.message ?? (rows.length ? "" : "No species has that name."));
    highlight(0);
  }

  function highlight(at) {
    chosen = (at + names.length) % (names.length || 1);
    [...list.children].forEach((item, place) => (item.ariaSelected = String(place === chosen)));
    input.setAttribute("aria-activedescendant", names.length ? `species-${chosen}` : "");
  }

  async function steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    await searching; // A quick typist means the list for all that was typed.
    if (step) highlight(chosen + step);
    else if (names.length) pick(names[chosen]);
  }

  let searching = search();
  document.body.append(dialog);
  dialog.showModal();
  input.focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(picked);
    }),
  );
}
