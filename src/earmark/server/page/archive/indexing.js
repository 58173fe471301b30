// Bringing the index up to date, and the files that it could not read.

import { call } from "../net/api.js";
import { cancelJob, remember, removeJob, watch, whyStopped } from "../net/jobs.js";
import { plainWords } from "../net/wording.js";
import { ask } from "../ui/dialogs.js";
import { $, make, setEnabled } from "../ui/dom.js";
import { announce, loadInto, showProblem } from "../ui/feedback.js";
import { count } from "../ui/format.js";
import { pagedList } from "../ui/paging.js";
import { ProgressPanel } from "../ui/progress.js";

const [control, failed] = [$("archive-update"), $("archive-failed")];
const progress = new ProgressPanel($("index-progress"), control);
let followed = null;

function reportText({ folders }) {
  const total = (...keys) => folders.reduce((sum, report) => keys.reduce((more, key) => more + report[key], sum), 0);
  const others = [
    [total("unchanged", "moved"), "done before"],
    [total("dropped"), "dropped"],
    [total("offline"), "on a disk that seems to be away"],
  ];
  const rest = others.filter(([files]) => files).map(([files, what]) => `; ${files.toLocaleString("en")} ${what}`);
  return `Indexed ${count(total("added", "changed"), "file")}${rest.join("")}.`;
}

/** Shows an index job until it ends, and then calls `onEnd`. */
export async function followIndexing(id, onEnd) {
  if (followed === id) return;
  followed = id;
  remember(id);
  setEnabled(control, false);
  try {
    const status = await watch(id, (now) => progress.showJob(now, () => cancelJob(id)));
    if (status.state === "done") announce(reportText(status.report));
    else showProblem(control, new Error(`${whyStopped(status)} The files that were finished stay in the index.`));
    await removeJob(id);
  } catch (error) {
    showProblem(control, error);
  }
  followed = null;
  progress.hide();
  setEnabled(control, true);
  onEnd();
}

export async function startIndexing({ is_outdated }, onEnd) {
  const body = ["It was made with other models, so every file is analysed again, and the voices get new numbers."];
  if (is_outdated && !(await ask({ title: "Rebuild the index?", body, verb: "Rebuild", isRisky: true }))) return;
  followIndexing((await call("POST", "archive/index")).id, onEnd);
}

export function showFailedFiles(number) {
  failed.hidden = number === 0;
  failed.open = false;
  failed.querySelector("summary").textContent = `Left out: ${count(number, "file")} that could not be read`;
}

failed.ontoggle = () => {
  const list = failed.querySelector("ul");
  if (!failed.open) return;
  loadInto(list, async () => {
    const files = (await call("GET", "archive/files")).filter((file) => file.error);
    pagedList(list, ({ error }) => make("li", { className: "row" }, plainWords(error)))(files);
  });
};
