// The dialogs that correct a timeline. Each resolves to the corrected one, or to null.

import { call } from "../net/api.js";
import { checkName, isSamePerson, nameInput, postVetted, settleName } from "../people/naming.js";
import { playButton, playRange } from "../sound/output.js";
import { ask } from "../ui/dialogs.js";
import { field, make, named, tickBox } from "../ui/dom.js";
import { clock } from "../ui/format.js";

/** Buttons that each answer their dialog with one of these people. */
function choices(legend, people) {
  const buttons = people.map(({ speaker, tint }) =>
    make("button", { className: `who ${tint}`, value: speaker, formNoValidate: true }, named(speaker)),
  );
  const list = make("div", { className: "toolbar" }, ...buttons);
  return people.length > 0 && make("fieldset", {}, make("legend", {}, legend), list);
}

/** The page behind a dialog is out of reach, so the dialog can play what it asks about. */
function listening(path, text, { start, end }) {
  const control = playButton(text.toLowerCase(), (signal) => playRange(`${path}/audio`, start, end, signal), text);
  return make("div", { className: "toolbar", "data-group": "" }, control);
}

const longest = (turns) => turns.reduce((best, turn) => (turn.end - turn.start > best.end - best.start ? turn : best));

/** As the recording, or else the gallery, spells this name already. */
async function usualSpelling(typed, people) {
  const { name, namesakes } = await checkName(typed);
  const alike = people.map(({ speaker }) => speaker).filter((each) => each.toLowerCase() === name.toLowerCase());
  return { name, here: alike.includes(name) ? name : alike[0], enrolled: namesakes[0] };
}

/** The name for a whole voice, or null. Two people are never made one without a question. */
async function settleVoiceName(typed, others, willEnrol, meant) {
  const { name, here, enrolled } = await usualSpelling(typed, others);
  if (here) {
    const consequence = `the two voices are joined${willEnrol ? `, and this speech is enrolled as ${here}'s` : ""}`;
    return (await isSamePerson(`${here} speaks in this recording too`, here, consequence)) && here;
  }
  if (willEnrol) return settleName(name, meant);
  if (!enrolled || enrolled === meant) return enrolled ?? name;
  return (
    (await isSamePerson(`${enrolled} is already enrolled`, enrolled, "these turns are marked as theirs")) && enrolled
  );
}

/** `path` is the job's, and `query` has its revision. `guess` is a name that the user chose. */
export function correctVoice({ path, query }, person, people, guess) {
  const { speaker, isGuest, nearest, score, threshold } = person;
  const others = people.filter((each) => each !== person);
  const input = nameInput(guess ?? (isGuest ? "" : speaker));
  const enrols = make("input", { type: "checkbox", checked: isGuest && !guess });
  const nearMiss = isGuest && threshold !== undefined;

  async function submit({ value: joined }) {
    if (joined) return call("POST", `${path}/corrections`, { query, json: { speaker, name: joined } });
    const name = await settleVoiceName(input.value, others, enrols.checked, guess ?? speaker);
    if (name) return postVetted(`${path}/corrections`, { query, json: { speaker, name, enroll: enrols.checked } });
    input.select();
    return null;
  }

  const body = [
    field("Name", input),
    listening(path, "Their longest turn", longest(person.turns)),
    nearMiss &&
      make(
        "p",
        { className: "quiet" },
        `Nearest enrolled voice: ${nearest}, at ${score.toFixed(1)} of the ${threshold.toFixed(1)} needed.`,
      ),
    tickBox("Enrol this voice, so that it is known in other recordings", enrols),
    choices("Or join it with another voice here", others),
  ];
  return ask({ title: isGuest ? `Who is ${speaker}?` : `Correct ${speaker}`, body, verb: "Save", submit });
}

export function correctTurn({ path, query }, turn, people) {
  const input = nameInput();
  const others = people.filter(({ speaker }) => speaker !== turn.speaker);

  async function submit({ value: chosen }) {
    const spelling = chosen ? { here: chosen } : await usualSpelling(input.value, people);
    const name = spelling.here ?? spelling.enrolled ?? spelling.name;
    return call("POST", `${path}/corrections`, { query, json: { turn: turn.place, name } });
  }

  const body = [
    listening(path, "This turn", turn),
    choices("Give this turn to", others),
    field(others.length ? "Or somebody else" : "Name", input),
  ];
  return ask({ title: `Who speaks at ${clock(turn.start)}?`, body, verb: "Save", submit });
}
