// The Timeline view.

import { call, enrol, form, speakerPath } from "./api.js";
import { audioInput } from "./sound.js";
import { refreshSpeakers } from "./speakers.js";
import { $, ask, button, clock, make, quiet } from "./ui.js";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
// A guest is enrolled from their longest turns, less the ends, where the boundary may be off.
const ENROLLED_TURNS = 20, TURN_SECONDS = 20, MARGIN_SECONDS = 0.15;
const player = $("timeline-player");

async function nameGuest(file, timeline, label) {
  const name = await ask(`Who is ${label}? They will be enrolled from this recording.`, "Enrol", "");
  if (!name) return;
  const turns = timeline.turns.filter((turn) => turn.speaker === label);
  const ranges = turns.filter((turn) => turn.end - turn.start > 3 * MARGIN_SECONDS)
    .sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, ENROLLED_TURNS)
    .map((turn) => [turn.start + MARGIN_SECONDS, Math.min(turn.end - MARGIN_SECONDS, turn.start + TURN_SECONDS)])
    .map((range) => ["range", range.map((time) => time.toFixed(2)).join("-")]);
  if (!ranges.length) throw new Error(`${label} says too little here to be enrolled.`);
  const where = Object.fromEntries(["channel", "track"].filter((key) => turns[0][key]).map((key) => [key, turns[0][key]]));
  const done = await enrol(speakerPath(name), form(["file", file], ...ranges), where);
  if (!done) return;
  for (const turn of turns) Object.assign(turn, { speaker: done.speaker, enrolled: true });
  show(file, timeline);
  await refreshSpeakers();
}

function nearMiss(timeline, label) {
  const voice = timeline.voices.find((each) => each.speaker === label);
  if (!voice?.nearest || voice.enrolled || voice.threshold === undefined) return "";
  return `Nearest: ${voice.nearest}, ${voice.score.toFixed(1)} of the ${voice.threshold.toFixed(1)} needed · `;
}

function lane(file, timeline, [speaker, turns], index) {
  const share = (seconds) => `${(100 * seconds) / timeline.seconds}%`;
  const blocks = turns.map((turn) => {
    const label = `Play ${speaker}, ${clock(turn.start)} to ${clock(turn.end)}`;
    const block = button("", label, () => { player.currentTime = turn.start; return player.play(); });
    block.title = label;
    Object.assign(block.style, { left: share(turn.start), width: share(turn.end - turn.start) });
    return block;
  });
  const talk = turns.reduce((total, turn) => total + turn.end - turn.start, 0);
  const title = make("div", { className: "title" }, make("h3", {}, speaker));
  if (!turns[0].enrolled) title.append(button("Name this guest", `Name this guest: ${speaker}`, () => nameGuest(file, timeline, speaker)));
  title.append(quiet(nearMiss(timeline, speaker) + clock(talk)));
  const track = make("div", { className: "lane" }, ...blocks);
  track.style.setProperty("--colour", COLOURS[index % COLOURS.length]);
  return make("div", {}, title, track);
}

function show(file, timeline) {
  const lanes = [...Map.groupBy(timeline.turns, (turn) => turn.speaker)].map((entry, index) => lane(file, timeline, entry, index));
  const axis = make("div", { className: "axis" }, ...[0, 1, 2, 3, 4].map((n) => quiet(clock((timeline.seconds * n) / 4))));
  $("timeline-lanes").replaceChildren(...lanes, lanes.length ? axis : "");
  $("timeline-status").textContent = lanes.length ? `${file.name}: click a turn to play it.` : `No speech was found in ${file.name}.`;
}

audioInput($("timeline-drop"), async ([file]) => {
  $("timeline-status").textContent = `Listening to ${file.name}…`;
  const timeline = await call("POST", "timeline", form(["file", file])).finally(() => { $("timeline-status").textContent = ""; });
  URL.revokeObjectURL(player.src);
  Object.assign(player, { src: URL.createObjectURL(file), hidden: false });
  player.ontimeupdate = () => $("timeline-lanes").style.setProperty("--played", `${(100 * player.currentTime) / timeline.seconds}%`);
  show(file, timeline);
});
