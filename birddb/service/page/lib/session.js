// What every view needs to know: the library's totals and limits, and who is deciding.

import { get } from "./api.js";

const NAME = "birddb.name";
let listener = () => {};

export const session = {
  overview: null,
  get canWrite() {
    return !this.overview.read_only;
  },
  get name() {
    return localStorage.getItem(NAME) ?? "";
  },
  set name(text) {
    localStorage.setItem(NAME, text);
  },
};

export function onOverview(newListener) {
  listener = newListener;
}

export async function refreshOverview() {
  session.overview = await get("library");
  listener(session.overview);
}

/** Pass a decision on, after starting to update the totals that it may have changed. */
export function decided(decision) {
  if (decision.recording_id) refreshOverview().catch(() => {});
  return decision;
}
