// Asking for the token.

import { setToken } from "../lib/api.js";
import { field, fill, h } from "../lib/dom.js";
import { refreshOverview } from "../lib/session.js";

const WRONG = "That is not this service's token.";

export function signInView(done) {
  const token = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const keep = h("input", { type: "checkbox" });
  const message = h("p.error", { role: "alert" });

  async function submit(event) {
    event.preventDefault();
    const typed = token.value.trim();
    if (!/^[!-~]+$/.test(typed)) return fill(message, WRONG); // No header could hold it.
    setToken(typed, keep.checked);
    try {
      await refreshOverview();
      done();
    } catch (error) {
      if (error.status === 401) setToken(null);
      fill(message, error.status === 401 ? WRONG : error.message);
    }
  }

  return h(
    "form.card.signin",
    { onsubmit: submit },
    h("h1", {}, "This library is private"),
    h("p.muted", {}, "Enter the token that the service was started with."),
    h("input", { autocomplete: "username", value: "birddb", hidden: true }), // For password managers.
    field("Token", token),
    h("label.check", {}, keep, "Remember it on this device"),
    message,
    h("button.primary", {}, "Open the library"),
  );
}
