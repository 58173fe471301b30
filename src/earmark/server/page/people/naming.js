// The questions that stand between a typed name and the gallery. Every way of enrolling asks them.

import { call } from "../net/api.js";
import { ask } from "../ui/dialogs.js";
import { field, make } from "../ui/dom.js";
import { duration, listed } from "../ui/format.js";
import { refreshQuietly } from "./gallery.js";

/** With `suggests`, it offers the enrolled names. */
export function nameInput(value = "", suggests = true) {
  const input = make("input", {
    type: "text",
    value,
    required: true,
    maxLength: 200,
    autocomplete: "off",
    dir: "auto",
  });
  if (suggests) input.setAttribute("list", "enrolled-names");
  return input;
}

/** The name as it would be stored, and those who have it already, in any case of letters. */
export const checkName = (name) => call("GET", "namesakes", { query: { name } });

/** Whether the person being named is `namesake`. `consequence` says what a yes does. */
export function isSamePerson(title, namesake, consequence) {
  return ask({
    title,
    body: [`Is this the same person? If so, ${consequence}. If not, choose a name that tells them apart.`],
    verb: `Yes, this is ${namesake}`,
    cancel: "Choose another name",
    isRisky: true,
  });
}

/**
 * The name to enrol under, or null if the user would rather choose another.
 * `meant` is somebody whom the user is known to mean, and need not be asked about.
 */
export async function settleName(typed, meant) {
  const { name, namesakes } = await checkName(typed);
  const [namesake] = namesakes;
  if (!namesake || namesake === meant) return namesake ?? name;
  const isSame = await isSamePerson(`${namesake} is already enrolled`, namesake, "this speech is added to their voice");
  return isSame ? namesake : null;
}

/** Posts an enrolment. If the voice seems wrong it says why and asks; null means "leave it". */
export async function postVetted(path, options) {
  const post = (force) => call("POST", path, { ...options, query: { ...options.query, force } });
  const answer = await post().catch(async (error) => {
    if (!error.canForce) throw error;
    const body = [error.message, "Enrolling the wrong voice lets somebody else be given this name."];
    const insists = await ask({ title: "This may be the wrong voice", body, verb: "Enrol anyway", isRisky: true });
    return insists ? post(true) : null;
  });
  if (answer) await refreshQuietly();
  return answer;
}

/** A dialog that asks for a name and enrols it with `enrol(name)`. Resolves to the enrolment. */
export function askAndEnrol({ title, note, guess, verb, enrol }) {
  const input = nameInput(guess ?? "");
  async function submit() {
    const name = await settleName(input.value, guess);
    if (name) return enrol(name);
    input.select();
    return null;
  }
  return ask({ title, body: [field("Name", input), make("p", { className: "quiet" }, note)], verb, submit });
}

/** What an enrolment did, and whatever about it deserves a second look. */
export function enrolmentText({ speaker, added, repeated, speech_seconds, odd_clips, sounds_like }) {
  const total = `${duration(speech_seconds)} of speech in all`;
  const sentences = [added ? `Enrolled ${speaker}, with ${total}.` : `${speaker} has that already, and ${total}.`];
  if (added && repeated) sentences.push("What was there already counts once.");
  for (const clip of odd_clips) {
    sentences.push(`${clip.source} sounds like somebody else; you can erase it under Speakers.`);
  }
  if (sounds_like.length) {
    sentences.push(`This voice sounds like ${listed(sounds_like)}. If they are one person, merge them under Speakers.`);
  }
  return sentences.join(" ");
}
