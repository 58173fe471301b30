// The list of turns. Four hours have thousands, so its rows are made a block at a time, as needed.

import { focusByKey, icon, make, named, setText } from "../ui/dom.js";
import { button } from "../ui/feedback.js";
import { clock, count, duration, searchFor } from "../ui/format.js";

const BLOCK_ROWS = 40;
const ROW_PIXELS = 44;
/** After somebody scrolls the list themselves, it stays put for this long. */
const HANDS_OFF_MILLISECONDS = 4000;

export class TurnList {
  #person = make("select", { ariaLabel: "Show the turns of", onchange: () => this.#filter(0) });
  #search = make("input", { type: "search", ariaLabel: "Search the turns", oninput: () => this.#filter(0) });
  #follows = make("input", { type: "checkbox", checked: true });
  #total = make("span", { className: "quiet", role: "status" });
  #scroller = make("div", { className: "turns", role: "region", ariaLabel: "Turns", tabIndex: 0 });
  #nearing = new IntersectionObserver((entries) => this.#fillNear(entries), {
    root: this.#scroller,
    rootMargin: "600px",
  });
  /** Each turn has its `place` in the timeline, its speaker's `tint`, and any `words`. */
  #turns = [];
  #shown = [];
  #current = -1;
  #touchedAt = Number.NEGATIVE_INFINITY;

  /** `onCorrect(turn)` is called when a turn's name is pressed. */
  constructor(player, onCorrect) {
    Object.assign(this, { player, onCorrect });
    const follow = make("label", { className: "tick" }, this.#follows, "Follow playback");
    const filters = make("div", { className: "toolbar filters" }, this.#person, this.#search, follow, this.#total);
    this.element = make("div", { className: "stack" }, filters, this.#scroller);
    for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
      const touch = () => {
        this.#touchedAt = performance.now();
      };
      this.#scroller.addEventListener(type, touch, { passive: true });
    }
    this.#scroller.onkeydown = (event) => this.#onKey(event);
    player.addEventListener("tick", () => this.#follow());
    player.addEventListener("change", () => this.#markCurrent());
  }

  /** Shows these turns, and stays at the same time in the recording. */
  show(turns, speakers) {
    const chosen = this.#person.value;
    const options = speakers.map((name) => make("option", { value: name }, name));
    this.#person.replaceChildren(make("option", { value: "" }, "Everybody"), ...options);
    this.#person.value = speakers.includes(chosen) ? chosen : "";
    this.#search.placeholder = turns.some((turn) => turn.words) ? "Search names and words" : "Search names";
    this.#turns = turns;
    const top = this.#scroller.getBoundingClientRect().top;
    const first = [...this.#scroller.querySelectorAll("li")].find((row) => row.getBoundingClientRect().bottom > top);
    this.#filter(this.#shown[first?.dataset.row]?.start ?? 0, first ? first.getBoundingClientRect().top - top : 0);
  }

  /** Plays the next or the previous of the turns that are listed. */
  step(direction) {
    const turn = this.#shown[this.#playedRow() + direction];
    if (turn) this.player.play(turn.start, turn.end);
  }

  #filter(fromTime, offsetPixels = 0) {
    const [person, matches] = [this.#person.value, searchFor(this.#search.value)];
    const isWanted = ({ speaker, words = "" }) => (!person || speaker === person) && matches(`${speaker} ${words}`);
    const focusedKey = this.#scroller.contains(document.activeElement) && document.activeElement.dataset.key;
    this.#shown = this.#turns.filter(isWanted);
    const all = count(this.#turns.length, "turn");
    setText(
      this.#total,
      this.#shown.length === this.#turns.length ? all : `${this.#shown.length.toLocaleString("en")} of ${all}`,
    );

    const blocks = [];
    this.#nearing.disconnect();
    for (let first = 0; first < this.#shown.length; first += BLOCK_ROWS) {
      const block = make("div", { "data-first": first });
      block.style.height = `${ROW_PIXELS * Math.min(BLOCK_ROWS, this.#shown.length - first)}px`;
      this.#nearing.observe(block);
      blocks.push(block);
    }
    this.#scroller.replaceChildren(...blocks);
    const row = Math.max(
      0,
      this.#shown.findIndex((turn) => turn.start >= fromTime),
    );
    if (blocks.length) this.#scrollTo(row, offsetPixels);
    this.#current = this.#playedRow();
    this.#markCurrent();
    if (focusedKey && !focusByKey(this.#scroller, focusedKey)) this.#scroller.focus({ preventScroll: true });
  }

  #fillNear(entries) {
    for (const { target, isIntersecting } of entries) if (isIntersecting) this.#fill(target);
    this.#markCurrent();
  }

  #fill(block) {
    if (!block?.parentNode || block.firstChild) return;
    const first = Number(block.dataset.first);
    const rows = this.#shown
      .slice(first, first + BLOCK_ROWS)
      .map((turn, offset) => this.#makeRow(turn, first + offset));
    block.append(make("ol", { start: first + 1 }, ...rows));
    block.style.height = "";
    this.#nearing.unobserve(block);
  }

  #makeRow(turn, row) {
    const what = `${turn.speaker} at ${clock(turn.start)}`;
    const toggle = () => {
      if (this.player.isPlaying && this.#current === row) this.player.pause();
      else this.player.play(turn.start, turn.end);
    };
    const play = make(
      "button",
      {
        type: "button",
        className: "play",
        ariaLabel: `Play ${what}`,
        "data-key": `play ${turn.start}`,
        onclick: toggle,
      },
      icon("play"),
      icon("stop"),
      make("span", { className: "figures" }, clock(turn.start)),
    );
    const correct = button("", () => this.onCorrect(turn), {
      label: `Correct ${what}`,
      key: `name ${turn.start}`,
      className: "who",
    });
    correct.append(named(turn.speaker), icon("edit"));
    return make(
      "li",
      { className: turn.tint, "data-row": row },
      play,
      correct,
      make("p", { dir: "auto" }, turn.words),
      make("span", { className: "quiet figures" }, duration(turn.end - turn.start)),
    );
  }

  /** The row's element. The blocks around it are filled too, so that it will not shift. */
  #rowElement(row) {
    const block = this.#scroller.children[Math.floor(row / BLOCK_ROWS)];
    for (const each of [block.previousSibling, block, block.nextSibling]) this.#fill(each);
    return block.firstChild.children[row % BLOCK_ROWS];
  }

  #scrollTo(row, offsetPixels) {
    const distance = this.#rowElement(row).getBoundingClientRect().top - this.#scroller.getBoundingClientRect().top;
    this.#scroller.scrollTop += distance - offsetPixels;
  }

  /** The turn that was asked for, if it is listed; else the last to have begun by now; else -1. */
  #playedRow() {
    const { range, time } = this.player;
    const asked = range ? this.#shown.findIndex(({ start, end }) => start === range.start && end === range.end) : -1;
    return asked >= 0 ? asked : this.#shown.findLastIndex((turn) => turn.start <= time);
  }

  #follow() {
    const row = this.#playedRow();
    if (row === this.#current) return;
    this.#current = row;
    const isLeftAlone = performance.now() - this.#touchedAt > HANDS_OFF_MILLISECONDS;
    if (row >= 0 && this.#follows.checked && isLeftAlone) this.#scrollTo(row, this.#scroller.clientHeight / 4);
    this.#markCurrent();
  }

  #markCurrent() {
    this.#scroller.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.#scroller.querySelector(`[data-row="${this.#current}"]`)?.setAttribute("aria-current", "true");
    this.#scroller.classList.toggle("sounding", this.player.isPlaying);
  }

  /** Up and Down move between rows, and stay in the same column. */
  #onKey(event) {
    const from = event.target.closest("li");
    const row = Number(from?.dataset.row) + { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!this.#shown[row]) return;
    event.preventDefault();
    this.#rowElement(row).children[[...from.children].indexOf(event.target)].focus();
  }
}
