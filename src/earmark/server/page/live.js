// The Live view.

import { liveSocket } from "./api.js";
import { openMicrophone, toggle } from "./sound.js";
import { $, clock, guarded, make, quiet } from "./ui.js";

const LOGGED_TURNS = 50;

function showNow(text, named = false) {
  $("live-now").textContent = text;
  $("live-now").classList.toggle("named", named);
}

function showEvent(event) {
  if (event.kind === "stop") return showNow("Nobody is speaking");
  showNow(event.speaker, event.enrolled);
  $("live-log").prepend(make("li", {}, make("span", {}, event.speaker), quiet(clock(event.time))));
  $("live-log").children[LOGGED_TURNS]?.remove();
}

toggle($("live-toggle"), "Stop listening", async (switchOff) => {
  let socket = null, problem = "The server closed the connection.";
  const microphone = await openMicrophone((chunk) => socket?.readyState === WebSocket.OPEN && socket.send(chunk));
  socket = liveSocket(microphone.sampleRate);
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.error) problem = event.error;
    else showEvent(event);
  };
  socket.onclose = guarded(async () => { await switchOff(); throw new Error(problem); });
  $("live-log").replaceChildren();
  showNow("Listening…");
  return () => {
    socket.onclose = socket.onmessage = null;
    socket.close();
    microphone.stop();
    showNow("");
  };
});
