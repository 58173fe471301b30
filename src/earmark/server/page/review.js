// The Review view: utterances that wait for somebody to say whose they are.

import { call, enrol } from "./api.js";
import { playButton, stopPlaying } from "./player.js";
import { refreshSpeakers } from "./speakers.js";
import { $, ask, button, guarded, make, quiet, showProblem } from "./ui.js";

const POLL_MILLISECONDS = 3000;
/** By utterance number. Rows outlive a refresh, and so do their focus, ticks and playback. */
const rows = new Map();
let nextPoll = null;

const selected = () => [...rows.values()].filter((row) => row.tick.checked).map((row) => row.utterance);
const several = (utterances) => utterances.length === 1 ? "1 utterance" : `${utterances.length} utterances`;

async function finish(status) {
  stopPlaying();
  await refreshSpeakers();
  await refreshReview();
  $("review-status").textContent = status;
  $("review-status").focus();
}

async function add(utterances) {
  const guesses = new Set(utterances.map((utterance) => utterance.speaker));
  const guess = guesses.size === 1 ? [...guesses][0] : null;
  const choices = (await call("GET", "speakers")).map((speaker) => speaker.name);
  const speaker = await ask(`Who is speaking in ${several(utterances)}?`, "Add", guess ?? "", { choices });
  if (!speaker) return;
  const done = await enrol("utterances/confirm", { speaker, utterances: utterances.map(({ id }) => id) });
  if (!done) return;
  await finish(`Added ${several(utterances)} to ${done.speaker}, who now has ${done.speech_seconds.toFixed(0)} s of speech.`);
}

async function discard(utterances) {
  for (const { id } of utterances) await call("DELETE", `utterances/${id}`);
  await finish(`Discarded ${several(utterances)}.`);
}

function guessAbout({ speaker, nearest }) {
  if (speaker) return `Sounds like ${speaker}`;
  return nearest ? `Not recognised; nearest is ${nearest}` : "Not recognised";
}

function makeRow(utterance) {
  const what = `utterance ${utterance.id}`;
  const heard = new Date(utterance.heard).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const tick = make("input", { type: "checkbox", ariaLabel: `Select ${what}`, onchange: showSelection });
  const guess = make("span");
  const element = make("li", {},
    make("label", {}, tick, make("span", {}, guess, quiet(`${heard} · ${utterance.speech_seconds.toFixed(1)} s`))),
    playButton(what, `utterances/${utterance.id}`),
    button("Add…", `Add ${what}`, () => add([rows.get(utterance.id).utterance])),
    button("Discard", `Discard ${what}`, () => discard([utterance])));
  $("review-list").append(element);  // At the end, so that nothing moves under the pointer.
  return { element, tick, guess };
}

function showSelection() {
  $("review-add").disabled = $("review-discard").disabled = selected().length === 0;
}

function show(waiting) {
  const numbers = new Set(waiting.map(({ id }) => id));
  for (const [id, row] of rows) {
    if (numbers.has(id)) continue;
    row.element.remove();
    rows.delete(id);
  }
  for (const utterance of waiting) {
    const row = { ...(rows.get(utterance.id) ?? makeRow(utterance)), utterance };
    row.guess.textContent = guessAbout(utterance);
    rows.set(utterance.id, row);
  }
  $("review-none").hidden = waiting.length > 0;
  $("review-tools").hidden = waiting.length === 0;
  showSelection();
}

/** Shows the list, and goes on doing so for as long as the view is open. */
export async function refreshReview() {
  if (location.hash !== "#review") return;
  show(await call("GET", "utterances"));
  clearTimeout(nextPoll);
  nextPoll = setTimeout(() => refreshReview().catch(showProblem), POLL_MILLISECONDS);
}

$("review-add").onclick = guarded(() => add(selected()));
$("review-discard").onclick = guarded(async () => {
  const utterances = selected();
  if (await ask(`Erase ${several(utterances)}? This cannot be undone.`, "Discard")) await discard(utterances);
});
