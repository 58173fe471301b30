// Renaming, merging and erasing enrolled speakers. Each resolves to null if it is cancelled.

import { call, speakerPath } from "../net/api.js";
import { ask, confirmForGood } from "../ui/dialogs.js";
import { field, make } from "../ui/dom.js";
import { byName, count } from "../ui/format.js";
import { gallery } from "./gallery.js";
import { checkName, nameInput } from "./naming.js";

async function confirmMerge(from, into, title = `Merge ${from} into ${into}?`) {
  const consequence = `If they are one person, all of ${from}'s clips go to ${into}, and the name ${from} is removed.`;
  const merge = () => call("POST", "merge", { json: { from, into } });
  return (await confirmForGood(title, consequence, `Merge into ${into}`, merge)) && into;
}

/** Resolves to the name that they now have. */
export function rename(old) {
  const input = nameInput(old, false);
  async function submit() {
    const { name, namesakes } = await checkName(input.value);
    if (name === old) return old;
    const other = namesakes.find((each) => each !== old);
    if (other) return confirmMerge(old, other, `${other} is already enrolled`);
    await call("PATCH", speakerPath(old), { json: { new_name: name } });
    return name;
  }
  return ask({ title: `Rename ${old}`, body: [field("New name", input)], verb: "Rename", submit });
}

/** Resolves to the name that remains. */
export function merge(from) {
  const others = gallery.speakers.map(({ name }) => name).filter((name) => name !== from);
  const options = others.sort(byName).map((name) => make("option", { value: name }, name));
  const choice = make("select", { required: true }, make("option", { value: "" }, "Choose a speaker"), ...options);
  return ask({
    title: `Merge ${from}`,
    body: ["For one person who is enrolled under two names.", field("Name to keep", choice)],
    verb: "Continue",
    submit: () => confirmMerge(from, choice.value),
  });
}

export function erase({ name, clips }) {
  const consequence = `This erases ${count(clips.length, "clip")} and the voiceprint. ${name} will no longer be recognised.`;
  return confirmForGood(`Erase ${name}?`, consequence, `Erase ${name}`, () => call("DELETE", speakerPath(name)));
}

export function eraseClip(name, { id, source }) {
  const consequence = `${source} is erased, and ${name}'s voiceprint is made again from the other clips.`;
  return confirmForGood("Erase this clip?", consequence, "Erase the clip", () => call("DELETE", `clips/${id}`));
}
