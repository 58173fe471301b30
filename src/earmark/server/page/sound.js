// Getting audio in: the microphone, a file picker, or a drop.

import { guarded } from "./ui.js";

const LONGEST_RECORDING_SECONDS = 120;

/** Calls `onChunk` with 16-bit samples until `stop`, or until the user leaves the view. */
export async function openMicrophone(onChunk) {
  if (!navigator.mediaDevices) throw new Error("Browsers lend the microphone only on localhost or over HTTPS.");
  // Processing meant for calls changes how a voice sounds.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio })
    .catch((error) => { throw new Error(`Cannot use the microphone: ${error.message}.`); });
  const context = new AudioContext();
  await context.audioWorklet.addModule("page/capture.js");
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  capture.port.onmessage = (message) => onChunk(message.data);
  context.createMediaStreamSource(stream).connect(capture);
  const stop = () => {
    capture.port.onmessage = null;
    stream.getTracks().forEach((track) => track.stop());
    context.close();
  };
  return { sampleRate: context.sampleRate, stop };
}

function wavFile(chunks, sampleRate) {
  const bytes = chunks.reduce((total, chunk) => total + chunk.byteLength, 0);
  const sizes = (...values) => new Uint32Array(values);
  const monoPcm = new Uint16Array([1, 1]), sixteenBits = new Uint16Array([2, 16]);
  const header = ["RIFF", sizes(36 + bytes), "WAVEfmt ", sizes(16), monoPcm, sizes(sampleRate, 2 * sampleRate), sixteenBits, "data", sizes(bytes)];
  return new File([...header, ...chunks], "recording.wav");
}

/** Makes a button switch something on and off. `start` resolves to the function that stops it. */
export function toggle(button, stopText, start) {
  const startText = button.textContent;
  let stop = null, starting = false;
  const show = () => {
    button.textContent = stop ? stopText : startText;
    button.classList.toggle("recording", Boolean(stop));
  };
  const switchOff = guarded(() => {
    const stopping = stop;
    stop = null;
    show();
    return stopping?.();
  });
  button.onclick = guarded(async () => {
    if (stop) return switchOff();
    if (starting) return;
    starting = true;
    stop = await start(switchOff).finally(() => { starting = false; });
    show();
  });
  addEventListener("hashchange", () => stop && switchOff()); // Never listen out of sight.
}

/** Wires up a drop zone. `onSoFar` gets the recording so far, as often as it can keep up. */
export function audioInput(zone, onFiles, onSoFar) {
  const input = zone.querySelector("input");
  const take = guarded((files) => files.length && onFiles(files));
  zone.querySelector("[data-choose]").onclick = () => input.click();
  input.onchange = () => { take([...input.files]); input.value = ""; };
  zone.ondragover = (event) => { event.preventDefault(); zone.classList.add("over"); };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => { event.preventDefault(); zone.ondragleave(); take([...event.dataTransfer.files]); };

  const record = zone.querySelector("[data-record]");
  if (!record) return;
  toggle(record, "Stop", async (switchOff) => {
    const chunks = [];
    let reporting = null;
    const microphone = await openMicrophone((chunk) => {
      chunks.push(chunk);
      if (chunks.length * chunk.length > LONGEST_RECORDING_SECONDS * microphone.sampleRate) return switchOff();
      if (onSoFar && chunks.length % 5 === 0) {
        reporting ??= guarded(onSoFar)(wavFile(chunks, microphone.sampleRate)).then(() => { reporting = null; });
      }
    });
    return async () => {
      microphone.stop();
      await reporting;
      await onFiles([wavFile(chunks, microphone.sampleRate)]);
    };
  });
}
