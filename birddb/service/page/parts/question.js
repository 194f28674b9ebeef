// The form beside an answer: a file, what to ask of it, and where and when it was recorded.

import { field, h } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { icon } from "./icons.js";

const AUDIO = "audio/*,.wav,.flac,.mp3,.ogg,.oga,.opus,.aif,.aiff,.m4a,.aac,.w64";

function text(label, name, placeholder, type = "text") {
  return field(label, h("input", { name, type, placeholder, autocomplete: "off", maxlength: 200 }));
}

function mode(value, label, onchange) {
  const attributes = {
    type: "radio",
    name: "mode",
    value,
    checked: value === "identify",
    onchange,
  };
  return h("label", {}, h("input.unseen", attributes), label);
}

/** Fields stay filled for the next file, so a section must show that even when it is folded. */
function section(title, whenBlank, open, ...content) {
  const state = h("span.muted", {}, whenBlank);
  const oninput = ({ currentTarget }) => {
    const isFilled = [...currentTarget.querySelectorAll("[type=text]")].some((one) => one.value);
    state.className = isFilled ? "chip good" : "muted";
    state.textContent = isFilled ? "filled in" : whenBlank;
  };
  return h("details.card", { open, oninput }, h("summary", {}, title, state), content);
}

/** Calls `chosen` with each file, and `changed` when the question is to be asked again. */
export function questionForm({ chosen, changed }) {
  const { most_upload_mb, longest_s } = session.overview;
  const length = longest_s < 120 ? `${longest_s} s` : `${Math.floor(longest_s / 60)} minutes`;
  const picker = h("input.unseen", { type: "file", accept: AUDIO });
  const drop = h(
    "label.drop",
    {},
    picker,
    icon("upload"),
    h("b", {}, "Drop or choose a recording"),
    h("span", {}, "WAV, FLAC, MP3 or Ogg,", h("br"), `up to ${most_upload_mb} MB and ${length}`),
  );
  const form = h(
    "form.question",
    { onsubmit: (event) => (event.preventDefault(), changed()) },
    drop,
    h(
      "div.segments.wide",
      { role: "radiogroup", "aria-label": "What to ask" },
      mode("identify", "Which bird?", changed),
      mode("detect", "Who sings when?", changed),
    ),
    section(
      "Place and time",
      "optional",
      matchMedia("(min-width: 900px)").matches,
      h(
        "div.fields",
        {},
        text("Latitude", "lat", "e.g. 52.1"),
        text("Longitude", "lon", "e.g. 5.2"),
        text("Elevation, m", "alt", "e.g. 20"),
        text("Time zone", "timezone", "local"),
        text("Date", "date", "YYYY-MM-DD"),
        text("Time", "time", "HH:MM"),
      ),
      h("p.muted", {}, "What the file itself says fills any gaps."),
      h(
        "div.spread",
        {},
        h(
          "label.check",
          {},
          h("input", { type: "checkbox", name: "no_context", onchange: changed }),
          "Sound alone",
        ),
        h("button.small", {}, "Apply"),
      ),
    ),
    session.canWrite &&
      section(
        "Credit",
        "if you add it",
        false,
        h(
          "div.fields",
          {},
          text("Recordist", "recordist"),
          text("Licence", "licence", "e.g. CC BY 4.0"),
        ),
      ),
  );

  function take([file]) {
    if (!file) return;
    chosen(file);
    picker.value = "";
  }

  picker.addEventListener("change", () => take(picker.files));
  return {
    form,
    values: () => Object.fromEntries(new FormData(form)),
    /** Take files that are dropped anywhere, until the signal is aborted. */
    listen(signal) {
      const over = (is) => drop.classList.toggle("over", is);
      addEventListener("dragover", () => over(true), { signal });
      addEventListener("dragleave", () => over(false), { signal });
      addEventListener("drop", (event) => (over(false), take(event.dataTransfer.files)), {
        signal,
      });
    },
  };
}
