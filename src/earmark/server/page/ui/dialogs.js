// Questions. A dialog stays open while its answer is carried out, so a refusal loses nothing.

import { make, tickBox } from "./dom.js";
import { attempt } from "./feedback.js";

/** Longer than the gap between the taps of a double tap. */
const SETTLE_MILLISECONDS = 700;
let dialogsMade = 0;

// A key that is held down would otherwise answer each question as it appears.
addEventListener(
  "keydown",
  (event) => {
    if (
      event.repeat &&
      (event.key === "Enter" || (event.key === " " && event.target.matches("button, [type=checkbox]")))
    ) {
      event.preventDefault();
    }
  },
  { capture: true },
);

/**
 * Resolves to what `submit` gives, or to null if it is cancelled.
 *
 * `submit` is told which button was pressed. If it throws or gives null, the dialog stays open.
 * With `isRisky`, focus starts on Cancel, and the other button is dead for a moment.
 * With `tick`, that sentence must also be ticked.
 */
export function ask({ title, body = [], verb, cancel = "Cancel", isRisky = false, tick, submit = () => true }) {
  const id = `dialog-${++dialogsMade}`;
  const box = tick && make("input", { type: "checkbox", onchange: arm });
  const yes = verb && make("button", { className: tick ? "danger" : "primary" }, verb);
  const no = make("button", { type: "button", autofocus: isRisky || Boolean(tick), onclick: leave }, cancel);
  const form = make(
    "form",
    { "data-group": "" },
    make("h2", { id }, title),
    make("button", { hidden: true }), // Enter presses the first button, which must not be the body's.
    make(
      "div",
      { id: `${id}-body`, className: "stack" },
      ...body.map((part) => (typeof part === "string" ? make("p", {}, part) : part)),
    ),
    tick && tickBox(tick, box),
    make("div", { className: "actions" }, no, yes),
  );
  const dialog = make(
    "dialog",
    { "aria-labelledby": id, "aria-describedby": no.autofocus ? `${id}-body` : undefined },
    form,
  );
  let isSettled = false;
  let submitting = null;
  let answer = null;

  function arm() {
    if (box) box.disabled = !isSettled;
    if (yes) yes.disabled = (no.autofocus && !isSettled) || box?.checked === false;
  }

  function leave(event) {
    event.preventDefault();
    if (!submitting) dialog.close();
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submitting || !yes || yes.disabled) return;
    const pressed = event.submitter?.hidden === false ? event.submitter : yes;
    submitting = attempt(pressed, () => submit(pressed));
    answer = (await submitting) ?? null;
    submitting = null;
    if (answer !== null) dialog.close();
  };
  dialog.oncancel = leave;
  // The second tap of a double tap lands on whatever the first has put under the finger.
  const ignoreSecondTap = (event) => {
    if (event.detail < 2 || isSettled) return;
    event.preventDefault();
    event.stopPropagation();
  };
  dialog.addEventListener("click", ignoreSecondTap, { capture: true });
  setTimeout(() => {
    isSettled = true;
    arm();
  }, SETTLE_MILLISECONDS);
  arm();
  document.body.append(dialog);
  dialog.showModal();
  if (document.activeElement.type === "text") document.activeElement.select();

  return new Promise((resolve) => {
    dialog.onclose = async () => {
      await submitting; // A second Escape closes a dialog whatever the page says.
      dialog.remove();
      resolve(answer);
    };
  });
}

/** Asks before something that cannot be undone, and then does it. */
export function confirmForGood(title, consequence, verb, action) {
  const submit = async () => {
    await action();
    return true;
  };
  return ask({ title, body: [consequence], verb, tick: "I understand that this cannot be undone", submit });
}
