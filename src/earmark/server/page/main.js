// Shows the view that the address names.

import "./enrol.js";
import "./identify.js";
import "./live.js";
import "./timeline.js";
import { refreshReview } from "./review.js";
import { refreshSpeakers } from "./speakers.js";
import { guarded } from "./ui.js";

const showView = guarded(async () => {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    document.querySelector(`[data-view="${link.hash.slice(1)}"]`).hidden = link !== current;
  }
  await refreshSpeakers();
  await refreshReview();
});

addEventListener("hashchange", showView);
showView();
