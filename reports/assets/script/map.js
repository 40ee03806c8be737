// The map view. Every picture arrives laid out; this draws the one that the link names.

import {
  edges,
  findPass,
  findRelation,
  levelsOf,
  notice,
  pairRoute,
  passes,
  passLink,
  relationTabs,
  route,
  written,
} from "./data.js";
import { around, h, svg } from "./dom.js";
import { searchBox } from "./search.js";
import { LEGIBLE, Viewport } from "./viewport.js";
import { fileName, saveAsSvg } from "./widgets.js";

/** @import {Level, Line, Pass, Relation, Scene, SceneNode, View} from "./data.js" */
/** @typedef {{relation: Relation, level: Level, centre?: Pass, scene?: Scene}} Place */

/**
 * @param {string[]} segments
 * @param {URLSearchParams} options
 * @returns {View | undefined}
 */
export function mapView([name], options) {
  const relation = findRelation(name);
  const position = findPass(options.get("pass"));
  const centre = passes[position];
  if (!relation || (options.has("pass") && !centre)) return undefined;
  const title = `Map: ${relation.name}`;
  const tabs = relationTabs(relation, (other) => route(["map", other.name], { pass: centre?.id }));
  const content = h("div", { class: "explorer" }, h("h1", { class: "unseen" }, title), tabs);
  const levels = levelsOf(relation);
  const level =
    levels.find(({ key }) => key === options.get("strength")) ?? levels.at(centre ? -1 : relation.level);
  if (!level) {
    content.append(notice(relation.absence));
    return { title, content, wide: true };
  }
  const scene = centre
    ? level.neighbourhoods[position]?.[Number(options.get("page"))]
    : (level.groups[Number(options.get("group") ?? -1)] ?? level.whole);
  const place = { relation, level, centre, scene };
  content.append(mapControls(place, levels));
  if (!scene) {
    content.append(h("p", { class: "notice" }, `${centre.name} has no such edge at this strength.`));
    return { title, content, wide: true };
  }
  const { canvas, viewport } = drawCanvas(place, scene);
  const members = scene.members?.map((pass) => passLink(passes[pass], focusRoute(relation, passes[pass])));
  content.append(
    canvas,
    members ? h("p", { class: "spaced members" }, "In this group:", ...members) : "",
    mapLegend(place),
    (!relation.dependency && written("legend/edit")?.content) || "",
  );
  return { title, content, wide: true, viewport, shown: () => viewport.fit(LEGIBLE) };
}

/**
 * @param {Relation} relation
 * @param {Pass} pass
 */
function focusRoute(relation, pass) {
  return route(["map", relation.name], { pass: pass.id });
}

/**
 * @param {Place} place
 * @param {Level[]} levels
 */
function mapControls({ relation, level, centre, scene }, levels) {
  const here = (/** @type {Parameters<typeof route>[1]} */ options) => route(["map", relation.name], options);
  const choices = levels.map(({ key, label, edges }) =>
    h("option", { value: key }, `${label} (${edges} edges)`),
  );
  const strength = h("select", { id: "strength" }, ...choices);
  strength.value = level.key;
  strength.addEventListener("change", () =>
    location.assign(here({ strength: strength.value, pass: centre?.id })),
  );

  const trail = h("div", { class: "trail" });
  if (centre)
    trail.append(h("a", { href: here({}) }, "Whole map"), h("span", {}, "around ", passLink(centre)));
  if (scene?.members) {
    trail.append(h("span", {}, `group of ${scene.members.length}`));
    for (let group = scene.parent; group !== undefined; group = level.groups[group].parent) {
      trail.prepend(
        h(
          "a",
          { href: here({ strength: level.key, group }) },
          `group of ${level.groups[group].members?.length}`,
        ),
      );
    }
    trail.prepend(h("a", { href: here({ strength: level.key }) }, "Whole map"));
  }
  const search = searchBox("focus", "Focus on a pass", (pass) => focusRoute(relation, pass));
  return h("div", { class: "controls" }, search, h("label", {}, "Strength ", strength), trail);
}

/** @param {Place} place */
function mapLegend({ relation, centre, scene }) {
  const key = (/** @type {string} */ kind, /** @type {string} */ name) =>
    h("span", {}, h("i", { class: kind }), name);
  const numbers = centre && !relation.dependency ? " Numbers are functions." : "";
  return h(
    "p",
    { class: "legend" },
    key("key", "transformation"),
    relation.dependency && key("key analysis", "analysis"),
    scene?.nodes.some((node) => node.text) && key("key group", "group, opens on a click"),
    h("span", {}, `${relation.meaning} Thicker is stronger.${numbers}`),
    !!scene?.omitted && h("span", {}, `The ${scene.omitted} weakest lines are left out.`),
  );
}

/**
 * @param {Place} place
 * @param {Scene} scene
 */
function drawCanvas(place, scene) {
  const colour = `colour-${place.relation.colour}`;
  const marker = { id: "arrow", class: colour, viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto" };
  const arrowhead = svg("marker", {
    ...marker,
    markerWidth: 9,
    markerHeight: 9,
    markerUnits: "userSpaceOnUse",
  });
  arrowhead.append(svg("path", { d: "M0 0L8 4L0 8z" }));
  const lines = scene.lines.map((line) => drawLine(place.relation, line));
  const nodes = scene.nodes.map((node, index) => drawNode(place, node, index));
  const picture = svg("g", { class: colour }, ...lines, ...nodes);
  const label =
    "The map. Arrow keys pan, plus and minus zoom, Tab visits each pass and then its edges, and Escape leaves.";
  const frame = svg(
    "svg",
    { class: "diagram", tabindex: 0, role: "group", "aria-label": label },
    arrowhead,
    picture,
  );
  const viewport = new Viewport(frame, picture, scene.size);

  const spotlight = (/** @type {Event} */ event) => {
    const target = event.type === "pointerleave" ? null : around(event, "a");
    const lit = scene.lines.flatMap(([from, to], index) => {
      const parts = [lines[index], nodes[from], nodes[to]];
      return parts.some((part) => part === target) ? parts : [];
    });
    frame.classList.toggle("spotlight", lit.length > 0);
    for (const part of [...lines, ...nodes]) part.classList.toggle("lit", lit.includes(part));
  };
  for (const type of ["pointerover", "pointerleave", "focusin"]) frame.addEventListener(type, spotlight);

  const caption = h("p", { class: "caption" });
  frame.addEventListener("focusin", (event) => {
    caption.textContent = around(event, ".line")?.querySelector("title")?.textContent ?? "";
  });
  frame.addEventListener("focusout", () => caption.replaceChildren());
  const stops = nodes.flatMap((node, index) => [
    node,
    ...lines.filter((_, line) => scene.lines[line][0] === index),
  ]);
  frame.addEventListener("keydown", (event) => {
    if (event.key === "Escape") tools.querySelector("button")?.focus();
    if (event.key === "Tab") visitNext(event, [frame, ...stops]);
  });
  const name = fileName("map", place.relation.name, place.centre?.name);

  const button = (
    /** @type {string} */ text,
    /** @type {string} */ title,
    /** @type {() => void} */ onclick,
  ) => Object.assign(h("button", { type: "button", title, "aria-label": title }, text), { onclick });
  const tools = h(
    "div",
    { class: "tools" },
    button("−", "Zoom out", () => viewport.zoom(0.8)),
    button("+", "Zoom in", () => viewport.zoom(1.25)),
    button("Fit", "Fit the whole picture", () => viewport.fit()),
    button("Save SVG", "Save SVG", () => saveAsSvg(name, standAlone(frame, scene))),
  );
  return { canvas: h("div", { class: "canvas" }, frame, caption, tools), viewport };
}

/**
 * Lines are drawn first, to lie under the nodes, so the browser's own order would put every line before the
 * first pass. Past either end of the stops, Tab leaves the map.
 * @param {KeyboardEvent} event
 * @param {SVGElement[]} stops
 */
function visitNext(event, stops) {
  const next = stops[stops.indexOf(/** @type {SVGElement} */ (event.target)) + (event.shiftKey ? -1 : 1)];
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
}

/**
 * @param {Relation} relation
 * @param {Line} line
 */
function drawLine(relation, [, , d, thickness, count, strongest]) {
  const edge = edges()[strongest];
  return svg(
    "a",
    { class: "line", href: pairRoute(edge), tabindex: -1 },
    svg("title", {}, count > 1 ? `${count} edges. The strongest: ${edge[3]}` : edge[3]),
    svg("path", { d, fill: "none", stroke: "transparent", "stroke-width": 9 }),
    svg("path", {
      d,
      class: "edge",
      "stroke-width": thickness,
      "marker-end": relation.directed && "url(#arrow)",
    }),
  );
}

/**
 * @param {Place} place
 * @param {SceneNode} node
 * @param {number} index
 */
function drawNode(
  { relation, level, centre },
  { at: [x, y, width, height], passes: members, text, opens, note },
  index,
) {
  const pass = passes[members[0]];
  const isCentre = centre && index === 0;
  const opened = centre ? { pass: centre.id, page: opens } : { group: opens };
  const groupRoute = opens !== undefined && route(["map", relation.name], { strength: level.key, ...opened });
  const href = text ? groupRoute : isCentre ? route(["pass", pass.id]) : focusRoute(relation, pass);
  const classes = ["node", pass.analysis && "analysis", text && "group", isCentre && "centre"];
  const box = { x, y, width, height, rx: pass.analysis ? Math.min(height / 2, 16) : 3 };
  const names = members.map((member) => (text ? passes[member].name : passes[member].id));
  const node = svg(
    "a",
    { class: classes.filter(Boolean).join(" "), href, tabindex: -1 },
    svg("title", {}, names.join(", ")),
  );
  const middle = { x: x + width / 2, y: y + height / 2 };
  if (text) node.append(svg("rect", { ...box, x: x + 3, y: y - 3 }));
  node.append(svg("rect", box));
  if (text) {
    node.append(
      ...text.map((line, row) =>
        svg("text", { x: middle.x, y: y + 12.5 + row * 15, class: !row && "minor" }, line),
      ),
    );
  } else if (centre && !isCentre) {
    node.append(svg("text", { ...middle, x: x + 10, class: "start" }, pass.label));
    node.append(svg("text", { ...middle, x: x + width - 9, class: "minor end" }, note));
  } else {
    node.append(svg("text", middle, pass.label));
  }
  return node;
}

/**
 * The whole picture, with its styles and without its links.
 * @param {SVGSVGElement} frame
 * @param {Scene} scene
 */
function standAlone(frame, { size: [width, height] }) {
  const style = [...document.querySelectorAll("style")].find((sheet) =>
    sheet.textContent?.includes(".diagram .paper"),
  );
  const copy = svg(
    "svg",
    { class: "diagram", width, height, viewBox: `0 0 ${width} ${height}` },
    svg("style", {}, style?.textContent ?? ""),
    svg("rect", { class: "paper", width, height }),
    ...[...frame.children].map((child) => child.cloneNode(true)),
  );
  copy.lastElementChild?.removeAttribute("transform");
  for (const link of copy.querySelectorAll("a"))
    link.replaceWith(svg("g", { class: link.classList.value }, ...link.childNodes));
  return copy;
}
