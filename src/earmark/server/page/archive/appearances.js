// A search's results: the files in which somebody speaks, each of which opens to show the turns.

import { call } from "../net/api.js";
import { remember } from "../net/jobs.js";
import { playButton, playRange } from "../sound/output.js";
import { formatButtons } from "../timeline/options.js";
import { $, make, named, quiet } from "../ui/dom.js";
import { button, loadInto } from "../ui/feedback.js";
import { clock, count, duration, listed } from "../ui/format.js";
import { pagedList } from "../ui/paging.js";

const FORMATS = ["text", "csv", "json", "rttm"];

/** A file's name, and the folder that it is in. */
function partsOf(path) {
  const [name, folder = ""] = path.split(/[/\\]/).reverse();
  return { name, folder };
}

function turnButton({ file_id, file }, { start, end }) {
  const play = (signal) => playRange(`archive/files/${file_id}/audio`, start, end, signal);
  const text = `${clock(start)}–${clock(end)}`;
  return make("li", {}, playButton(`${text} of ${partsOf(file).name}`, play, text));
}

function fileRow(appearance) {
  const { file, file_id, speaker, seconds } = appearance;
  const { name, folder } = partsOf(file);
  const summary = make("summary", { title: file }, named(name), quiet(`${folder} · ${duration(seconds)}`));
  const details = make("details", {}, summary);

  async function openTimeline() {
    const { id } = await call("POST", `archive/files/${file_id}/timeline`);
    remember(id);
    location.hash = `#timeline/${id}`;
  }

  details.ontoggle = () => {
    if (details.children.length > 1) return;
    const turns = make("ul", { className: "toolbar" });
    const open = button("Open its timeline", openTimeline);
    details.append(make("div", { className: "inside stack", "data-group": "" }, turns, make("div", {}, open)));
    loadInto(turns, async () => {
      const heard = await call("GET", `archive/files/${file_id}`);
      const own = heard.filter((each) => each.speaker === speaker).flatMap((each) => each.turns);
      pagedList(turns, (turn) => turnButton(appearance, turn))(own);
    });
  };
  return make("li", {}, details);
}

export function clearAppearances(title) {
  $("found-title").textContent = title;
  $("found-total").textContent = "Searching…";
  for (const id of ["found-list", "found-downloads"]) $(id).replaceChildren();
}

/** `save(format)` downloads every turn of the same search. */
export function showAppearances(appearances, save, whenNone) {
  const speakers = [...new Set(appearances.map((each) => each.speaker))];
  const files = new Set(appearances.map((each) => each.file_id)).size;
  const seconds = appearances.reduce((total, each) => total + each.seconds, 0);
  const total = `${listed(speakers)}: ${duration(seconds)} of speech in ${count(files, "file")}.`;
  $("found-total").textContent = files ? total : whenNone;
  if (files)
    $("found-downloads").replaceChildren(quiet("Download every turn:"), formatButtons("the turns", FORMATS, save));
  pagedList($("found-list"), fileRow)(appearances);
}
