// Line icons on a grid of 24.

import { svg } from "../lib/dom.js";

const PATHS = {
  play: "M8 5.5v13l11-6.5z",
  stop: "M7 7h10v10H7z",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v3a1 1 0 0 0 1 1h14a1 1 0 0 0 1-1v-3",
  plus: "M12 5v14M5 12h14",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  pin: "M12 21s7-6 7-11a7 7 0 0 0-14 0c0 5 7 11 7 11zM12 9.5v1",
  alert: "M12 4 2.5 20h19zM12 10v5M12 17.5v.1",
  song: "M3 17c3 0 4-4 4.5-9M10 18c3 0 4-6 4.5-13M17 16c2.5 0 3.5-3 4-7",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg(`svg.icon.icon-${name}`, attributes, svg("path", { d: PATHS[name] }));
}
