// The job that the address names: its progress, or why it stopped, and its workspace.

import { about, call } from "../net/api.js";
import { cancelJob, isActive, jobPath, remember, removeJob, watch, whyStopped } from "../net/jobs.js";
import { ask } from "../ui/dialogs.js";
import { $ } from "../ui/dom.js";
import { announce, button, clearProblem, loadInto, showProblem } from "../ui/feedback.js";
import { duration } from "../ui/format.js";
import { ProgressPanel } from "../ui/progress.js";
import { Workspace } from "./workspace.js";

const [title, tools, trouble, body] = ["title", "tools", "trouble", "body"].map((part) => $(`job-${part}`));
const progress = new ProgressPanel($("job-progress"), title);
/** By job id: how it was last asked to be analysed, for another try. */
export const askedOptions = new Map();

/** Resolves to true if the job was erased. */
export function confirmClose(id, name) {
  const submit = async () => {
    await removeJob(id);
    return true;
  };
  const consequence = "Its timeline and corrections are erased from the server. Anybody whom you enrolled stays.";
  return ask({ title: `Close ${name}?`, body: [consequence], verb: "Close and erase", isRisky: true, submit });
}

export class OpenedJob {
  #controller = new AbortController();
  #workspace = null;
  #wasRestarted = false;
  #following = null;
  /** Null until the server has said. */
  status = null;

  /** `onEmpty` is told whether there is no workspace to show. */
  constructor(id, onEmpty) {
    Object.assign(this, { id, onEmpty });
    this.#clear();
    title.textContent = "Timeline";
  }

  /** Call it whenever the job comes into view: it may have changed, or gone. */
  load() {
    return loadInto(trouble, () => {
      this.#following ??= this.#follow().finally(() => {
        this.#following = null;
      });
      return this.#following;
    });
  }

  leave() {
    this.#controller.abort();
    this.#clear();
  }

  #clear() {
    for (const part of [tools, body, $("job-note")]) part.replaceChildren();
    clearProblem(trouble);
    progress.hide();
  }

  async #follow() {
    const { signal } = this.#controller;
    try {
      this.#note(await call("GET", jobPath(this.id), { signal }));
      if (this.status.has_result) await this.#showResult();
      if (isActive(this.status)) {
        this.#note(await watch(this.id, (status) => this.#note(status), signal));
        if (this.status.state === "done") await this.#showResult();
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error.status !== 404) throw error;
      this.status = null;
      this.#clear();
      this.onEmpty(true);
      return showProblem(trouble, error);
    }
    if (this.status.state !== "done" && (!this.status.has_result || this.#wasRestarted)) {
      const retry = () => loadInto(trouble, () => this.#restart(askedOptions.get(this.id)));
      showProblem(trouble, new Error(whyStopped(this.status)), retry);
    }
    this.#wasRestarted = false;
  }

  #note(status) {
    this.status = status.id ? status : { ...this.status, ...status }; // No id: the server is not answering.
    remember(this.id);
    title.textContent = this.status.name;
    if (isActive(status)) progress.showJob(this.status, () => cancelJob(this.id));
    else progress.hide();
  }

  async #showResult() {
    if (this.#workspace) return this.#workspace.refresh();
    const again = (speakers) => this.#restart({ speakers });
    this.#workspace = await Workspace.open(this.id, again, this.#controller.signal);
    const close = async () => {
      if (!(await confirmClose(this.id, this.status.name))) return;
      announce(`Closed ${this.status.name}.`);
      location.hash = "#timeline";
    };
    tools.replaceChildren(...this.#workspace.tools, button("Close", close, { symbol: "close" }));
    body.replaceChildren(this.#workspace.element);
    this.onEmpty(false);
    const lifetime = duration(about.limits.result_seconds);
    $("job-note").textContent =
      `The server keeps this for ${lifetime} after you last use it, unless it is restarted. Download what you need.`;
  }

  async #restart(query) {
    askedOptions.set(this.id, query);
    await call("POST", `${jobPath(this.id)}/restart`, { query });
    this.#wasRestarted = true;
    this.load();
  }
}
