// Shows the view that the address names, such as #speakers or #timeline/ID.

import "./views/enrol.js";
import "./views/identify.js";
import "./views/live.js";
import "./views/speakers.js";
import { connect } from "./net/api.js";
import { ownJobs } from "./net/jobs.js";
import { refreshSpeakers } from "./people/gallery.js";
import { prepareCapture } from "./sound/microphone.js";
import { $ } from "./ui/dom.js";
import { loadInto, newest } from "./ui/feedback.js";
import { showArchive } from "./views/archive.js";
import { refreshReview, showReview } from "./views/review.js";
import { showTimeline } from "./views/timeline.js";

/** Each is given what follows the slash, and a signal that is aborted when the address changes. */
const ON_SHOW = {
  timeline: showTimeline,
  archive: showArchive,
  review: showReview,
  speakers: () => loadInto($("trouble"), refreshReview),
};
const sections = [...document.querySelectorAll("[data-view]")];
const nextVisit = newest();

function showView() {
  const [asked, argument] = location.hash.slice(1).split("/");
  const section = sections.find((each) => each.dataset.view === asked) ?? sections[0];
  const { view, under = view } = section.dataset;
  for (const each of sections) each.hidden = each !== section;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash.slice(1).split("/")[0] === under ? "page" : null;
  }
  document.title = `${view[0].toUpperCase()}${view.slice(1)} · Earmark`;
  const leaving = nextVisit();
  ON_SHOW[view]?.(argument, leaving);
  loadInto($("trouble"), refreshSpeakers);
}

loadInto($("trouble"), async () => {
  await connect();
  addEventListener("hashchange", () => {
    showView();
    scrollTo(0, 0);
    $("main").focus({ preventScroll: true });
  });
  showView();
  // Neither is needed yet, and each reports its own trouble when it is.
  ownJobs().catch(() => null);
  prepareCapture().catch(() => null);
});
$("skip").onclick = () => $("main").focus();
