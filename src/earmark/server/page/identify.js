// The Identify view.

import { call, form } from "./api.js";
import { audioInput } from "./sound.js";
import { $, make } from "./ui.js";

function candidateRows({ candidates, threshold, speaker }) {
  const scores = candidates.map((candidate) => candidate.score);
  const low = Math.min(0, ...scores), high = Math.max(1.5 * (threshold ?? 0), ...scores);
  const place = (score) => `${(100 * (score - low)) / (high - low || 1)}%`;
  return candidates.map((candidate) => {
    const fill = make("i", { className: candidate.speaker === speaker ? "named" : "" });
    const mark = make("b", { hidden: threshold === undefined });
    fill.style.width = place(candidate.score);
    mark.style.left = place(threshold ?? 0);
    return make("li", {},
      make("span", {}, candidate.speaker),
      make("span", { className: "bar" }, fill, mark),
      make("span", { className: "score" }, candidate.score.toFixed(1)));
  });
}

function show(verdict, detail = "", result = { candidates: [] }) {
  $("identify-verdict").textContent = verdict;
  $("identify-verdict").classList.toggle("named", result.decision === "match");
  $("identify-detail").textContent = detail;
  $("identify-candidates").replaceChildren(...candidateRows(result));
}

audioInput($("identify-drop"), async ([file]) => {
  show("", "Listening…");
  const result = await call("POST", "identify", form(["file", file])).finally(() => show(""));
  const verdicts = {
    match: result.speaker,
    closest: `Closest: ${result.speaker}`,
    unknown: "Nobody enrolled",
    not_enough_speech: "Not enough speech",
  };
  const bar = result.threshold === undefined ? "" : ` A match needs a score of ${result.threshold.toFixed(1)}.`;
  show(verdicts[result.decision], `${result.speech_seconds.toFixed(1)} s of speech in ${file.name}.${bar}`, result);
});
