// The one sound that is playing. Long audio is fetched a part at a time.

import { getMedia } from "./api.js";

const PART_S = 120;
const audio = new Audio();
let current = null;

export function stop() {
  const stopped = current;
  current = null;
  audio.pause();
  stopped?.ended();
}

/** Play seconds of `source`, telling `moved` where it is and `ended` when it stops for any reason. */
export async function play(source, start, end, listener) {
  stop();
  current = listener;
  try {
    for (let from = start; from < end - 0.01 && current === listener; from += PART_S) {
      const url = await getMedia(`${source}/clip`, {
        start_s: from,
        end_s: Math.min(end, from + PART_S),
      });
      try {
        if (current === listener) await playPart(url, from, listener);
      } finally {
        URL.revokeObjectURL(url);
      }
    }
  } catch (error) {
    if (current === listener) throw error;
  } finally {
    if (current === listener) stop();
  }
}

async function playPart(url, from, listener) {
  audio.src = url;
  await audio.play();
  // A hidden tab gets no frames, so the end is an event of its own.
  const finished = new Promise((resolve) => (audio.onpause = audio.onerror = resolve));
  (function follow() {
    if (current !== listener || audio.src !== url) return;
    listener.moved(from + audio.currentTime);
    requestAnimationFrame(follow);
  })();
  await finished;
  if (current === listener && !audio.ended) stop();
}
