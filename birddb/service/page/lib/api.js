// Talking to the service. Pictures and sound come this way too, so that the token is only ever
// in a header: a cookie would also go to every other port of the host, and a URL into logs.

const TOKEN = "birddb.token";
let unauthorised = () => {};

export function onUnauthorised(listener) {
  unauthorised = listener;
}

export function setToken(token, remember) {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(TOKEN);
  if (token) (remember ? localStorage : sessionStorage).setItem(TOKEN, token);
}

/** The entries of an object that have a value. */
export function given(values) {
  return Object.entries(values).filter(([, value]) => value != null && value !== "");
}

async function request(path, { headers = {}, ...options }) {
  const token = sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
  if (token) headers.Authorization = `Bearer ${token}`;
  let response;
  try {
    response = await fetch(`api/${path}`, { headers, ...options });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new Error("The service cannot be reached. Check that birddb serve is running.");
  }
  if (response.ok) return response;
  if (response.status === 401) unauthorised();
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The service answered with status ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

function query(path, parameters, signal) {
  return request(`${path}?${new URLSearchParams(given(parameters))}`, { signal });
}

export async function get(path, parameters = {}, signal) {
  return (await query(path, parameters, signal)).json();
}

/** A URL for a picture or a sound, which the caller revokes. */
export async function getMedia(path, parameters) {
  return URL.createObjectURL(await (await query(path, parameters)).blob());
}

export async function post(path, values = {}) {
  const body = JSON.stringify(Object.fromEntries(given(values)));
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body })).json();
}

export async function postForm(path, values, signal) {
  const body = new FormData();
  for (const [name, value] of given(values)) body.append(name, value);
  return (await request(path, { method: "POST", body, signal })).json();
}

/** Delete something that may have gone already. */
export function discard(path) {
  request(path, { method: "DELETE", keepalive: true }).catch(() => {});
}
