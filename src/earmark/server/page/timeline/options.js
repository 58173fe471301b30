// The dialogs behind a timeline's Download, Transcript and Speakers buttons.

import { call, download } from "../net/api.js";
import { filePicker } from "../sound/input.js";
import { ask } from "../ui/dialogs.js";
import { field, make, named } from "../ui/dom.js";
import { attempt, button } from "../ui/feedback.js";

const MOST_SPEAKERS = 100;

/** A button for each format. `save(format)` downloads it. */
export function formatButtons(what, formats, save) {
  const buttonFor = (format) => {
    const text = format === "text" ? "Text" : format.toUpperCase();
    return button(text, () => save(format), { label: `Download ${what} as ${text}` });
  };
  return make("div", { className: "toolbar", "data-group": "" }, ...formats.map(buttonFor));
}

export function offerDownloads(path, { formats, transcript }) {
  const group = (legend, what, offered, withWords) => {
    const save = (format) => download("GET", `${path}/download`, { query: { format, transcript: withWords } });
    return make("fieldset", {}, make("legend", {}, legend), formatButtons(what, offered, save));
  };
  const body = [
    group("Who speaks when", "the timeline", formats, false),
    transcript && group("The transcript, with names", "the transcript", transcript.formats, true),
    make("p", { className: "quiet" }, "Every file has your corrections."),
  ];
  return ask({ title: "Download", body, cancel: "Done" });
}

/** Gives the Transcript button and its picker. `current()` is the attached one, if any. */
export function transcriptControl(path, current, show) {
  const attach = async (files) => show(await call("PUT", `${path}/transcript`, { files }));
  const picker = filePicker((files) => attempt(control, () => attach(files)));

  async function press() {
    if (!current()) return picker.click();
    const body = [make("p", {}, named(current().name), " is attached. Remove it to attach another.")];
    const working = await ask({
      title: "Transcript",
      body,
      verb: "Remove it",
      submit: () => call("DELETE", `${path}/transcript`),
    });
    if (working) show(working);
  }

  const control = button("Transcript", press, { symbol: "text" });
  control.title = "Attach an SRT, VTT or Whisper file";
  return [control, picker];
}

/** Resolves to `{ again: "names" }`, to `{ again: "analysis", speakers }`, or to null. */
export function askAboutSpeakers({ timeline, is_corrected, can_name_again }) {
  const input = make("input", {
    type: "number",
    min: 1,
    max: MOST_SPEAKERS,
    placeholder: "Unknown",
    value: timeline.voices.length || "",
  });
  const names = make("button", { value: "names", formNoValidate: true }, "Match names again");
  const body = [
    field("How many people speak?", input),
    can_name_again && make("fieldset", {}, make("legend", {}, "Or, if you have enrolled somebody since"), names),
    is_corrected && "This starts afresh, without your corrections. Undo brings them back.",
  ];
  const submit = ({ value }) => ({
    again: value || "analysis",
    speakers: input.value ? input.valueAsNumber : undefined,
  });
  return ask({ title: "Number of speakers", body, verb: "Analyse again", submit });
}
