// Who is enrolled, as the server last said.

import { call } from "../net/api.js";
import { $, make } from "../ui/dom.js";

const listeners = [];
let asked = 0;

export const gallery = { speakers: [] };

export const onSpeakers = (listener) => listeners.push(listener);

export async function refreshSpeakers() {
  const own = ++asked;
  const speakers = await call("GET", "speakers");
  if (own !== asked) return;
  gallery.speakers = speakers;
  $("enrolled-names").replaceChildren(...speakers.map(({ name }) => make("option", { value: name })));
  for (const hint of document.querySelectorAll("[data-if-nobody]")) hint.hidden = speakers.length > 0;
  for (const listener of listeners) listener();
}

/** For after a change that has succeeded, which must not look failed if only this does. */
export const refreshQuietly = () => refreshSpeakers().catch(() => null);
