// A reference, to see and hear.

import { baseName, clock, credit, line, metres, position } from "../lib/format.js";
import { sonogram } from "./sonogram.js";

export function recordingFigure(recording, { title = baseName(recording.path), tall } = {}) {
  const facts = line(
    clock(recording.duration_s),
    recording.sound_type,
    [recording.recorded_on, recording.local_time?.slice(0, 5)].filter(Boolean).join(" "),
    position(recording),
    metres(recording.elevation_m),
  );
  const own = recording.spans.filter((span) => span.species === recording.scientific_name);
  return sonogram({
    source: `recordings/${recording.id}`,
    start: 0,
    end: recording.duration_s,
    title,
    detail: `${credit(recording)}\n${facts}`,
    marks: own.map((span) => ({ start: span.start_s, end: span.end_s })),
    tall,
  });
}
