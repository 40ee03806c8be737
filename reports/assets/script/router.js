// Shows the view that the link names. What a view shows is all in the link, so every view can be shared.

import { findPass, notice, passes, route, written } from "./data.js";
import { drawDiffs } from "./diff.js";
import { find, h } from "./dom.js";
import { mapView } from "./map.js";
import { matrixView } from "./matrix.js";
import { pairView } from "./pair.js";
import { restorePosition, savePosition } from "./position.js";
import { searchBox } from "./search.js";
import { drawWitness } from "./witness.js";

/** @import {View} from "./data.js" */

const main = find("main", HTMLElement);

/** @type {Map<string, (segments: string[], options: URLSearchParams) => View | undefined>} */
const DRAWN = new Map([
  ["map", mapView],
  ["matrix", matrixView],
  ["pair", pairView],
]);

/** The entry of the bar that each view without one falls under. */
const SECTIONS = new Map([
  ["pass", "passes"],
  ["pair", "matrix"],
  ["program", "programs"],
  ["step", "pipeline"],
]);

/**
 * @param {string[]} segments
 * @param {URLSearchParams} options
 * @returns {View | undefined}
 */
function writtenView(segments, options) {
  const [section, pass] = segments;
  const isOfPass = pass && ["pass", "audit"].includes(section);
  const view = written(isOfPass ? `${section}/${passes[findPass(pass)]?.id}` : segments.join("/"));
  if (!view) return undefined;
  for (const place of view.content.querySelectorAll("[data-witness]")) {
    place.replaceWith(...drawWitness(place.getAttribute("data-witness") ?? ""));
  }
  drawDiffs(view.content);
  const marked = passes[findPass(options.get("pass"))]?.id;
  const steps = [...view.content.querySelectorAll("[data-pass]")].filter(
    (step) => step.getAttribute("data-pass") === marked,
  );
  for (const step of steps) {
    step.classList.add("marked");
    step.closest("details")?.setAttribute("open", "");
  }
  return { ...view, shown: () => steps[0]?.scrollIntoView({ block: "center" }) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function show() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const segments = (path || (main.dataset.home ?? "")).replace(/\/$/, "").split("/").map(decode);
  const options = new URLSearchParams(query);
  const view = DRAWN.get(segments[0])?.(segments.slice(1), options) ??
    writtenView(segments, options) ?? {
      title: "Not found",
      content: h(
        "div",
        {},
        h("h1", {}, "Not found"),
        notice("This map has no such view. The link may be to another map."),
      ),
    };
  main.classList.toggle("wide", !!view.wide);
  main.replaceChildren(view.content);
  document.title = `${view.title} · passmap`;
  const section = route([SECTIONS.get(segments[0]) ?? segments[0]]);
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  }
  scrollTo(0, 0);
  view.shown?.();
  return { link: location.hash, view };
}

/** Going back finds a view as it was left, and a control that redraws its view keeps the focus. */
function navigate() {
  const control = main.contains(document.activeElement) ? document.activeElement?.id : undefined;
  savePosition(current.link, main, current.view);
  current = show();
  (document.getElementById(control ?? "") ?? main).focus({ preventScroll: true });
  arrive();
}

/** An entry of the history has a state once it has been seen. */
function arrive() {
  if (history.state) restorePosition(current.link, main, current.view);
  history.replaceState("seen", "");
}

find("#theme", HTMLElement).before(searchBox("search", "Find a pass  /", (pass) => route(["pass", pass.id])));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  find("#search", HTMLElement).focus();
});
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("pagehide", () => savePosition(current.link, main, current.view));
let current = show();
arrive();
