// Where and when a species was recorded. The map has no tiles, which would tell their host.

import { h, percent, svg } from "../lib/dom.js";
import { count, degrees, metres, position, ticks } from "../lib/format.js";

const WIDTH = 440;
const HEIGHT = 330;
const LEFT = 46;
const BOTTOM = 22;
const MOST_BANDS = 24;

/** Bars from { value, title, label }, where only some have a label. */
function bars(entries) {
  const most = Math.max(...entries.map((entry) => entry.value));
  const words = (entry) => `${entry.title}: ${count(entry.value, "record")}`;
  const columns = entries.map((entry) =>
    h(
      "div",
      { title: words(entry) },
      entry.value > 0 && h("span.bar", { style: { height: percent(entry.value / most) } }),
      entry.label && h("span.label", {}, entry.label),
    ),
  );
  const description = entries
    .filter((entry) => entry.value)
    .map(words)
    .join("; ");
  return h(
    "div.bars",
    { role: "img", "aria-label": description },
    h("span.most", {}, String(most)),
    columns,
  );
}

export function hourBars(hours) {
  const time = (hour) => `${String(hour).padStart(2, "0")}:00`;
  return bars(
    hours.map((value, hour) => ({ value, title: time(hour), label: hour % 6 === 0 && time(hour) })),
  );
}

export function monthBars(months) {
  const name = (at) => new Date(2000, at).toLocaleString("en", { month: "short" });
  return bars(
    months.map((value, at) => ({ value, title: name(at), label: at % 2 === 0 && name(at) })),
  );
}

export function elevationBars(bands) {
  const low = Math.min(bands[0].from_m, 0);
  const high = Math.max(bands.at(-1).to_m, 1_000);
  const size = [100, 200, 500].find((step) => (high - low) / step <= MOST_BANDS) ?? 1_000;
  const first = Math.floor(low / size);
  const entries = Array.from({ length: Math.ceil(high / size) - first }, (_, at) => {
    const from = (first + at) * size;
    const inside = bands.filter((band) => band.from_m >= from && band.from_m < from + size);
    return {
      value: inside.reduce((sum, band) => sum + band.records, 0),
      title: `${from} to ${metres(from + size)}`,
      label: (first + at) % 5 === 0 && metres(from),
    };
  });
  return bars(entries);
}

/** Where the shortest arc that holds these longitudes starts, which may be east of its end. */
function westEdge(longitudes) {
  const sorted = longitudes.toSorted((a, b) => a - b);
  const gaps = sorted.map((value, at) => value - (at ? sorted[at - 1] : sorted.at(-1) - 360));
  return sorted[gaps.indexOf(Math.max(...gaps))];
}

export function placesPlot(places) {
  const edge = westEdge(places.map((place) => place.longitude));
  const eastward = (place) => place.longitude + (place.longitude < edge ? 360 : 0);
  const range = (values) => [Math.min(...values), Math.max(...values)];
  const [west, east] = range(places.map(eastward));
  const [south, north] = range(places.map((place) => place.latitude));
  const middle = { x: (west + east) / 2, y: (south + north) / 2 };
  const [across, down] = [WIDTH - LEFT, HEIGHT - BOTTOM];
  // A kilometre is as long both ways at the middle latitude.
  const squeeze = Math.max(Math.cos((middle.y * Math.PI) / 180), 0.1);
  const scale =
    0.82 / Math.max(((east - west) * squeeze) / across, (north - south) / down, 1 / down);
  const x = (longitude) => LEFT + across / 2 + (longitude - middle.x) * squeeze * scale;
  const y = (latitude) => down / 2 - (latitude - middle.y) * scale;
  const reach = { x: across / 2 / squeeze / scale, y: down / 2 / scale };

  const meridians = ticks(middle.x - 0.92 * reach.x, middle.x + 0.92 * reach.x, 6).map((value) => [
    svg("line", { x1: x(value), x2: x(value), y1: 0, y2: down }),
    svg(
      "text",
      { x: x(value), y: HEIGHT - 5, "text-anchor": "middle" },
      degrees(((value + 540) % 360) - 180, "EW", 1),
    ),
  ]);
  const parallels = ticks(middle.y - 0.95 * reach.y, middle.y + 0.95 * reach.y, 6)
    .filter((value) => Math.abs(value) <= 90)
    .map((value) => [
      svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, degrees(value, "NS", 1)),
    ]);
  const points = places.map((place) =>
    svg(
      "circle",
      {
        cx: x(eastward(place)),
        cy: y(place.latitude),
        r: Math.min(4 + Math.sqrt(place.records), 14),
      },
      svg("title", {}, `${position(place)}: ${count(place.records, "record")}`),
    ),
  );
  const extent = `${count(places.length, "place")}, from ${degrees(south, "NS", 1)} to ${degrees(north, "NS", 1)}`;
  return svg(
    "svg.places",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": extent },
    svg("rect", { x: LEFT, width: across, height: down, rx: 6 }),
    meridians,
    parallels,
    points,
  );
}
