// The review list: utterances that wait for somebody to say whose they are.

import { call } from "../net/api.js";
import { askAndEnrol, enrolmentText, postVetted } from "../people/naming.js";
import { clipButton, stopPlaying } from "../sound/output.js";
import { ask } from "../ui/dialogs.js";
import { $, keepingFocus, make, quiet, setEnabled } from "../ui/dom.js";
import { announce, button, loadInto, onPress } from "../ui/feedback.js";
import { count, duration } from "../ui/format.js";

const POLL_MILLISECONDS = 3000;
const list = $("review-list");
/** By utterance number. Rows outlive a refresh, and so do their focus, ticks and playback. */
const rows = new Map();
let nextPoll = null;

const selected = () => [...rows.values()].filter((row) => row.tick.checked).map((row) => row.utterance);

function drop(id) {
  const { element } = rows.get(id) ?? {};
  if (!element) return;
  const neighbour = (element.nextElementSibling ?? element.previousElementSibling)?.querySelector("button");
  keepingFocus(list, () => element.remove(), neighbour ?? $("review-title"));
  rows.delete(id);
}

function finish(utterances, text) {
  stopPlaying();
  for (const { id } of utterances) drop(id);
  showTotals();
  announce(text);
}

async function add(utterances) {
  const guesses = new Set(utterances.map((utterance) => utterance.speaker));
  const enrolment = await askAndEnrol({
    title: `Who is speaking in ${count(utterances.length, "utterance")}?`,
    note: "The speech is added to that person's voice. Somebody new is enrolled.",
    guess: guesses.size === 1 ? [...guesses][0] : null,
    verb: "Add",
    enrol: (speaker) =>
      postVetted("utterances/confirm", { json: { speaker, utterances: utterances.map(({ id }) => id) } }),
  });
  if (enrolment) finish(utterances, enrolmentText(enrolment));
}

async function discard(utterances) {
  const several = count(utterances.length, "utterance");
  async function submit() {
    for (const { id } of utterances) {
      await call("DELETE", `utterances/${id}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    return true;
  }
  const question = {
    title: `Discard ${several}?`,
    body: ["The audio is erased."],
    verb: "Discard",
    isRisky: true,
    submit,
  };
  if (await ask(question)) finish(utterances, `Discarded ${several}.`);
}

function guessAbout({ speaker, nearest }) {
  if (speaker) return `Sounds like ${speaker}`;
  return nearest ? `Not recognised; nearest is ${nearest}` : "Not recognised";
}

function makeRow({ id, heard, speech_seconds }) {
  const what = `utterance ${id}`;
  const when = new Date(heard).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const tick = make("input", { type: "checkbox", ariaLabel: `Select ${what}`, onchange: showTotals });
  const guess = make("span", { className: "name" });
  const own = () => [rows.get(id).utterance];
  const element = make(
    "li",
    { className: "row", "data-group": "" },
    tick,
    clipButton(what, (signal) => call("GET", `utterances/${id}`, { signal })),
    make("div", { className: "grow" }, guess, quiet(`${when} · ${duration(speech_seconds)}`)),
    make(
      "div",
      { className: "toolbar" },
      button("Add", () => add(own()), { label: `Add ${what}` }),
      button("Discard", () => discard(own()), { label: `Discard ${what}` }),
    ),
  );
  list.append(element); // At the end, so that nothing moves under the pointer.
  return { element, tick, guess };
}

function showTotals() {
  for (const id of ["review-add", "review-discard"]) setEnabled($(id), selected().length > 0);
  for (const badge of document.querySelectorAll("[data-waiting]")) badge.textContent = rows.size || "";
  $("review-none").hidden = rows.size > 0;
  keepingFocus(
    $("review-tools"),
    () => $("review-tools").toggleAttribute("hidden", rows.size === 0),
    $("review-title"),
  );
}

export async function refreshReview() {
  const waiting = await call("GET", "utterances");
  const numbers = new Set(waiting.map(({ id }) => id));
  for (const id of rows.keys()) if (!numbers.has(id)) drop(id);
  for (const utterance of waiting) {
    const row = { ...(rows.get(utterance.id) ?? makeRow(utterance)), utterance };
    row.guess.textContent = guessAbout(utterance);
    rows.set(utterance.id, row);
  }
  showTotals();
}

/** Shows the list, and keeps it up to date for as long as the view is open. */
export function showReview(_, leaving) {
  return loadInto($("review-trouble"), async () => {
    clearTimeout(nextPoll);
    await refreshReview();
    nextPoll = setTimeout(() => leaving.aborted || showReview(_, leaving), POLL_MILLISECONDS);
  });
}

onPress($("review-add"), () => add(selected()));
onPress($("review-discard"), () => discard(selected()));
