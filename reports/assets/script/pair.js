// The view of a pair: every edge between two passes, and the witness of one.

import {
  edges,
  findPass,
  findRelation,
  notice,
  pairRoute,
  passes,
  passLink,
  relations,
  route,
  written,
} from "./data.js";
import { h } from "./dom.js";
import { drawCommands } from "./widgets.js";
import { drawWitness } from "./witness.js";

/** @import {Edge, View} from "./data.js" */

/**
 * @param {string[]} segments
 * @returns {View | undefined}
 */
export function pairView([first, second, name]) {
  const [a, b] = [findPass(first), findPass(second)];
  if (a < 0 || b < 0) return undefined;
  const rank = (/** @type {Edge} */ edge) => relations.findIndex(({ name }) => name === edge[0]);
  const between = edges()
    .filter(([, from, to]) => (from === a && to === b) || (from === b && to === a))
    .sort((one, other) => rank(one) - rank(other));
  const wanted = between.filter(([relation]) => relation === name);
  const chosen = wanted.find(([, from]) => from === a) ?? wanted[0] ?? between[0];
  const line = (/** @type {Edge} */ edge) =>
    h(
      "a",
      { href: pairRoute(edge), id: `edge-${edge[0]}-${edge[1]}`, "aria-current": edge === chosen && "true" },
      h("i", { class: `colour-${relations[rank(edge)].colour}` }),
      edge[3],
    );
  const words = [passes[a].word, passes[b].word];
  const content = h(
    "div",
    {},
    h("h1", {}, passLink(passes[a]), " and ", passLink(passes[b])),
    chosen
      ? h("nav", { class: "edges", "aria-label": "Edges" }, ...between.map(line))
      : notice("The map has no edge between these two."),
    chosen && explainEdge(chosen),
    chosen && !findRelation(chosen[0])?.dependency && written("legend/edit")?.content,
    ...(chosen?.[4] ? drawWitness(chosen[4], ": the smallest function that shows it") : []),
  );
  if (words.every(Boolean)) {
    content.append(
      h("h2", {}, "Study the pair on other code"),
      drawCommands([`passmap pair ${words.join(" ")} INPUT`]),
    );
  }
  return { title: `${passes[a].name} and ${passes[b].name}`, content };
}

/** @param {Edge} edge */
function explainEdge([name, from]) {
  const link = (/** @type {string} */ view) =>
    h("a", { class: "aside", href: route([view, name], { pass: passes[from].id }) }, `${view} →`);
  return h("p", { class: "muted" }, findRelation(name)?.meaning, " ", link("map"), " ", link("matrix"));
}
