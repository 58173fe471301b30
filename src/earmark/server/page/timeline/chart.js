// The waveform and the lanes. The browser scrolls a wide, empty strip; only what shows is drawn.
// It is drawn on sheets twice as wide as the view, so that most frames only slide them along.

import { keepingFocus, make } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { paintLane, paintSound } from "./painting.js";

const MOST_PIXELS_PER_SECOND = 200;
/** A finger covers this much, so a tap this near a turn means that turn. */
const NEAR_PIXELS = 4;
const SEEK_KEYS = { ArrowLeft: -5, ArrowRight: 5, ArrowDown: -5, ArrowUp: 5, PageDown: -60, PageUp: 60 };

const newSheet = () => ({ canvas: make("canvas"), playhead: make("i", { className: "playhead" }) });

export class Chart {
  #sound = newSheet();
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
  /** Where along the strip the sheets begin, in pixels. */
  #paintedLeft = 0;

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
    this.#slider = make("div", { className: "track", ...range }, this.#sound.canvas, this.#sound.playhead);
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
    this.#lanes = people.map(({ turns }) => ({ turns, ...newSheet() }));
    const rows = people.map(({ heading, tint, turns }, place) => {
      const { canvas, playhead } = this.#lanes[place];
      const track = make("div", { className: "track", ariaHidden: "true" }, canvas, playhead);
      this.#listenTo(track, turns);
      return make("div", { className: `lane ${tint}` }, heading, track);
    });
    keepingFocus(this.#laneList, () => this.#laneList.replaceChildren(...rows), this.#slider);
    this.#measure();
  }

  /** Zooms about a place on the track: by default the playhead if it shows, else the middle. */
  zoom(factor, aboutPixels) {
    const about = aboutPixels ?? (this.#showsPlayhead ? this.#playheadPixels : this.#width / 2);
    const time = this.#start + about / this.#pixelsPerSecond;
    this.#setScale(this.#pixelsPerSecond * factor, time, about);
  }

  fit() {
    this.#setScale(0, 0, 0);
  }

  /** The time at the left edge. */
  get #start() {
    return this.element.scrollLeft / this.#pixelsPerSecond;
  }

  get #playheadPixels() {
    return this.player.time * this.#pixelsPerSecond - this.element.scrollLeft;
  }

  get #showsPlayhead() {
    return this.#playheadPixels >= -1 && this.#playheadPixels <= this.#width + 1;
  }

  #measure() {
    if (!this.element.clientWidth) return; // Another view is showing.
    const start = this.#isFitted ? 0 : this.#start;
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
      const slid = this.element.scrollLeft - this.#paintedLeft;
      if (slid < 0 || slid > this.#width) this.#paint();
      else this.#slide();
    });
  }

  #paint() {
    if (!this.#width) return;
    const [pixelsPerSecond, width] = [this.#pixelsPerSecond, this.#isFitted ? this.#width : 2 * this.#width];
    this.#paintedLeft = Math.max(0, Math.round(this.element.scrollLeft - this.#width / 2));
    const view = { start: this.#paintedLeft / pixelsPerSecond, width, pixelsPerSecond };
    paintSound(this.#sound, this.waveform, this.#lanes, view);
    for (const lane of this.#lanes) paintLane(lane, view);
    this.#slide();
  }

  #slide() {
    const translate = `${this.#paintedLeft - this.element.scrollLeft}px`;
    for (const { canvas } of [this.#sound, ...this.#lanes]) canvas.style.translate = translate;
    this.#showPlayhead();
  }

  #follow() {
    if (this.#isFollowing && !this.#showsPlayhead) this.element.scrollLeft += this.#playheadPixels - this.#width / 10;
    this.#showPlayhead();
  }

  #showPlayhead() {
    const { time, seconds } = this.player;
    const translate = `${Math.max(-10, Math.min(this.#playheadPixels, this.#width + 10))}px`;
    for (const { playhead } of [this.#sound, ...this.#lanes]) playhead.style.translate = translate;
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
      const time = this.#start + this.#pixelsAlong(event) / this.#pixelsPerSecond;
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
