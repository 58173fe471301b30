// The Speakers view, and the hint shown while there are none.

import { call, speakerPath } from "./api.js";
import { playButton } from "./player.js";
import { $, ask, button, make, quiet } from "./ui.js";

async function change(method, path, body) {
  await call(method, path, body);
  await refreshSpeakers();
}

async function remove(what, path) {
  if (await ask(`Erase ${what}? This cannot be undone.`, "Remove")) await change("DELETE", path);
}

function card({ name, speech_seconds: seconds, clips }) {
  const rename = async () => {
    const answer = await ask(`New name for ${name}`, "Rename", name);
    if (answer) await change("PATCH", speakerPath(name), { new_name: answer });
  };
  const rows = clips.map((clip) => make("li", {},
    quiet(clip.source),
    quiet(`${clip.speech_seconds.toFixed(0)} s`),
    playButton(clip.source, `clips/${clip.id}`),
    clips.length > 1 ? button("Remove", `Remove ${clip.source}`, () => remove(clip.source, `clips/${clip.id}`)) : ""));
  const title = make("div", { className: "title" },
    make("h3", {}, name),
    quiet(`${seconds.toFixed(0)} s of speech`),
    button("Rename", `Rename ${name}`, rename),
    button("Remove", `Remove ${name}`, () => remove(`${name} and all their audio`, speakerPath(name))));
  return make("div", {}, title, make("ul", { className: "rows" }, ...rows));
}

export async function refreshSpeakers() {
  const speakers = await call("GET", "speakers");
  $("empty").hidden = speakers.length > 0;
  $("speaker-list").replaceChildren(...(location.hash === "#speakers" ? speakers.map(card) : []));
}
