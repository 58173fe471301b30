// One finished timeline: its parts put together, and kept in step with the server's.

import { call } from "../net/api.js";
import { jobPath } from "../net/jobs.js";
import { refreshQuietly } from "../people/gallery.js";
import { enrolmentText } from "../people/naming.js";
import { make, quiet, setEnabled } from "../ui/dom.js";
import { announce, button, clearProblem, showProblem } from "../ui/feedback.js";
import { count, duration } from "../ui/format.js";
import { Chart } from "./chart.js";
import { correctTurn, correctVoice } from "./corrections.js";
import { askAboutSpeakers, offerDownloads, transcriptControl } from "./options.js";
import { laneHeading, peopleOf } from "./people.js";
import { Player } from "./player.js";
import { transport } from "./transport.js";
import { TurnList } from "./turns.js";
import { Waveform } from "./waveform.js";

const CONFLICT = 409;

export class Workspace {
  #path;
  #working;
  #people = [];
  #chart;
  #turns;
  #summary = quiet("");
  #undo = button("Undo", () => this.#step("undo"), { symbol: "undo" });
  #redo = button("Redo", () => this.#step("redo"), { symbol: "redo" });
  #speakers = button("Speakers", () => this.#askAgain(), { symbol: "people", label: "Number of speakers" });

  /** `analyseAgain(speakers)` restarts the job. Aborting `signal` closes the workspace. */
  static async open(jobId, analyseAgain, signal) {
    const path = jobPath(jobId);
    const [working, peaks] = await Promise.all(
      ["timeline", "peaks"].map((part) => call("GET", `${path}/${part}`, { signal })),
    );
    const waveform = new Waveform(new Uint8Array(await peaks.arrayBuffer()));
    signal.throwIfAborted();
    return new Workspace(jobId, working, waveform, analyseAgain, signal);
  }

  constructor(jobId, working, waveform, analyseAgain, signal) {
    this.#path = jobPath(jobId);
    this.analyseAgain = analyseAgain;
    const player = new Player(jobId, working.timeline.seconds, waveform, (error) => showProblem(controls.play, error));
    this.#chart = new Chart(player, waveform, make("div", { className: "lane-heading" }, this.#summary), signal);
    this.#turns = new TurnList(player, (turn) => this.#correct((job) => correctTurn(job, turn, this.#people)));
    const controls = transport(player, this.#chart, this.#turns);
    player.addEventListener("change", () => player.isPlaying && clearProblem(controls.play));
    this.tools = [
      this.#undo,
      this.#redo,
      this.#speakers,
      ...transcriptControl(
        this.#path,
        () => this.#working.transcript,
        (attached) => this.#show(attached),
      ),
      button("Download", () => offerDownloads(this.#path, this.#working), { symbol: "download" }),
    ];
    this.element = make("div", { className: "stack" }, controls.element, this.#chart.element, this.#turns.element);
    this.#show(working);
    addEventListener("keydown", (event) => this.#onKey(event, controls.keys), { signal });
    signal.addEventListener("abort", () => player.pause());
  }

  async refresh() {
    const working = await call("GET", `${this.#path}/timeline`);
    if (JSON.stringify(working) !== JSON.stringify({ ...this.#working, enrolment: undefined })) this.#show(working);
  }

  #show(working) {
    const { timeline, transcript, undo, redo } = working;
    this.#working = working;
    this.#people = peopleOf(working, this.#people);
    const people = this.#people;
    const allSeconds = people.reduce((total, person) => total + person.seconds, 0);
    const onCorrect = (person, guess) => this.#correct((job) => correctVoice(job, person, people, guess));
    this.#chart.showPeople(
      people.map((person) => ({ ...person, heading: laneHeading(person, allSeconds, onCorrect) })),
    );

    const tints = new Map(people.map(({ speaker, tint }) => [speaker, tint]));
    const turns = timeline.turns.map((turn, place) => ({
      ...turn,
      place,
      tint: tints.get(turn.speaker),
      words: transcript?.words[place],
    }));
    this.#turns.show(turns, [...tints.keys()]);

    this.#summary.textContent = people.length
      ? `${count(people.length, "speaker")} · ${duration(timeline.seconds)}`
      : "No speech was found";
    setEnabled(this.#undo, Boolean(undo));
    setEnabled(this.#redo, Boolean(redo));
    this.#undo.title = undo ? `Undo ${undo}` : "";
    this.#redo.title = redo ? `Redo ${redo}` : "";
  }

  get #query() {
    return { revision: this.#working.revision };
  }

  async #correct(dialog) {
    const working = await dialog({ path: this.#path, query: this.#query });
    // It may have been given up because another tab had changed the timeline.
    if (!working) return this.refresh().catch(() => null);
    this.#show(working);
    announce(working.enrolment ? enrolmentText(working.enrolment) : `Finished ${working.undo}.`);
  }

  async #post(action) {
    try {
      this.#show(await call("POST", `${this.#path}/${action}`, { query: this.#query }));
    } catch (error) {
      if (error.status === CONFLICT) await this.refresh();
      throw error;
    }
  }

  async #step(direction) {
    const what = this.#working[direction];
    await this.#post(direction);
    announce(`${direction === "undo" ? "Undid" : "Redid"} ${what}.`);
    await refreshQuietly();
  }

  async #askAgain() {
    const answer = await askAboutSpeakers(this.#working);
    if (answer?.again === "names") {
      await this.#post("names");
      announce("The names are now the gallery's.");
    } else if (answer) {
      await this.analyseAgain(answer.speakers);
    }
  }

  #onKey(event, keys) {
    const { key, target, ctrlKey, metaKey, shiftKey, altKey } = event;
    const isTyping = target.closest("dialog, select, input:not([type=checkbox])");
    if (isTyping || !this.element.offsetParent) return;
    // Brackets need AltGr, which is Control and Alt, on many keyboards.
    const isCommand = metaKey || (ctrlKey && !altKey);
    const isPress = key === " " && target.closest("button, input, summary");
    if (isCommand && !event.repeat && key.toLowerCase() === "z") (shiftKey ? this.#redo : this.#undo).click();
    else if (!isCommand && !isPress && Object.hasOwn(keys, key)) keys[key]();
    else return;
    event.preventDefault();
  }
}
