// Drawing the part of a timeline that is in view. A view has a `start`, `width` and `pixelsPerSecond`.

import { clock } from "../ui/format.js";

const RULER_PIXELS = 20;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const LEAST_TICK_PIXELS = 72;
const BAR_PIXELS = 2;

/** Clears a canvas, at the screen's own resolution, and gives its context in CSS pixels. */
function prepared(canvas, width, height) {
  const size = [width, height].map((pixels) => Math.round(pixels * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  canvas.style.width = `${width}px`;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/** Calls `draw(left, width)` for each turn in view. Whole pixels are quick to fill, and none is under one. */
function eachVisible(turns, { start, width, pixelsPerSecond }, draw) {
  for (const turn of turns) {
    const [left, right] = [(turn.start - start) * pixelsPerSecond, (turn.end - start) * pixelsPerSecond];
    if (left > width) break;
    const clipped = Math.round(Math.max(left, -10));
    if (right >= 0) draw(clipped, Math.max(1, Math.round(Math.min(right, width + 10)) - clipped));
  }
}

export function paintLane({ canvas, turns, colour, height }, view) {
  const context = prepared(canvas, view.width, height);
  context.fillStyle = colour;
  eachVisible(turns, view, (left, width) => {
    if (width < 8) return context.fillRect(left, 0, width, height);
    context.beginPath();
    context.roundRect(left, 0, width - 1, height, 4);
    context.fill();
  });
}

/** The waveform in its speakers' colours, under a ruler. */
export function paintSound({ canvas, colour, height, font }, waveform, lanes, view) {
  const { start, width, pixelsPerSecond } = view;
  const context = prepared(canvas, width, height);
  const reach = (height - RULER_PIXELS) / 2;
  const barSeconds = BAR_PIXELS / pixelsPerSecond;

  context.fillStyle = colour;
  // Bars are tied to the recording's time, not to the screen, or they would shimmer as it scrolls.
  for (let bar = Math.floor(start / barSeconds); (bar * barSeconds - start) * pixelsPerSecond < width; bar++) {
    const time = bar * barSeconds;
    const half = Math.max(1, Math.round(Math.min(1, waveform.level(time, time + barSeconds)) * (reach - 2)));
    context.fillRect(Math.round((time - start) * pixelsPerSecond), RULER_PIXELS + reach - half, BAR_PIXELS, 2 * half);
  }

  context.globalCompositeOperation = "source-atop";
  for (const lane of lanes) {
    context.fillStyle = lane.colour;
    eachVisible(lane.turns, view, (left, turnWidth) => context.fillRect(left, 0, turnWidth, height));
  }
  context.globalCompositeOperation = "source-over";

  const step = TICK_SECONDS.find((seconds) => seconds * pixelsPerSecond >= LEAST_TICK_PIXELS) ?? TICK_SECONDS.at(-1);
  Object.assign(context, { fillStyle: colour, font, textBaseline: "top" });
  for (let time = step * Math.floor(start / step); (time - start) * pixelsPerSecond < width; time += step) {
    const left = Math.round((time - start) * pixelsPerSecond);
    context.fillRect(left, 2, 1, RULER_PIXELS - 6);
    if (left + 4 + context.measureText(clock(time)).width <= width) context.fillText(clock(time), left + 4, 3);
  }
}
