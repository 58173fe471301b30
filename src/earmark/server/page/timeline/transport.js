// The controls for playing and zooming, and their keys.

import { icon, make, setText } from "../ui/dom.js";
import { button } from "../ui/feedback.js";
import { clock } from "../ui/format.js";

const RATES = [0.75, 1, 1.25, 1.5, 2];

/** Gives their element, and what each key does. */
export function transport(player, chart, turns) {
  const keys = {
    " ": () => player.toggle(),
    "[": () => turns.step(-1),
    "]": () => turns.step(1),
    "-": () => chart.zoom(1 / 2),
    "+": () => chart.zoom(2),
    "=": () => chart.zoom(2),
    0: () => chart.fit(),
  };
  const control = (label, symbol, key, className) => {
    const title = `${label} (${key === " " ? "Space" : key})`;
    return Object.assign(button("", keys[key], { label, symbol, className }), { title });
  };
  const play = control("Play", "play", " ", "primary");
  const time = make("span", { className: "figures time" });
  const rate = make(
    "select",
    { ariaLabel: "Speed", onchange: () => Object.assign(player, { rate: Number(rate.value) }) },
    ...RATES.map((value) => make("option", { value, selected: value === 1 }, `${value}×`)),
  );

  function showState() {
    play.ariaLabel = player.isPlaying ? "Pause" : "Play";
    play.replaceChildren(icon(player.isPlaying ? "pause" : "play"));
  }
  const showTime = () => setText(time, `${clock(player.time)} / ${clock(player.seconds)}`);
  player.addEventListener("change", showState);
  player.addEventListener("tick", showTime);
  showTime();

  const element = make(
    "div",
    { className: "toolbar transport", "data-group": "" },
    make(
      "div",
      { className: "toolbar" },
      control("Previous turn", "previous", "["),
      play,
      control("Next turn", "next", "]"),
    ),
    time,
    make(
      "div",
      { className: "toolbar" },
      rate,
      control("Zoom out", "minus", "-"),
      control("Zoom in", "plus", "+"),
      control("Show it all", "fit", "0"),
    ),
  );
  return { element, keys, play };
}
