// A recording's loudness over time, from the server's byte for each 20 ms.

const PEAKS_PER_SECOND = 50;
const PAUSE_SECONDS = 0.2;
const PAUSE_SOUGHT_SECONDS = 5;

export class Waveform {
  /** Running totals, so that a stretch of any length is averaged in one subtraction. */
  #totals;

  constructor(peaks) {
    this.#totals = new Uint32Array(peaks.length + 1);
    for (let place = 0; place < peaks.length; place++) this.#totals[place + 1] = this.#totals[place] + peaks[place];
    // The scale comes from the speech, so that one slammed door does not flatten the rest.
    this.loudest = Math.max(1, peaks.toSorted()[Math.floor(0.999 * peaks.length)] ?? 0);
  }

  /** The mean level between two times, from 0 to about 1. */
  level(start, end) {
    const length = this.#totals.length - 1;
    const first = Math.max(0, Math.floor(start * PEAKS_PER_SECOND));
    if (first >= length) return 0;
    const last = Math.min(length, Math.max(first + 1, Math.floor(end * PEAKS_PER_SECOND)));
    return (this.#totals[last] - this.#totals[first]) / (last - first) / this.loudest;
  }

  /** The quietest moment shortly before `time`. */
  pauseBefore(time) {
    const levelAt = (moment) => this.level(moment - PAUSE_SECONDS / 2, moment + PAUSE_SECONDS / 2);
    let quietest = time;
    for (let moment = time; moment > time - PAUSE_SOUGHT_SECONDS; moment -= PAUSE_SECONDS / 2) {
      if (levelAt(moment) < levelAt(quietest)) quietest = moment;
    }
    return quietest;
  }
}
