// Playing a job's recording, and knowing where in it the listener is.

import { jobPath } from "../net/jobs.js";
import { audio, playRange, stopPlaying, takeOutput } from "../sound/output.js";

/** Sends `change` when it starts, stops or jumps, and `tick` as its time moves. */
export class Player extends EventTarget {
  /** What was last asked to be played, until the listener moves elsewhere. */
  range = null;
  #position = 0;
  #rate = 1;
  /** While it plays: where it will `end`, and the start of the piece that sounds. */
  #run = null;

  constructor(jobId, seconds, waveform, onProblem) {
    super();
    Object.assign(this, { jobId, seconds, waveform, onProblem });
  }

  get isPlaying() {
    return Boolean(this.#run);
  }

  get time() {
    const pieceStart = this.#run?.pieceStart;
    return pieceStart === undefined ? this.#position : pieceStart + audio.currentTime;
  }

  set rate(rate) {
    this.#rate = rate;
    if (this.#run) audio.defaultPlaybackRate = audio.playbackRate = rate;
  }

  async play(start, end = this.seconds) {
    const signal = takeOutput();
    const run = { end: Math.min(end, this.seconds) };
    const options = {
      pauseBefore: (time) => this.waveform.pauseBefore(time),
      onPiece: (from) => Object.assign(run, { pieceStart: from }),
    };
    this.#run = run;
    this.range = { start, end };
    this.rate = this.#rate;
    this.#moveTo(start);
    this.#tickWhile(run);
    signal.addEventListener("abort", () => this.#finish(run, this.time));
    try {
      await playRange(`${jobPath(this.jobId)}/audio`, start, run.end, signal, options);
      this.#finish(run, run.end);
    } catch (error) {
      this.#finish(run, this.time);
      this.onProblem(error);
    }
  }

  pause() {
    if (this.#run) stopPlaying();
  }

  toggle() {
    if (this.#run) this.pause();
    else this.play(this.seconds - this.#position < 0.1 ? 0 : this.#position);
  }

  seek(time) {
    const within = Math.max(0, Math.min(time, this.seconds));
    this.range = null;
    if (this.#run) this.play(within);
    else this.#moveTo(within);
  }

  #moveTo(time) {
    this.#position = time;
    this.dispatchEvent(new Event("change"));
    this.dispatchEvent(new Event("tick"));
  }

  #finish(run, time) {
    if (this.#run !== run) return;
    this.#run = null;
    this.#moveTo(time);
  }

  #tickWhile(run) {
    requestAnimationFrame(() => {
      if (this.#run !== run) return;
      this.dispatchEvent(new Event("tick"));
      this.#tickWhile(run);
    });
  }
}
