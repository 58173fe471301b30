// The Record button.

import { icon, make } from "../ui/dom.js";
import { clearProblem, showProblem } from "../ui/feedback.js";
import { clock } from "../ui/format.js";
import { levelOf, openMicrophone } from "./microphone.js";

const LONGEST_SECONDS = 120;
const CHUNKS_PER_REPORT = 8;

function wavFile(chunks, sampleRate, name) {
  const bytes = chunks.reduce((total, chunk) => total + chunk.byteLength, 0);
  const sizes = (...values) => new Uint32Array(values);
  const [monoPcm, sixteenBits] = [new Uint16Array([1, 1]), new Uint16Array([2, 16])];
  const format = ["fmt ", sizes(16), monoPcm, sizes(sampleRate, 2 * sampleRate), sixteenBits];
  return new File(["RIFF", sizes(36 + bytes), "WAVE", ...format, "data", sizes(bytes), ...chunks], name);
}

/** Such as "Recorded 2027-01-04 14.05.32.wav", in local time. */
function nameByTime() {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  return `Recorded ${local.slice(0, 10)} ${local.slice(11, 19).replaceAll(":", ".")}.wav`;
}

/**
 * Gives the button with its meter, and `stop`. However a recording ends, `onFile` gets it.
 * `onSoFar` gets the recording so far, now and then, and null when it has ended.
 */
export function recorder(onFile, onSoFar) {
  const control = make("button", { type: "button" });
  const meter = make("meter", { ariaLabel: "Microphone level" });
  const elapsed = make("span", { className: "figures" });
  const state = make("span", { className: "level" }, meter, elapsed);
  let take = null;

  function show() {
    control.replaceChildren(icon(take ? "stop" : "microphone"), take ? "Stop" : "Record");
    control.classList.toggle("danger", Boolean(take));
    state.hidden = !take?.sampleRate;
  }

  function stop() {
    if (!take) return;
    const { controller, chunks, sampleRate, name } = take;
    controller.abort();
    take = null;
    show();
    onSoFar?.(null);
    if (chunks.length) onFile(wavFile(chunks, sampleRate, name));
  }

  function hear(chunk) {
    const { chunks, sampleRate, name } = take;
    chunks.push(chunk);
    const seconds = (chunks.length * chunk.length) / sampleRate;
    meter.value = levelOf(chunk);
    elapsed.textContent = clock(seconds);
    if (seconds >= LONGEST_SECONDS) stop();
    else if (chunks.length % CHUNKS_PER_REPORT === 0) onSoFar?.(wavFile(chunks, sampleRate, name));
  }

  function lose() {
    stop();
    showProblem(control, new Error("The microphone was lost. What had been recorded is kept."));
  }

  control.onclick = async () => {
    if (take) return stop();
    clearProblem(control);
    const own = { controller: new AbortController(), chunks: [], name: nameByTime() };
    take = own;
    elapsed.textContent = clock(0);
    show();
    try {
      own.sampleRate = await openMicrophone(own.controller.signal, hear, lose);
      show();
    } catch (error) {
      if (take === own) stop();
      showProblem(control, error);
    }
  };
  show();
  return { elements: [control, state], stop };
}
