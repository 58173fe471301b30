// The archive's voices, to hear and to name.

import { call } from "../net/api.js";
import { askAndEnrol, enrolmentText, postVetted } from "../people/naming.js";
import { clipButton } from "../sound/output.js";
import { $, make, named, quiet, setText } from "../ui/dom.js";
import { announce, button } from "../ui/feedback.js";
import { count, duration, searchFor } from "../ui/format.js";
import { pagedList } from "../ui/paging.js";

const KINDS = {
  recurring: ({ files }) => files > 1,
  unnamed: ({ speaker, brief }) => !speaker && !brief,
  named: ({ speaker }) => Boolean(speaker),
  all: () => true,
};
const [search, kind] = [$("voice-search"), $("voice-kind")];
let voices = [];
let isKindChosen = false;

async function name(voice) {
  const enrolment = await askAndEnrol({
    title: `Who is ${voice}?`,
    note: "They are enrolled from their cleanest turns, and so named in every file.",
    verb: "Enrol",
    enrol: (speaker) => postVetted(`archive/voices/${voice}/enroll`, { json: { speaker } }),
  });
  if (!enrolment) return;
  announce(enrolmentText(enrolment));
  await refreshVoices();
}

function rowOf({ voice, speaker, seconds, files }) {
  const who = speaker ?? voice;
  const turns = make("a", { href: `#archive/${voice}`, "data-key": voice }, named(who));
  return make(
    "li",
    { className: "row", "data-group": "" },
    clipButton(`a sample of ${who}`, (signal) => call("GET", `archive/voices/${voice}/sample`, { signal })),
    make("div", { className: "grow" }, turns, quiet(`${count(files, "file")} · ${duration(seconds)}`)),
    !speaker && button("Name", () => name(voice), { label: `Name ${voice}`, key: voice }),
  );
}

const showRows = pagedList($("voice-list"), rowOf, search);

function draw() {
  const matches = searchFor(search.value);
  // Somebody who types a name wants that person, of whichever kind.
  const isOfKind = search.value.trim() ? KINDS.all : KINDS[kind.value];
  const shown = voices.filter((each) => isOfKind(each) && matches(`${each.speaker ?? ""} ${each.voice}`));
  showRows(shown);
  setText($("voice-count"), `${shown.length.toLocaleString("en")} of ${count(voices.length, "voice")}`);
}

export async function refreshVoices() {
  voices = await call("GET", "archive/voices", { query: { brief: true } });
  if (!isKindChosen) kind.value = voices.some(KINDS.recurring) ? "recurring" : "all";
  draw();
}

export const nameOfVoice = (voice) => voices.find((each) => each.voice === voice)?.speaker ?? voice;

search.oninput = draw;
kind.onchange = () => {
  isKindChosen = true;
  draw();
};
