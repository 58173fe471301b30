// Getting audio in: from the microphone, a file picker or a drop.

import { icon, make } from "../ui/dom.js";
import { clearProblem, showProblem } from "../ui/feedback.js";
import { recorder } from "./recorder.js";

// A file dropped beside its target would take the page's place, and all unsent clips with it.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

/** A hidden picker, for a button to `click`. The same file can be chosen twice running. */
export function filePicker(onFiles, multiple = false) {
  const input = make("input", { type: "file", multiple, hidden: true });
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) onFiles(files);
  };
  return input;
}

/** Fills `zone` with its controls. Gives the function that ends a recording, and hands it over. */
export function audioInput(zone, { choose, hint, multiple = false, canRecord = true, onFiles, onSoFar }) {
  function take(files) {
    clearProblem(zone);
    if (files.length > 1 && !multiple) showProblem(zone, new Error("Drop one file at a time here."));
    else if (files.length) onFiles(files);
  }

  const picker = filePicker(take, multiple);
  const chooser = make("button", { type: "button", onclick: () => picker.click() }, icon("upload"), choose);
  const recording = canRecord ? recorder((file) => take([file]), onSoFar) : { elements: [], stop() {} };
  zone.classList.add("drop");
  zone.dataset.group = "";
  zone.append(...recording.elements, chooser, make("span", { className: "quiet drop-hint" }, hint), picker);
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    take([...event.dataTransfer.files]);
  };
  addEventListener("hashchange", recording.stop); // Never listen out of sight.
  return recording.stop;
}
