// Pieces that several views share.

import { button, h, percent } from "../lib/dom.js";
import { grouped, nameOf, share } from "../lib/format.js";
import { href, remember } from "../lib/route.js";
import { load } from "./states.js";

/** A view's title, and links to its siblings as [path, label]. */
export function heading(title, tabs = [], current) {
  const links = tabs.map(([path, label]) =>
    h("a", { href: href(path), "aria-current": path === current && "page" }, label),
  );
  return h(
    "div.heading",
    {},
    h("h1", {}, title),
    links.length > 0 && h("nav.segments", { "aria-label": title }, links),
  );
}

/** The scientific name, to follow a species' name unless it is that name. */
export function latin(species) {
  return species.common_name && [" ", h("i", {}, species.scientific_name)];
}

export function speciesLink(species) {
  const link = href("/library/species", { name: species.scientific_name });
  return h("span.species", {}, h("a", { href: link }, nameOf(species)), latin(species));
}

export function meter(value, label) {
  return h(
    "span.meter",
    { title: label },
    h("span.track", {}, h("span", { style: { width: percent(value) } })),
    h("b", {}, share(value)),
    h("span.unseen", {}, ` ${label}`),
  );
}

/** A table whose rows become cards on a phone. Columns are [heading, cell of a row, class]. */
export function table(columns, rows) {
  const cells = (row) =>
    columns.map(([label, cell, kind = ""]) => h(`td${kind}`, { "data-label": label }, cell(row)));
  const headings = columns.map(([label, , kind = ""]) => h(`th${kind}`, { scope: "col" }, label));
  return h(
    "table.card",
    {},
    h("thead", {}, h("tr", {}, headings)),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, cells(row))),
    ),
  );
}

/** A list that is read a page at a time, and keeps its page in the address. */
export function paged({ size, page, read, render, nothing }) {
  const element = h("div.paged");
  let number = Math.max(Number.parseInt(page) || 1, 1);

  function go(to = number) {
    number = to;
    return load(element, "Loading…", async (signal) => {
      const offset = (number - 1) * size;
      const { items, total } = await read({ limit: size, offset }, signal);
      if (!total) return nothing();
      const last = Math.ceil(total / size);
      if (number > last) return void go(last);
      const step = (label, target) => {
        const control = button("", () => turn(target), label);
        control.disabled = target < 1 || target > last;
        return control;
      };
      const range = `${offset + 1}–${offset + items.length} of ${grouped(total)}`;
      const steps = [step("Previous", number - 1), h("span", {}, range), step("Next", number + 1)];
      return [render(items), last > 1 && h("nav.pager", { "aria-label": "Pages" }, steps)];
    });
  }

  function turn(to) {
    remember({ page: to > 1 ? to : null });
    go(to);
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  return { element: go(), reload: () => go(), restart: () => turn(1) };
}
