// Shows the view that the link names. All state is in the link, so every view can be shared.

import { findPass, notice, passes, route, written } from "./data.js";
import { find, h } from "./dom.js";
import { mapView } from "./map.js";
import { matrixView } from "./matrix.js";
import { pairView } from "./pair.js";
import { searchBox } from "./search.js";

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
]);

/** @type {Map<string, {page: number, focus?: string, heat: number[]}>} Where the reader was in each view. */
const visited = new Map();
let current = location.hash;

/**
 * @param {string[]} segments
 * @param {URLSearchParams} options
 * @returns {View | undefined}
 */
function writtenView(segments, options) {
  const key = segments[0] === "pass" ? `pass/${passes[findPass(segments[1])]?.id}` : segments.join("/");
  const view = written(key);
  if (!view) return undefined;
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
  const segments = path.replace(/\/$/, "").split("/").map(decode);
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
}

/** Going back finds a view as it was left, and a control that redraws its view keeps the focus. */
function navigate() {
  const heat = () => main.querySelector(".heat");
  const focus = main.contains(document.activeElement) ? document.activeElement?.id : undefined;
  visited.set(current, { page: scrollY, focus, heat: [heat()?.scrollLeft ?? 0, heat()?.scrollTop ?? 0] });
  const before = history.state ? visited.get(location.hash) : undefined;
  current = location.hash;
  history.replaceState("seen", "");
  show();
  const control = document.getElementById((before ? before.focus : focus) ?? "");
  (control ?? main).focus({ preventScroll: true });
  if (!before) return;
  scrollTo(0, before.page);
  heat()?.scrollTo(before.heat[0], before.heat[1]);
}

find("#theme", HTMLElement).before(searchBox("search", "Find a pass  /", (pass) => route(["pass", pass.id])));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  find("#search", HTMLElement).focus();
});
history.scrollRestoration = "manual";
history.replaceState("seen", "");
addEventListener("hashchange", navigate);
show();
