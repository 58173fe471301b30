// The Identify view.

import { call } from "../net/api.js";
import { audioInput } from "../sound/input.js";
import { clipButton, stopPlaying } from "../sound/output.js";
import { $, make, named, quiet } from "../ui/dom.js";
import { newest, showProblem } from "../ui/feedback.js";
import { duration } from "../ui/format.js";

/** With less of the speech than this, somebody else is plainly heard too. */
const NEARLY_ALL = 0.9;
const nextRequest = newest();

function candidateRows({ candidates, threshold, speaker }) {
  const scores = candidates.map((candidate) => candidate.score);
  const [low, high] = [Math.min(0, ...scores), Math.max(1.5 * (threshold ?? 0), ...scores)];
  const place = (score) => `${(100 * (score - low)) / (high - low || 1)}%`;
  return candidates.map((candidate) => {
    const fill = make("i", { className: candidate.speaker === speaker ? "match" : "" });
    const mark = make("b", { hidden: threshold === undefined });
    fill.style.width = place(candidate.score);
    mark.style.left = place(threshold ?? 0);
    const score = make("span", { className: "figures" }, candidate.score.toFixed(1));
    return make("li", {}, named(candidate.speaker), make("span", { className: "bar" }, fill, mark), score);
  });
}

function explain({ decision, speaker, speaker_share, threshold }) {
  const needed = threshold === undefined ? "" : ` The line marks the ${threshold.toFixed(1)} that a name needs.`;
  if (decision === "not_enough_speech") return ["Not enough speech", "Try a clip with a sentence or two in it."];
  if (decision === "unknown") return ["Not one of the enrolled voices", `Nobody scores high enough.${needed}`];
  if (decision === "closest") return [`Closest: ${speaker}`, "This engine ranks voices, but cannot tell a stranger."];
  const share = speaker_share < NEARLY_ALL ? ` ${Math.round(100 * speaker_share)}% of the speech is theirs.` : "";
  return [speaker, `The voice matches.${share}${needed}`];
}

function show(verdict, detail = "", result = { candidates: [] }) {
  $("identify-verdict").textContent = verdict;
  $("identify-verdict").classList.toggle("match", result.decision === "match");
  $("identify-detail").textContent = detail;
  $("identify-candidates").replaceChildren(...candidateRows(result));
}

async function identify(file) {
  const signal = nextRequest();
  const speech = quiet("Listening…");
  const play = clipButton(file.name, (playing) => call("POST", "decode", { files: [file], signal: playing }));
  const row = make(
    "div",
    { className: "row", "data-group": "" },
    play,
    make("div", { className: "grow" }, named(file.name), speech),
  );
  stopPlaying();
  $("identify-clip").replaceChildren(row);
  show("");
  try {
    const result = await call("POST", "identify", { files: [file], signal });
    speech.textContent = `${duration(result.speech_seconds)} of speech`;
    show(...explain(result), result);
  } catch (error) {
    speech.textContent = "";
    const retry = () => {
      identify(file);
      $("identify-clip").querySelector("button").focus();
    };
    showProblem(play, error, [413, 422].includes(error.status) ? undefined : retry);
  }
}

audioInput($("identify-drop"), {
  choose: "Choose a file",
  hint: "or drop a clip here",
  onFiles: ([file]) => identify(file),
});
