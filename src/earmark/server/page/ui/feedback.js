// What a control shows while it works, and where it says what went wrong.

import { $, icon, make } from "./dom.js";

const NOTICE_MILLISECONDS = 8000;
let noticeTimer = null;

/** Problems are shown at the end of the nearest `data-group`: the row or form of their control. */
const groupOf = (control) => control.closest("[data-group]") ?? $("trouble");

export function clearProblem(control) {
  groupOf(control).querySelector(":scope > .problem")?.remove();
}

/** With `retry`, the message gets a button that calls it. */
export function showProblem(control, error, retry) {
  if (error.name === "AbortError") return;
  const group = groupOf(control);
  const tryAgain = () => {
    (control.matches("button") ? control : group.closest("[tabindex]"))?.focus({ preventScroll: true });
    clearProblem(control);
    retry();
  };
  const problem = make(
    "div",
    { className: "problem", role: "alert" },
    make("span", {}, error.message),
    retry && make("button", { type: "button", onclick: tryAgain }, "Try again"),
  );
  clearProblem(control);
  group.append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

/** Runs a control's action once at a time, and shows beside it whatever goes wrong. */
export async function attempt(control, action) {
  if (control.ariaBusy || control.ariaDisabled) return;
  clearProblem(control);
  control.ariaBusy = "true";
  try {
    return await action();
  } catch (error) {
    showProblem(control, error);
  } finally {
    control.ariaBusy = null;
  }
}

/** For loading what a place shows: a failure is offered another try. */
export async function loadInto(place, load) {
  clearProblem(place);
  try {
    await load();
  } catch (error) {
    showProblem(place, error, () => loadInto(place, load));
  }
}

export function onPress(control, action) {
  control.onclick = () => attempt(control, () => action(control));
  return control;
}

/** `label` tells it from others of the same text, and `key` finds it again after a redraw. */
export function button(text, action, { label, key = label, symbol, className } = {}) {
  const properties = { type: "button", className, ariaLabel: label, "data-key": key };
  return onPress(make("button", properties, symbol && icon(symbol), text && make("span", {}, text)), action);
}

/** Says that something was done, where it can be seen however far the page is scrolled. */
export function announce(text) {
  clearTimeout(noticeTimer);
  $("notice").replaceChildren(make("p", {}, text));
  noticeTimer = setTimeout(() => $("notice").replaceChildren(), NOTICE_MILLISECONDS);
}

/** Gives a new signal at each call, and aborts the one before: so the newest request wins. */
export function newest() {
  let controller = null;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
