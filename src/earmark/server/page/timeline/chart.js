// The waveform and the lanes. The browser scrolls a wide, empty strip; only what shows is drawn.

import { keepingFocus, make } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { paintLane, paintSound } from "./painting.js";

const MOST_PIXELS_PER_SECOND = 200;
/** A finger covers this much, so a tap this near a turn means that turn. */
const NEAR_PIXELS = 4;
const SEEK_KEYS = { ArrowLeft: -5, ArrowRight: 5, ArrowDown: -5, ArrowUp: 5, PageDown: -60, PageUp: 60 };

export class Chart {
  #sound = { canvas: make("canvas") };
  /** Each has a person's `turns`, and the `canvas`, `colour` and `height` to draw them with. */
  #lanes = [];
  #laneList = make("div");
  #window = make("div", { className: "chart-window" });
  #strip = make("div", {}, this.#window);
  #slider;
  #width = 0;
  #pixelsPerSecond = 0;
  #isFitted = true;
  #isFollowing = true;
  #frame = null;

  /** `corner` goes beside the waveform. The chart lets go of the page when `signal` is aborted. */
  constructor(player, waveform, corner, signal) {
    Object.assign(this, { player, waveform });
    const range = {
      role: "slider",
      tabIndex: 0,
      ariaLabel: "Position",
      ariaValueMin: 0,
      ariaValueMax: Math.floor(player.seconds),
    };
    this.#slider = make("div", { className: "track", ...range }, this.#sound.canvas);
    this.#slider.onkeydown = (event) => this.#onKey(event);
    this.#listenTo(this.#slider, []);
    this.#window.append(make("div", { className: "lane sound" }, corner, this.#slider), this.#laneList);
    this.element = make("div", { className: "chart", onscroll: () => this.#scrolled() }, this.#strip);
    this.element.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });

    const resizes = new ResizeObserver(() => this.#measure());
    resizes.observe(this.element);
    signal.addEventListener("abort", () => resizes.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#measure(), { signal });
    player.addEventListener("change", () => {
      this.#isFollowing = true;
    });
    player.addEventListener("tick", () => this.#follow());
  }

  /** Each person has `turns`, a `tint` and the `heading` to stand beside their lane. */
  showPeople(people) {
    this.#lanes = people.map(({ turns }) => ({ turns, canvas: make("canvas") }));
    const rows = people.map(({ heading, tint, turns }, place) => {
      const track = make("div", { className: "track", ariaHidden: "true" }, this.#lanes[place].canvas);
      this.#listenTo(track, turns);
      return make("div", { className: `lane ${tint}` }, heading, track);
    });
    keepingFocus(this.#laneList, () => this.#laneList.replaceChildren(...rows), this.#slider);
    this.#measure();
  }

  /** Zooms about a place on the track: by default the playhead if it shows, else the middle. */
  zoom(factor, aboutPixels) {
    const about = aboutPixels ?? (this.#showsPlayhead ? this.#playheadPixels : this.#width / 2);
    const time = this.#view.start + about / this.#pixelsPerSecond;
    this.#setScale(this.#pixelsPerSecond * factor, time, about);
  }

  fit() {
    this.#setScale(0, 0, 0);
  }

  get #view() {
    const pixelsPerSecond = this.#pixelsPerSecond;
    return { start: this.element.scrollLeft / pixelsPerSecond, width: this.#width, pixelsPerSecond };
  }

  get #playheadPixels() {
    return this.player.time * this.#pixelsPerSecond - this.element.scrollLeft;
  }

  get #showsPlayhead() {
    return this.#playheadPixels >= -1 && this.#playheadPixels <= this.#width + 1;
  }

  #measure() {
    if (!this.element.clientWidth) return; // Another view is showing.
    const start = this.#isFitted ? 0 : this.#view.start;
    this.#window.style.width = `${this.element.clientWidth}px`;
    this.#width = this.#slider.clientWidth;
    for (const lane of [this.#sound, ...this.#lanes]) {
      const { color, fontSize, fontFamily } = getComputedStyle(lane.canvas);
      Object.assign(lane, { colour: color, height: lane.canvas.clientHeight, font: `${fontSize} ${fontFamily}` });
    }
    this.#setScale(this.#isFitted ? 0 : this.#pixelsPerSecond, start, 0);
  }

  /** Puts `time` at `atPixels` along the track. */
  #setScale(pixelsPerSecond, time, atPixels) {
    const fitted = this.#width / Math.max(this.player.seconds, 0.1);
    this.#pixelsPerSecond = Math.max(fitted, Math.min(pixelsPerSecond, MOST_PIXELS_PER_SECOND));
    this.#isFitted = this.#pixelsPerSecond === fitted;
    const hiddenPixels = Math.max(0, Math.floor(this.player.seconds * this.#pixelsPerSecond - this.#width));
    this.#strip.style.width = `${this.element.clientWidth + hiddenPixels}px`;
    this.element.scrollLeft = time * this.#pixelsPerSecond - atPixels;
    this.#paint();
  }

  #scrolled() {
    this.#isFollowing = this.#showsPlayhead; // Somebody who scrolls away is not pulled back.
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#paint();
    });
  }

  #paint() {
    if (!this.#width) return;
    const view = this.#view;
    paintSound(this.#sound, this.waveform, this.#lanes, view);
    for (const lane of this.#lanes) paintLane(lane, view);
    this.#showPlayhead();
  }

  #follow() {
    if (this.#isFollowing && !this.#showsPlayhead) this.element.scrollLeft += this.#playheadPixels - this.#width / 10;
    this.#showPlayhead();
  }

  #showPlayhead() {
    const { time, seconds } = this.player;
    this.#window.style.setProperty("--playhead", `${this.#playheadPixels}px`);
    this.#slider.ariaValueNow = Math.floor(time);
    this.#slider.ariaValueText = `${clock(time)} of ${clock(seconds)}`;
  }

  /** A tap plays the turn under it, or else moves the playhead. A mouse can also drag the chart. */
  #listenTo(track, turns) {
    let drag = null;
    track.onpointerdown = (event) => {
      drag = { x: event.clientX, scrollLeft: this.element.scrollLeft, hasMoved: false };
      if (event.pointerType === "mouse") track.setPointerCapture(event.pointerId);
    };
    track.onpointermove = (event) => {
      if (!drag || !track.hasPointerCapture(event.pointerId) || event.pointerType !== "mouse") return;
      drag.hasMoved ||= Math.abs(event.clientX - drag.x) > NEAR_PIXELS;
      if (drag.hasMoved) this.element.scrollLeft = drag.scrollLeft - (event.clientX - drag.x);
    };
    track.onclick = (event) => {
      if (drag?.hasMoved) return;
      const time = this.#view.start + this.#pixelsAlong(event) / this.#pixelsPerSecond;
      const within = (slack) => turns.find(({ start, end }) => start - slack <= time && time < end + slack);
      const turn = within(0) ?? within(NEAR_PIXELS / this.#pixelsPerSecond);
      if (turn) this.player.play(turn.start, turn.end);
      else this.player.seek(time);
    };
  }

  #pixelsAlong({ clientX }) {
    return Math.max(0, clientX - this.#slider.getBoundingClientRect().left);
  }

  /** A pinch on a touchpad arrives as the wheel with Control. */
  #onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(2 ** Math.max(-0.5, Math.min(0.5, -event.deltaY / 50)), this.#pixelsAlong(event));
  }

  #onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { player } = this;
    const target = { Home: 0, End: player.seconds }[event.key] ?? player.time + SEEK_KEYS[event.key];
    if (Number.isNaN(target)) return;
    event.preventDefault();
    player.seek(target);
  }
}
