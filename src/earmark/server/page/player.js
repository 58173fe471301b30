// Playing stored audio, one piece at a time.

import { call } from "./api.js";
import { button } from "./ui.js";

const player = new Audio();
export const stopPlaying = () => player.pause();
addEventListener("hashchange", stopPlaying);

async function play(path, control) {
  const wasPlaying = control.textContent === "Stop";
  player.pause();
  player.onpause?.();
  if (wasPlaying) return;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(await call("GET", path));
  await player.play();
  control.textContent = "Stop";
  player.onpause = () => { control.textContent = "Play"; };
}

export const playButton = (what, path) => button("Play", `Play ${what}`, (event) => play(path, event.target));
