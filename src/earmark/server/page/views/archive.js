// The Archive view: its voices at #archive, and a search at #archive/voice-3 or #archive/clip.

import { clearAppearances, showAppearances } from "../archive/appearances.js";
import { followIndexing, showFailedFiles, startIndexing } from "../archive/indexing.js";
import { nameOfVoice, refreshVoices } from "../archive/voices.js";
import { about, call, download } from "../net/api.js";
import { audioInput } from "../sound/input.js";
import { $ } from "../ui/dom.js";
import { loadInto, newest, onPress } from "../ui/feedback.js";
import { count, duration } from "../ui/format.js";

const nextSearch = newest();
let summary = null;
let clip = null;

function summaryText({ name, files, seconds, is_outdated, is_unfinished, can_index }) {
  if (is_outdated) return `${name} was made with other models, and must be rebuilt before it can be searched.`;
  const gap = is_unfinished ? " Indexing has not finished, so some files are missing." : "";
  if (files) return `${name}: ${count(files, "file")}, ${duration(seconds)}.${gap}`;
  return `Nothing has been indexed yet.${can_index ? " Press Update the index to begin." : ""}`;
}

function showOverview() {
  return loadInto($("archive-trouble"), async () => {
    summary = await call("GET", "archive");
    $("archive-summary").textContent = summaryText(summary);
    $("archive-update").hidden = !summary.can_index;
    showFailedFiles(summary.failed);
    if (summary.job) followIndexing(summary.job, showOverview);
    if (summary.files) await refreshVoices();
    $("archive-contents").hidden = !summary.files;
  });
}

function search(title, method, options, whenNone) {
  const signal = nextSearch();
  const save = (format) => download(method, "archive/find", { ...options, query: { ...options.query, format } });
  clearAppearances(title);
  return loadInto($("found-total"), async () => {
    try {
      showAppearances(await call(method, "archive/find", { ...options, signal }), save, whenNone);
    } catch (error) {
      if (!signal.aborted) $("found-total").textContent = "";
      throw error;
    }
  });
}

export function showArchive(what) {
  const isSearch = about.has_archive && Boolean(what === "clip" ? clip : what);
  $("archive-none").hidden = about.has_archive;
  $("archive-overview").hidden = !about.has_archive || isSearch;
  $("found").hidden = !isSearch;
  if (isSearch && what === "clip") {
    search(`The voice in ${clip.name}`, "POST", { files: [clip] }, "This voice is not heard in the archive.");
  } else if (isSearch) {
    search(nameOfVoice(what), "GET", { query: { who: what } }, "No turns were found.");
  } else if (about.has_archive) {
    showOverview();
  }
}

audioInput($("archive-drop"), {
  choose: "Choose a clip",
  hint: "or drop one here, to find where that person speaks",
  onFiles([file]) {
    clip = file;
    if (location.hash === "#archive/clip")
      showArchive("clip"); // As it is after a reload.
    else if (location.hash.startsWith("#archive")) location.hash = "#archive/clip";
  },
});
onPress($("archive-update"), () => startIndexing(summary, showOverview));
