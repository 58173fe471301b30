// The Speakers view: a row for each person, which opens to show their clips.

import { call } from "../net/api.js";
import { erase, eraseClip, merge, rename } from "../people/changes.js";
import { gallery, onSpeakers, refreshQuietly } from "../people/gallery.js";
import { enrolmentText } from "../people/naming.js";
import { ClipTray } from "../people/tray.js";
import { clipButton } from "../sound/output.js";
import { $, focusByKey, keepingFocus, make, named, quiet, setText } from "../ui/dom.js";
import { announce, button } from "../ui/feedback.js";
import { byName, count, duration, searchFor } from "../ui/format.js";
import { pagedList } from "../ui/paging.js";

const newestClip = ({ clips }) => Math.max(...clips.map((clip) => clip.id));
const ORDERS = {
  name: (a, b) => byName(a.name, b.name),
  newest: (a, b) => newestClip(b) - newestClip(a),
  least: (a, b) => a.speech_seconds - b.speech_seconds,
  most: (a, b) => b.speech_seconds - a.speech_seconds,
};
const [list, search, order] = [$("speaker-list"), $("speaker-search"), $("speaker-order")];
/** By name. A row outlives a refresh, and so do its unsent clips and whether it is open. */
const rows = new Map();

class SpeakerRow {
  #totals = quiet("");
  #clips = make("ul", { className: "rows" });
  #adding = make("div", { className: "stack", hidden: true });
  #status = make("p", { className: "done", role: "status" });
  #tray = null;
  #speaker = null;

  constructor(name) {
    this.summary = make("summary", { "data-key": `row ${name}` }, named(name), this.#totals);
    this.details = make("details", { ontoggle: () => this.#toggled() }, this.summary);
    this.element = make("li", {}, this.details);
  }

  update(speaker) {
    const hasChanged = JSON.stringify(speaker) !== JSON.stringify(this.#speaker);
    this.#speaker = speaker;
    this.#totals.textContent = `${count(speaker.clips.length, "clip")} · ${duration(speaker.speech_seconds)}`;
    if (hasChanged && this.#clips.isConnected) this.#showClips();
  }

  stopRecording() {
    this.#tray?.stopRecording();
  }

  #toggled() {
    if (!this.details.open) return this.stopRecording();
    if (!this.#clips.parentNode) {
      this.details.append(
        make("div", { className: "inside stack" }, this.#clips, this.#actions(), this.#adding, this.#status),
      );
    }
    this.#showClips();
  }

  #actions() {
    const { name } = this.#speaker;
    const become = async (change, done) => {
      const now = await change(name);
      if (!now || now === name) return;
      await refreshQuietly();
      announce(done(now));
      reveal(now);
    };
    const eraseSpeaker = async () => {
      const neighbour = (this.element.nextElementSibling ?? this.element.previousElementSibling)?.querySelector(
        "summary",
      );
      if (!(await erase(this.#speaker))) return;
      await refreshQuietly();
      announce(`Erased ${name}.`);
      neighbour?.focus();
    };
    return make(
      "div",
      { className: "toolbar", "data-group": "" },
      button("Add clips", () => this.#openTray(), { label: `Add clips to ${name}`, symbol: "plus" }),
      button("Rename", () => become(rename, (now) => `${name} is now ${now}.`), { label: `Rename ${name}` }),
      button("Merge", () => become(merge, (now) => `Merged ${name} into ${now}.`), { label: `Merge ${name}` }),
      button("Erase", eraseSpeaker, { label: `Erase ${name}`, className: "wary" }),
    );
  }

  #openTray() {
    const { name } = this.#speaker;
    const save = async () => {
      this.#status.textContent = "";
      const enrolment = await this.#tray.enrol(name, await this.#tray.ready());
      if (enrolment) this.#status.textContent = enrolmentText(enrolment);
    };
    if (!this.#tray) {
      this.#tray = new ClipTray();
      const saving = make(
        "div",
        { className: "toolbar", "data-group": "" },
        button(`Add to ${name}`, save, { className: "primary" }),
      );
      this.#adding.append(this.#tray.element, saving);
    }
    this.#adding.hidden = false;
    this.#adding.querySelector("button").focus();
  }

  #showClips() {
    const { name, clips } = this.#speaker;
    const remove = async (clip) => {
      if (!(await eraseClip(name, clip))) return;
      await refreshQuietly();
      announce(`Erased ${clip.source}.`);
    };
    const rowOf = (clip) =>
      make(
        "li",
        { className: "row", "data-group": "" },
        clipButton(clip.source, (signal) => call("GET", `clips/${clip.id}`, { signal })),
        make("div", { className: "grow" }, named(clip.source), quiet(duration(clip.speech_seconds))),
        clips.length > 1 &&
          button("Erase clip", () => remove(clip), { label: `Erase clip ${clip.source}`, className: "wary" }),
      );
    keepingFocus(this.#clips, () => this.#clips.replaceChildren(...clips.map(rowOf)), this.summary);
  }
}

function rowOf(speaker) {
  if (!rows.has(speaker.name)) rows.set(speaker.name, new SpeakerRow(speaker.name));
  rows.get(speaker.name).update(speaker);
  return rows.get(speaker.name).element;
}

const showRows = pagedList(list, rowOf, search);

function draw() {
  const { speakers } = gallery;
  const matches = searchFor(search.value);
  const shown = speakers.filter(({ name }) => matches(name)).sort(ORDERS[order.value]);
  const enrolled = new Set(speakers.map(({ name }) => name));
  showRows(shown);
  for (const [name, row] of rows) {
    if (!row.element.isConnected) row.stopRecording();
    if (!enrolled.has(name)) rows.delete(name);
  }
  const total = count(speakers.length, "speaker");
  setText($("speaker-count"), shown.length === speakers.length ? total : `${shown.length} of ${total}`);
}

/** Brings a speaker's row into view, open, even if a search was hiding it. */
function reveal(name) {
  if (!rows.get(name)?.element.isConnected) {
    search.value = name;
    draw();
  }
  if (!focusByKey(list, `row ${name}`)) return;
  rows.get(name).details.open = true;
  rows.get(name).summary.scrollIntoView({ block: "nearest" });
}

search.oninput = order.onchange = draw;
onSpeakers(draw);
