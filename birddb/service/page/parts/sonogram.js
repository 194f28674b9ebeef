// A spectrogram with axes, marked stretches and a playhead. A click plays from that moment.

import { getMedia } from "../lib/api.js";
import { button, fill, h, percent, prose } from "../lib/dom.js";
import { clock, multiples, stretch } from "../lib/format.js";
import { play, stop } from "../lib/player.js";
import { icon } from "./icons.js";
import { complain } from "./states.js";

const HIGHEST_KHZ = 12;
const STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21_600];
const TICK_PX = 76;

/**
 * Show `start` to `end` seconds of `source`, such as "recordings/7". Marks are { start, end, label }.
 * The element gains `toggle()`, which plays or stops it, and `mark(marks)`.
 */
export function sonogram({ source, start, end, title, detail, marks = [], tall = false }) {
  const at = (seconds) => (Math.min(Math.max(seconds, start), end) - start) / (end - start);
  const playhead = h("span.playhead", { hidden: true });
  const marked = h("div.marks");
  const plot = h("div.plot.waiting", { onclick: seek }, marked, playhead);
  const times = h("div.times", { "aria-hidden": "true" });
  const control = button(".play", toggle);
  const frequencies = multiples(0, HIGHEST_KHZ, tall ? 2 : 4).map((khz) => {
    const style = { bottom: percent(khz / HIGHEST_KHZ) };
    return h("span", { style }, khz === HIGHEST_KHZ ? "kHz" : String(khz));
  });
  const figure = h(
    `figure.sonogram${tall ? ".tall" : ""}`,
    {},
    h("figcaption", {}, control, h("div", {}, h("b", {}, title), h("span", {}, detail))),
    h("div.axes", {}, h("div.frequencies", { "aria-hidden": "true" }, frequencies), plot, times),
  );
  let playing = false;

  function setPlaying(value) {
    playing = value;
    playhead.hidden = true;
    control.ariaLabel = `${playing ? "Stop" : "Play"} ${title}`;
    fill(control, icon(playing ? "stop" : "play"));
  }

  function playFrom(seconds) {
    const moved = (now) => {
      playhead.hidden = false;
      playhead.style.left = percent(at(now));
    };
    stop();
    setPlaying(true);
    play(source, seconds, end, { moved, ended: () => setPlaying(false) }).catch(complain);
  }

  function toggle() {
    if (playing) stop();
    else playFrom(start);
  }

  function seek({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    playFrom(start + (Math.max(clientX - left, 0) / width) * (end - start));
  }

  function mark(stretches) {
    const labelled = stretches.filter((one) => one.label);
    const boxes = stretches.map((one) => {
      // Labels that would cover each other go one below another.
      const earlier = labelled.slice(0, Math.max(labelled.indexOf(one), 0));
      const row = earlier.filter(
        (other) => Math.abs(at(other.start) - at(one.start)) < 0.05,
      ).length;
      const style = { left: percent(at(one.start)), width: percent(at(one.end) - at(one.start)) };
      return h(
        "span.mark",
        { style },
        one.label && h("b", { style: { marginTop: `${1.6 * row}em` } }, one.label),
      );
    });
    fill(marked, boxes);
  }

  function label() {
    const rough = ((end - start) * TICK_PX) / plot.clientWidth;
    const step = STEPS_S.find((size) => size >= rough) ?? rough;
    const labels = multiples(start, end, step).map((seconds) => {
      const edge = (1 - at(seconds)) * plot.clientWidth < 20 ? ".last" : "";
      const style = { left: percent(at(seconds)) };
      return h(`span${edge}`, { style }, clock(seconds, step < 1 ? 1 : 0));
    });
    fill(times, labels);
  }

  async function draw() {
    const pixels = (size, most) => Math.min(Math.ceil(size * Math.min(devicePixelRatio, 2)), most);
    try {
      const src = await getMedia(`${source}/spectrogram`, {
        start_s: start,
        end_s: end,
        width: pixels(plot.clientWidth, 4096),
        height: pixels(plot.clientHeight, 512),
      });
      const alt = `Spectrogram of ${title}, ${stretch(start, end)}`;
      plot.prepend(h("img", { src, alt, onload: () => URL.revokeObjectURL(src) }));
    } catch (error) {
      plot.append(h("p.missing", {}, h("span", {}, prose(error.message))));
    }
    plot.classList.remove("waiting");
  }

  const watcher = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting) || !plot.clientWidth) return;
      watcher.disconnect();
      draw();
    },
    { rootMargin: "600px" },
  );
  watcher.observe(plot);
  new ResizeObserver(() => plot.clientWidth && label()).observe(plot);
  setPlaying(false);
  mark(marks);
  return Object.assign(figure, { toggle, mark });
}
