// The Timeline view: choosing a recording, the recordings that are open, and one of them.

import { call } from "../net/api.js";
import { isActive, ownJobs, remember, removeJob, watch } from "../net/jobs.js";
import { audioInput } from "../sound/input.js";
import { askedOptions, confirmClose, OpenedJob } from "../timeline/opened.js";
import { $, keepingFocus, make, named, quiet } from "../ui/dom.js";
import { button, clearProblem, loadInto, newest, showProblem } from "../ui/feedback.js";
import { duration } from "../ui/format.js";
import { ProgressPanel } from "../ui/progress.js";

const [drop, speakers, recent] = [$("timeline-drop"), $("timeline-speakers"), $("recent-list")];
const nextUpload = newest();
let opened = null;

audioInput(drop, {
  choose: "Choose a recording",
  hint: "or drop a meeting or a call here",
  canRecord: false,
  onFiles: ([file]) => speakers.reportValidity() && upload(file),
});
const progress = new ProgressPanel($("upload-progress"), drop.querySelector("button"));

/** The tab leads back to the recording that is open. */
function setTab(hash) {
  $("timeline-tab").hash = hash;
}

async function upload(file) {
  const signal = nextUpload();
  const query = { speakers: speakers.value ? speakers.valueAsNumber : undefined };
  const cancel = () => {
    nextUpload();
    progress.hide();
  };
  const onUpload = (share) => progress.show(`Uploading ${file.name}`, share, cancel);
  clearProblem(drop);
  onUpload(0);
  dropUnfinished();
  try {
    const { id } = await call("POST", "jobs/timeline", { files: [file], query, onUpload, signal });
    remember(id);
    askedOptions.set(id, query);
    watch(id).catch(() => null); // In case the user is in another view. The job reports it later.
    progress.hide();
    setTab(`#timeline/${id}`);
    if (location.hash.startsWith("#timeline")) location.hash = `#timeline/${id}`;
  } catch (error) {
    if (signal.aborted) return;
    progress.hide();
    showProblem(drop, error, error.status === 422 ? undefined : () => upload(file));
  }
}

/** A new choice replaces a recording that has no timeline yet, so the server drops that work. */
function dropUnfinished() {
  if (opened?.status?.has_result !== false) return;
  const { id } = opened;
  opened.leave();
  opened = null;
  $("job").hidden = true;
  removeJob(id).catch(() => null); // If this fails, the job stops or expires by itself.
}

function stateOf(status) {
  if (isActive(status)) return "Working…";
  return status.has_result ? `Kept for another ${duration(status.expires_in_seconds)}` : "Stopped";
}

async function showRecent(leaving) {
  const timelines = (await ownJobs()).filter(({ kind }) => kind === "timeline");
  if (leaving.aborted) return;
  const redraw = () => leaving.aborted || loadInto(recent, () => showRecent(leaving));
  const rowOf = (status) => {
    const { id, name, has_result } = status;
    const close = async () => {
      if (has_result ? await confirmClose(id, name) : await removeJob(id).then(() => true)) await redraw();
    };
    if (isActive(status)) watch(id).then(redraw, redraw);
    const link = make("a", { href: `#timeline/${id}`, "data-key": id }, named(name));
    const text = make("div", { className: "grow" }, link, quiet(stateOf(status)));
    return make(
      "li",
      { className: "row", "data-group": "" },
      text,
      button("Close", close, { label: `Close ${name}`, key: `close ${id}` }),
    );
  };
  keepingFocus(recent, () => recent.replaceChildren(...timelines.map(rowOf)), drop.querySelector("button"));
  $("recent-title").hidden = timelines.length === 0;
}

export function showTimeline(id, leaving) {
  setTab(id ? `#timeline/${id}` : "#timeline");
  if (opened?.id !== id) {
    opened?.leave();
    opened = id ? new OpenedJob(id, showChooser) : null;
  }
  $("job").hidden = !id;
  $("recent").hidden = Boolean(id);
  showChooser(!opened?.status?.has_result);
  if (opened) opened.load();
  else loadInto(recent, () => showRecent(leaving));
}

/** It stays until there is a timeline, so that a wrong choice can be replaced at once. */
function showChooser(isShown) {
  keepingFocus($("chooser"), () => $("chooser").toggleAttribute("hidden", !isShown), $("job-title"));
}
