// The Live view.

import { liveSocket } from "../net/api.js";
import { plainWords } from "../net/wording.js";
import { refreshSpeakers } from "../people/gallery.js";
import { levelOf, openMicrophone } from "../sound/microphone.js";
import { $, icon, make, named, setText } from "../ui/dom.js";
import { clearProblem, showProblem } from "../ui/feedback.js";
import { clock } from "../ui/format.js";

const LOGGED_TURNS = 200;
/** How much audio the server may be behind before the page says so, and before it gives up. */
const [LATE_SECONDS, LOST_SECONDS] = [3, 10];
const [toggle, log] = [$("live-toggle"), $("live-log")];
let session = null;

function showState(state, speaker = "", isEnrolled = false) {
  setText($("live-state"), state);
  setText($("live-now"), speaker);
  $("live-now").classList.toggle("match", isEnrolled);
}

function showControls() {
  toggle.replaceChildren(icon(session ? "stop" : "microphone"), session ? "Stop listening" : "Start listening");
  toggle.className = session ? "danger" : "primary";
  $("live-level").hidden = !session;
}

/** A guest who turns out to be somebody is corrected wherever the log has them. */
function logEvent({ kind, time, speaker, replaces = [] }) {
  for (const name of log.querySelectorAll(".name")) {
    if (replaces.includes(name.textContent)) name.textContent = speaker;
  }
  if (kind === "stop") return;
  const isSameTurn = kind === "change" && log.querySelector(".name")?.textContent === speaker;
  if (isSameTurn) return;
  log.prepend(
    make("li", { className: "row" }, make("span", { className: "quiet figures" }, clock(time)), named(speaker)),
  );
  log.children[LOGGED_TURNS]?.remove();
}

/** One spell of listening. However it ends, the microphone and the socket are both let go. */
class Session {
  #controller = new AbortController();
  #socket = null;
  #unsent = [];
  #bytesPerSecond = Number.POSITIVE_INFINITY;
  #sentBytes = 0;
  #heardBytes = 0;
  #speaking = null;

  async start() {
    const { signal } = this.#controller;
    showState("Waiting for the microphone…");
    try {
      const lost = () => this.stop(new Error("The microphone was lost. Plug it in, then start again."));
      const sampleRate = await openMicrophone(signal, (chunk) => this.#send(chunk), lost);
      this.#bytesPerSecond = 2 * sampleRate;
      await refreshSpeakers(); // A socket cannot say that the token was refused, but this can.
      signal.throwIfAborted();
      this.#connect(sampleRate);
    } catch (error) {
      this.stop(error);
    }
  }

  stop(error) {
    if (session !== this) return;
    session = null;
    this.#controller.abort();
    this.#socket?.close();
    showControls();
    showState("Not listening. The microphone is off.");
    if (error) showProblem(toggle, error);
  }

  #connect(sampleRate) {
    this.#socket = liveSocket(sampleRate);
    const on = (type, listener) => this.#socket.addEventListener(type, listener, { signal: this.#controller.signal });
    on("message", ({ data }) => this.#receive(JSON.parse(data)));
    on("close", () =>
      this.stop(new Error("The connection to the server was lost. Check that it runs, then start again.")),
    );
  }

  #send(chunk) {
    $("live-level").value = levelOf(chunk);
    this.#sentBytes += chunk.byteLength;
    this.#unsent.push(chunk);
    if (this.#socket?.readyState === WebSocket.OPEN) {
      for (const each of this.#unsent.splice(0)) this.#socket.send(each);
    }
    this.#show();
  }

  #receive(message) {
    if (message.error) return this.stop(new Error(plainWords(message.error)));
    if (message.kind) {
      this.#speaking = message.kind === "stop" ? null : message;
      logEvent(message);
    } else {
      this.#heardBytes = message.received_bytes;
    }
    this.#show();
  }

  #show() {
    const behindSeconds = (this.#sentBytes - this.#heardBytes) / this.#bytesPerSecond;
    if (behindSeconds > LOST_SECONDS) this.stop(new Error("The server stopped answering, so listening has stopped."));
    else if (behindSeconds > LATE_SECONDS) showState("The server is not keeping up. Waiting for it…");
    else if (!this.#heardBytes) showState("Connecting…");
    else if (this.#speaking) showState("Listening", this.#speaking.speaker, this.#speaking.enrolled);
    else showState("Listening", "Nobody is speaking");
  }
}

toggle.onclick = () => {
  if (session) return session.stop();
  clearProblem(toggle);
  log.replaceChildren();
  session = new Session();
  showControls();
  session.start();
};
for (const type of ["hashchange", "pagehide"]) addEventListener(type, () => session?.stop());
showControls();
