// The page's one audio element: whatever starts playing stops what played before.

import { call } from "../net/api.js";
import { $, icon, make } from "../ui/dom.js";
import { clearProblem, showProblem } from "../ui/feedback.js";

/** A short first piece starts at once. The next is fetched while it plays. */
const FIRST_PIECE_SECONDS = 15;
const PIECE_SECONDS = 90;
const SHORTEST_PIECE_SECONDS = 0.03;

export const audio = $("sound");
let current = new AbortController();

export const stopPlaying = () => current.abort();
addEventListener("hashchange", stopPlaying);

/** Call it from a tap or a key press. The signal is aborted when this playback is to end. */
export function takeOutput() {
  stopPlaying();
  current = new AbortController();
  audio.removeAttribute("src");
  audio.load(); // Safari lets an element play later only if it was touched during the tap.
  audio.defaultPlaybackRate = audio.playbackRate = 1;
  return current.signal;
}

/** Resolves when the audio has played to its end. */
export function playBlob(blob, signal) {
  signal.throwIfAborted();
  const [address, ended] = [URL.createObjectURL(blob), new AbortController()];
  return new Promise((resolve, reject) => {
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal: ended.signal });
    const fail = () => reject(new Error("The browser would not play this. Check that it may play sound."));
    on(signal, "abort", () => {
      audio.pause();
      ended.abort();
      reject(signal.reason);
    });
    on(audio, "ended", resolve);
    on(audio, "error", fail);
    on(audio, "pause", () => audio.paused && !audio.ended && stopPlaying()); // By a headset's button, say.
    audio.src = address;
    audio.play().catch(fail);
  }).finally(() => {
    ended.abort();
    URL.revokeObjectURL(address);
  });
}

/**
 * Plays from `start` to exactly `end` seconds, a piece at a time.
 *
 * `path` is the API's for the audio, and `onPiece` is told the start of each as it begins.
 * `pauseBefore(time)` moves the join of two pieces into a pause, where it cannot be heard.
 */
export async function playRange(path, start, end, signal, { onPiece, pauseBefore = (time) => time } = {}) {
  function fetchPiece(from, seconds) {
    if (end - from < SHORTEST_PIECE_SECONDS) return null;
    const to = end - from < 1.25 * seconds ? end : pauseBefore(from + seconds);
    const blob = call("GET", path, { query: { start: from, end: to }, signal });
    blob.catch(() => null); // Reported when its turn comes, if it does.
    return { from, to, blob };
  }

  let piece = fetchPiece(start, FIRST_PIECE_SECONDS);
  while (piece) {
    const blob = await piece.blob;
    signal.throwIfAborted();
    const playing = playBlob(blob, signal);
    onPiece?.(piece.from);
    piece = fetchPiece(piece.to, PIECE_SECONDS);
    await playing;
  }
}

/** A button that calls `play(signal)`, and stops it when pressed again. */
export function playButton(what, play, text) {
  const control = make("button", {
    type: "button",
    className: text ? "play labelled" : "play",
    "data-key": `play ${what}`,
  });
  let playing = null;

  function show() {
    control.ariaLabel = `${playing ? "Stop" : "Play"} ${what}`;
    control.classList.toggle("playing", Boolean(playing));
    control.replaceChildren(icon(playing ? "stop" : "play"), text ?? "");
  }

  control.onclick = async () => {
    if (playing) return stopPlaying();
    clearProblem(control);
    playing = takeOutput();
    // Nothing could stop it once its dialog has gone.
    control.closest("dialog")?.addEventListener("close", stopPlaying, { signal: playing });
    show();
    await play(playing).catch((error) => showProblem(control, error));
    playing = null;
    show();
  };
  show();
  return control;
}

/** A button for audio that comes in one piece, from `load(signal)`. */
export const clipButton = (what, load) => playButton(what, async (signal) => playBlob(await load(signal), signal));
