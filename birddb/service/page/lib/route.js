// Addresses, such as #/library?search=wren. Being fragments, they never leave the browser.

import { given } from "./api.js";

export function currentRoute() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { path: path || "/identify", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(path, parameters = {}) {
  const query = String(new URLSearchParams(given(parameters)));
  return `#${path}${query && "?"}${query}`;
}

/** Put a view's state in the address, without showing the view afresh. */
export function remember(changes) {
  const { path, parameters } = currentRoute();
  history.replaceState(null, "", href(path, { ...parameters, ...changes }));
}
