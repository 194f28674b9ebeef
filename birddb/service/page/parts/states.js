// Busy, empty and failed, and passing messages.

import { button, fill, h, prose } from "../lib/dom.js";
import { icon } from "./icons.js";

export function busy(text) {
  return h("div.state.busy", { role: "status" }, h("span.spinner"), h("p", {}, text));
}

export function empty(title, ...texts) {
  return h("div.state", {}, icon("song"), h("h2", {}, title), h("p", {}, texts.map(prose)));
}

export function failure(error, retry) {
  const title = error.status === 503 ? "The database is away" : "That did not work";
  return h(
    "div.state.failed",
    { role: "alert" },
    icon("alert"),
    h("h2", {}, title),
    h("p", {}, prose(error.message)),
    retry && button("", retry, "Try again"),
  );
}

const loading = new WeakMap();

/** Fill an element with what `make` gives, unless a later load overtakes it. Return the element. */
export function load(element, text, make) {
  loading.get(element)?.abort();
  const controller = new AbortController();
  loading.set(element, controller);
  element.ariaBusy = "true";
  // What is there stays for a moment, so that a quick answer does not flash.
  const delay = element.hasChildNodes() ? 250 : 0;
  const timer = setTimeout(() => controller.signal.aborted || fill(element, busy(text)), delay);
  make(controller.signal)
    .catch((error) => failure(error, () => load(element, text, make)))
    .then((content) => {
      clearTimeout(timer);
      if (controller.signal.aborted) return;
      element.ariaBusy = null;
      fill(element, content);
    });
  return element;
}

let fading;

/** Say something in passing, with an optional [label, function] to act on it. */
export function toast(text, { action, failed = false } = {}) {
  const shelf = document.getElementById("toasts");
  const close = () => fill(shelf);
  fill(
    shelf,
    h(
      `div.toast${failed ? ".failed" : ""}`,
      {},
      h("span", {}, prose(text)),
      action && button("", () => (close(), action[1]()), action[0]),
      button("", close, "Close"),
    ),
  );
  clearTimeout(fading);
  if (!failed) fading = setTimeout(close, action ? 12_000 : 4_000);
}

export function complain(error) {
  toast(error.message, { failed: true });
}

/** Make a click handler that holds its button while it works, and reports a failure. */
export function working(work) {
  return async ({ currentTarget: control }) => {
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    await work().catch(complain);
    control.ariaBusy = null;
  };
}
