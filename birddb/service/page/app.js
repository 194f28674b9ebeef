// Shows the view that the address names.

import { onUnauthorised } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { count, grouped } from "./lib/format.js";
import { stop } from "./lib/player.js";
import { currentRoute } from "./lib/route.js";
import { session, onOverview, refreshOverview } from "./lib/session.js";
import { busy, empty, failure } from "./parts/states.js";
import { detectionsView } from "./views/detections.js";
import { historyView } from "./views/history.js";
import { identifyView } from "./views/identify.js";
import { gapsView, libraryView } from "./views/library.js";
import { signInView } from "./views/signin.js";
import { speciesView } from "./views/species.js";
import { suspectsView } from "./views/suspects.js";

// A view takes the address's parameters and a signal that it has been left, and gives an element.
const VIEWS = new Map([
  ["/identify", identifyView],
  ["/review", detectionsView],
  ["/review/references", suspectsView],
  ["/review/history", historyView],
  ["/library", libraryView],
  ["/library/gaps", gapsView],
  ["/library/species", speciesView],
]);

const main = document.getElementById("view");
let leaving = new AbortController();

function leave() {
  stop();
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

function present(view) {
  fill(main, view);
  document.title = `${main.querySelector("h1")?.textContent ?? "Not found"} · birddb`;
}

async function show() {
  const signal = leave();
  const { path, parameters } = currentRoute();
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = path.startsWith(link.hash.slice(1)) ? "page" : null;
  }
  if (!session.overview) {
    fill(main, busy("Opening the library…"));
    try {
      await refreshOverview();
    } catch (error) {
      if (!signal.aborted) fill(main, failure(error, show));
    }
    if (signal.aborted || !session.overview) return;
  }
  const view = VIEWS.get(path) ?? (() => empty("There is no such page", "Choose one above."));
  present(view(parameters, signal));
}

onOverview(({ recordings, species, read_only }) =>
  fill(
    document.getElementById("overview"),
    h("span", {}, `${count(recordings, "recording")} of ${grouped(species)} species`),
    read_only && h("span.chip.warn", {}, "Read-only"),
  ),
);

onUnauthorised(() => {
  if (main.querySelector(".signin")) return;
  leave();
  present(signInView(show));
});

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
});
// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
