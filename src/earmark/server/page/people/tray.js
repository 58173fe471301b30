// Clips that are being gathered to enrol. None leaves until the server has it, or it is discarded.

import { call, speakerPath } from "../net/api.js";
import { audioInput } from "../sound/input.js";
import { clipButton } from "../sound/output.js";
import { keepingFocus, make, named, quiet, setText } from "../ui/dom.js";
import { announce, button } from "../ui/feedback.js";
import { count, duration } from "../ui/format.js";
import { postVetted } from "./naming.js";

const AMPLE_SECONDS = 10;
const LEAST_CLIP_SECONDS = 0.5;
const MOST_CLIPS = 20;
const trays = new Set();

addEventListener("beforeunload", (event) => {
  if ([...trays].some((tray) => tray.holdsRecordings)) event.preventDefault();
});

async function areSame(one, other) {
  if (one.size !== other.size) return false;
  const [first, second] = await Promise.all([one, other].map(async (file) => new Uint8Array(await file.arrayBuffer())));
  return first.every((byte, place) => byte === second[place]);
}

export class ClipTray {
  /** Each has a `file`, and then `seconds` of speech or an `error`. */
  #clips = [];
  /** Clips are added and checked one at a time, in the order given. */
  #adding = Promise.resolve();
  #checking = Promise.resolve();
  #isRecording = false;
  #isMeasuring = false;
  #recordingSeconds = 0;
  #zone = make("div");
  #list = make("ul", { className: "rows" });
  #meter = make("progress", { max: AMPLE_SECONDS, value: 0, ariaLabel: "Speech gathered" });
  #advice = make("p", { className: "quiet advice" });

  constructor() {
    this.element = make(
      "div",
      { className: "stack tray" },
      this.#zone,
      this.#list,
      make("div", {}, this.#meter, this.#advice),
    );
    this.stopRecording = audioInput(this.#zone, {
      choose: "Choose files",
      hint: "or drop audio here",
      multiple: true,
      onFiles: (files) => this.#addAll(files),
      onSoFar: (file) => this.#measure(file),
    });
    trays.add(this);
    this.#show();
  }

  /** Whether it has audio that exists nowhere else. */
  get holdsRecordings() {
    return this.#isRecording || this.#clips.some(({ file }) => file.name.startsWith("Recorded "));
  }

  /** Ends any recording, and resolves to the clips that are here now, once each has been checked. */
  async ready() {
    this.stopRecording();
    await this.#adding;
    const clips = [...this.#clips];
    for (const clip of clips.filter((each) => each.canRetry)) this.#check(clip);
    await this.#checking;
    const kept = clips.filter((clip) => this.#clips.includes(clip));
    const faulty = kept.find((clip) => clip.error);
    if (faulty)
      throw new Error(faulty.canRetry ? faulty.error : `${faulty.file.name} cannot be used. Discard it first.`);
    if (!kept.length) throw new Error("Record or choose at least one clip first.");
    if (kept.length > MOST_CLIPS) throw new Error(`Up to ${MOST_CLIPS} clips can be sent at once. Discard some.`);
    return kept;
  }

  /** Enrols clips from `ready`. Any that are added meanwhile stay for the next time. */
  async enrol(name, clips) {
    const mark = (isSending) => {
      for (const clip of clips) clip.isSending = isSending;
      this.#show();
    };
    mark(true);
    try {
      const enrolment = await postVetted(speakerPath(name), { files: clips.map((clip) => clip.file) });
      if (enrolment) this.#clips = this.#clips.filter((clip) => !clips.includes(clip));
      return enrolment;
    } finally {
      mark(false);
    }
  }

  #addAll(files) {
    for (const file of files) this.#adding = this.#adding.then(() => this.#add(file));
  }

  async #add(file) {
    for (const other of this.#clips) {
      if (await areSame(file, other.file).catch(() => false)) {
        return announce(`That clip is here already, as ${other.file.name}. It counts once.`);
      }
    }
    const clip = { file: new File([file], this.#unusedName(file.name), { type: file.type }) };
    const decode = (signal) => call("POST", "decode", { files: [clip.file], signal });
    clip.play = clipButton(clip.file.name, decode);
    this.#clips.push(clip);
    this.#check(clip);
  }

  #unusedName(name) {
    let candidate = name;
    for (let number = 2; this.#clips.some(({ file }) => file.name === candidate); number++) {
      candidate = name.replace(/(\.[^.]*)?$/, ` (${number})$1`);
    }
    return candidate;
  }

  #check(clip) {
    Object.assign(clip, { error: null, canRetry: false });
    this.#show();
    this.#checking = this.#checking.then(async () => {
      try {
        const { speech_seconds } = await call("POST", "speech", { files: [clip.file] });
        if (speech_seconds < LEAST_CLIP_SECONDS) clip.error = "No speech was found in it.";
        else clip.seconds = speech_seconds;
      } catch (error) {
        Object.assign(clip, { error: error.message, canRetry: ![413, 422].includes(error.status) });
      }
      this.#show();
    });
  }

  /** Moves the meter while a recording goes on. The recording does not depend on it. */
  async #measure(soFar) {
    this.#isRecording = Boolean(soFar);
    if (soFar && this.#isMeasuring) return;
    if (soFar) {
      this.#isMeasuring = true;
      const found = await call("POST", "speech", { files: [soFar] }).catch(() => null);
      this.#isMeasuring = false;
      this.#recordingSeconds = found?.speech_seconds ?? 0;
    }
    if (!this.#isRecording) this.#recordingSeconds = 0;
    this.#showMeter();
  }

  #row(clip) {
    const { name } = clip.file;
    const discard = () => {
      this.#clips = this.#clips.filter((each) => each !== clip);
      this.#show();
    };
    const speech = clip.seconds === undefined ? "Checking…" : `${duration(clip.seconds)} of speech`;
    return make(
      "li",
      { className: "row", "data-group": "" },
      clip.play,
      make("div", { className: "grow" }, named(name), !clip.error && quiet(clip.isSending ? "Sending…" : speech)),
      clip.canRetry && button("Try again", () => this.#check(clip), { label: `Try again: ${name}` }),
      !clip.isSending && button("Discard", discard, { label: `Discard ${name}` }),
      clip.error && make("div", { className: "problem", role: "alert" }, clip.error),
    );
  }

  #show() {
    const redraw = () => this.#list.replaceChildren(...this.#clips.map((clip) => this.#row(clip)));
    keepingFocus(this.#list, redraw, this.#zone.querySelector("button"));
    this.#showMeter();
  }

  #showMeter() {
    const seconds = this.#clips.reduce((total, clip) => total + (clip.seconds ?? 0), this.#recordingSeconds);
    const missing = count(Math.ceil(AMPLE_SECONDS - seconds), "more second");
    const advice = seconds
      ? `${missing} of speech would make a good voiceprint.`
      : "About ten seconds of speech works well.";
    this.#meter.value = seconds;
    setText(this.#advice, seconds >= AMPLE_SECONDS ? `${duration(seconds)} of speech: that is plenty.` : advice);
  }
}
