// The panel that shows how an upload or a job is getting on.

import { make, setText } from "./dom.js";
import { button } from "./feedback.js";
import { duration } from "./format.js";

/** An estimate from less than this would jump about. */
const ESTIMATE_AFTER_SECONDS = 4;

function jobText({ state, stage, progress, name, isUnreachable }) {
  if (isUnreachable) return "The server is not answering. Still trying…";
  if (state === "waiting") return `${name} is waiting for other work to finish`;
  if (stage === "listening") return progress === 1 ? `Telling the voices in ${name} apart` : `Listening to ${name}`;
  return stage === "indexing" ? "Indexing" : `Reading ${name}`;
}

export class ProgressPanel {
  #text = make("span", { role: "status" });
  #figures = make("span", { className: "quiet" });
  #bar = make("progress", { max: 1, ariaLabel: "Progress" });
  #start = null;
  #cancel = null;

  /** When the panel goes, the focus that it had goes to `fallbackFocus`. */
  constructor(element, fallbackFocus) {
    this.element = element;
    this.fallbackFocus = fallbackFocus;
    const cancel = button("Cancel", () => this.#cancel());
    element.append(make("p", {}, this.#text, " ", this.#figures), this.#bar, cancel);
  }

  /** `share` is from 0 to 1, or undefined where it is not known. */
  show(text, share, cancel) {
    this.element.hidden = false;
    this.#cancel = cancel;
    if (text !== this.#text.textContent) this.#start = null;
    setText(this.#text, text);
    if (share === undefined || share === 1) {
      this.#bar.removeAttribute("value");
      this.#figures.textContent = "";
    } else {
      this.#bar.value = share;
      this.#figures.textContent = `${Math.floor(100 * share)}%${this.#timeLeft(share)}`;
    }
  }

  showJob(status, cancel) {
    this.show(jobText(status), status.progress, cancel);
  }

  hide() {
    if (this.element.contains(document.activeElement)) this.fallbackFocus.focus({ preventScroll: true });
    this.element.hidden = true;
    this.#text.textContent = this.#figures.textContent = "";
  }

  #timeLeft(share) {
    const now = performance.now() / 1000;
    this.#start ??= { time: now, share };
    const [seconds, gained] = [now - this.#start.time, share - this.#start.share];
    if (seconds < ESTIMATE_AFTER_SECONDS || gained <= 0) return "";
    return `, about ${duration(Math.max(10, 10 * Math.round((seconds * (1 - share)) / gained / 10)))} left`;
  }
}
