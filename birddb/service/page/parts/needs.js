// What a species' references lack, as chips.

import { h } from "../lib/dom.js";

export function needs({ lacks, known_from, missing_seasons, missing_sound_types }) {
  if (known_from !== "audio") {
    return h(
      "span.chip.warn",
      {},
      known_from === "metadata" ? "any audio" : "any reference: only heard in the background",
    );
  }
  const words = {
    seasons: missing_seasons.length > 3 ? "dates" : "other seasons",
    "sound types": missing_sound_types.map((type) => `${type}s`).join(" and "),
  };
  return lacks.map((lack) =>
    h(
      `span.chip${lack === "references" ? ".warn" : ""}`,
      { title: lack === "seasons" && `None from ${missing_seasons.join(", ")}` },
      words[lack] ?? `more ${lack}`,
    ),
  );
}
