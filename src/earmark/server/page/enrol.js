// The Enrol view.

import { call, enrol, form, speakerPath } from "./api.js";
import { audioInput } from "./sound.js";
import { refreshSpeakers } from "./speakers.js";
import { $, button, guarded, make, quiet } from "./ui.js";

const AMPLE_SECONDS = $("enrol-meter").max;
let clips = [], neededSeconds = Infinity;

async function speechIn(file) {
  const found = await call("POST", "speech", form(["file", file]));
  neededSeconds = found.needed_seconds;
  return found.speech_seconds;
}

function show(recordingSeconds) {
  const seconds = clips.reduce((total, clip) => total + clip.seconds, recordingSeconds ?? 0);
  $("enrol-meter").value = seconds;
  $("enrol-needed").textContent = seconds >= AMPLE_SECONDS
    ? `${seconds.toFixed(0)} s of speech: that is plenty.`
    : `${Math.ceil(AMPLE_SECONDS - seconds)} s of speech still needed for a good voiceprint.`;
  $("enrol-save").disabled = seconds < neededSeconds || recordingSeconds !== undefined;
  $("enrol-clips").replaceChildren(...clips.map((clip) => make("li", {},
    make("span", {}, clip.file.name),
    quiet(`${clip.seconds.toFixed(1)} s`),
    button("Discard", `Discard ${clip.file.name}`, () => { clips = clips.filter((c) => c !== clip); show(); }),
  )));
}

audioInput($("enrol-drop"), async (files) => {
  $("enrol-status").textContent = "";
  const problems = [];
  for (const file of files) {
    const seconds = await speechIn(file).catch((error) => { problems.push(error.message); });
    if (seconds >= 0.5) clips.push({ file, seconds });
    else if (seconds !== undefined) problems.push(`No speech was found in ${file.name}.`);
    show();
  }
  if (problems.length) throw new Error(problems.join(" "));
}, async (soFar) => show(await speechIn(soFar)));

$("enrol-form").onsubmit = guarded(async (event) => {
  event.preventDefault();
  const files = form(...clips.map((clip) => ["file", clip.file]));
  const done = await enrol(speakerPath($("enrol-name").value), files);
  if (!done) return;
  const odd = done.odd_clips.map((clip) => ` ${clip.source} sounds like somebody else; you can remove it under Speakers.`);
  const twin = done.sounds_like.length ? ` This voice sounds like ${done.sounds_like.join(" and ")}, enrolled already.` : "";
  $("enrol-status").textContent = `Enrolled ${done.speaker}, with ${done.speech_seconds.toFixed(0)} s of speech in all.${odd.join("")}${twin}`;
  clips = [];
  $("enrol-form").reset();
  $("enrol-name").focus();
  show();
  await refreshSpeakers();
});

show();
