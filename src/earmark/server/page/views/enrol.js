// The Enrol view.

import { enrolmentText, settleName } from "../people/naming.js";
import { ClipTray } from "../people/tray.js";
import { $ } from "../ui/dom.js";
import { attempt } from "../ui/feedback.js";

const [input, status] = [$("enrol-name"), $("enrol-status")];
const tray = new ClipTray();
$("enrol-clips").append(tray.element);

async function enrol() {
  status.textContent = "";
  const typed = input.value;
  const clips = await tray.ready();
  const name = await settleName(typed);
  if (!name) return input.select();
  const enrolment = await tray.enrol(name, clips);
  if (!enrolment) return;
  status.textContent = enrolmentText(enrolment);
  status.scrollIntoView({ block: "nearest" });
  if (input.value === typed) input.value = "";
}

$("enrol-form").onsubmit = (event) => {
  event.preventDefault();
  attempt($("enrol-save"), enrol);
};
