// The microphone, which is held only for as long as it works and is wanted.

const CHECK_MILLISECONDS = 500;
/** After so many checks with no samples, it counts as lost. */
const SILENT_CHECKS = 6;
const REFUSALS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in this site's settings, then try again.",
  NotFoundError: "No microphone was found. Plug one in, then try again.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

let prepared = null;
let openMicrophones = 0;

/** One context serves every recording. Its worklet is loaded at once, so recording needs no server. */
export function prepareCapture() {
  prepared ??= (async () => {
    const context = new AudioContext();
    await context.suspend();
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    return context;
  })().catch((error) => {
    prepared = null;
    throw error;
  });
  return prepared;
}

async function askForStream() {
  if (!navigator.mediaDevices) throw new Error("Browsers lend the microphone only on localhost or over HTTPS.");
  // Processing meant for calls changes how a voice sounds.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Error(REFUSALS[error.name] ?? "The microphone could not be opened.", { cause: error });
  }
}

/**
 * Calls `onChunk` with 16-bit samples, and resolves to their rate.
 *
 * The microphone is released when `signal` is aborted, even while the browser is still asking for
 * permission. If it is unplugged or stops giving samples, it is released and `onLost` is called.
 */
export async function openMicrophone(signal, onChunk, onLost) {
  const stream = await askForStream();
  const [track] = stream.getAudioTracks();
  let [isReleased, silentChecks, timer, disconnect] = [false, 0, null, null];

  function release() {
    if (isReleased) return;
    isReleased = true;
    clearInterval(timer);
    for (const each of stream.getTracks()) each.stop();
    disconnect?.();
  }

  function lose() {
    if (isReleased) return;
    release();
    onLost();
  }

  let context;
  try {
    signal.throwIfAborted();
    signal.addEventListener("abort", release);
    context = await prepareCapture();
    signal.throwIfAborted();
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(context, "capture", mono);
    capture.port.onmessage = ({ data }) => {
      if (isReleased || track.muted) return;
      silentChecks = 0;
      onChunk(data);
    };
    const source = context.createMediaStreamSource(stream);
    source.connect(capture);
    disconnect = () => {
      source.disconnect();
      capture.port.postMessage("finish");
      if (--openMicrophones === 0) context.suspend();
    };
    openMicrophones++;
    context.resume();
  } catch (error) {
    release();
    signal.throwIfAborted();
    throw new Error("This browser could not start recording.", { cause: error });
  }
  track.onended = lose;
  timer = setInterval(() => {
    if (track.readyState === "ended" || ++silentChecks > SILENT_CHECKS) lose();
  }, CHECK_MILLISECONDS);
  return context.sampleRate;
}

/** How loud a chunk is, from 0 to 1, on a scale that suits a meter. */
export const levelOf = (chunk) =>
  Math.sqrt(chunk.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0) / 32768);
