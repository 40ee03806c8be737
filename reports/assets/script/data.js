// The report's data, as `src/site/data.rs` writes it, and the links between its views.

import { find, h } from "./dom.js";

/**
 * @typedef {{id: string, name: string, label: string, word: string | null, level: string, analysis: boolean,
 *   about: string}} Pass
 * @typedef {{name: string, meaning: string, directed: boolean, dependency: boolean, colour: number,
 *   edges: number, absence: string, level: number}} Relation
 * @typedef {[relation: string, from: number, to: number, sentence: string, witness: string | null]} Edge
 * @typedef {{at: [number, number, number, number], passes: number[], text?: string[], opens?: number,
 *   note?: string}} SceneNode
 * @typedef {[from: number, to: number, path: string, thickness: number, edges: number, strongest: number]} Line
 * @typedef {{size: [number, number], nodes: SceneNode[], lines: Line[], members?: number[], parent?: number,
 *   omitted?: number}} Scene
 * @typedef {{key: string, label: string, edges: number, whole: Scene, groups: Record<string, Scene>,
 *   neighbourhoods: Record<string, Scene[]>}} Level
 * @typedef {{name: string, caption: string, legend: [string, number][], values: [string, number][]}} Measure
 * @typedef {{title: string, shades: [fill: string, ink: string][], rows: number[], columns: number[],
 *   cells: [number, number, number][], measures: Measure[]}} Matrix
 * @typedef {{file: string, program: string, function: string, size: number, commands: string[],
 *   diffs: number[] | null}} Witness
 * @typedef {{witnesses: Record<string, Witness>, diffs: import("./diff.js").Diff<number>[],
 *   rows: import("./diff.js").DiffRow[]}} Witnesses
 * @typedef {{title: string, content: Node, wide?: boolean, shown?: () => void,
 *   viewport?: import("./viewport.js").Viewport}} View
 */

const parsed = new Map();

/** @param {string} name */
function block(name) {
  if (!parsed.has(name)) parsed.set(name, JSON.parse(find(`#data-${name}`, HTMLScriptElement).text));
  return parsed.get(name);
}

const deferred = new Map(
  [...document.scripts]
    .filter(({ type }) => type === "text/html")
    .map((script) => [script.dataset.name, script]),
);

/**
 * A view or a legend that was written, and escaped, as HTML.
 * @param {string} name
 */
export function written(name) {
  const source = deferred.get(name);
  if (!source) return undefined;
  const { content } = Object.assign(h("template"), { innerHTML: source.text });
  return { title: source.dataset.title ?? "", content };
}

/** @type {Pass[]} */
export const passes = block("passes");
/** @type {Relation[]} */
export const relations = block("relations");
/** @type {() => Edge[]} */
export const edges = () => block("edges");
/** @type {() => Witnesses} */
export const witnesses = () => block("witnesses");
/** @type {(relation: Relation) => Level[]} */
export const levelsOf = (relation) => block(`map-${relation.name}`);
/** @type {(relation: Relation) => Matrix} */
export const matrixOf = (relation) => block(`matrix-${relation.name}`);

/**
 * The position of the pass with this id or, so that links can be typed, this name; -1 if there is none.
 * @param {string | null | undefined} key
 */
export function findPass(key) {
  /** @type {((pass: Pass) => boolean)[]} */
  const tests = [
    (pass) => pass.id === key,
    (pass) => pass.name === key && !!pass.word,
    (pass) => pass.name === key,
  ];
  return tests.map((test) => passes.findIndex(test)).find((position) => position >= 0) ?? -1;
}

/**
 * The relation of this name; with no name, the first that has edges.
 * @param {string | undefined} name
 */
export function findRelation(name) {
  if (name) return relations.find((relation) => relation.name === name);
  return relations.find((relation) => relation.edges > 0) ?? relations[0];
}

/**
 * @param {string[]} segments
 * @param {Record<string, string | number | undefined>} options
 */
export function route(segments, options = {}) {
  const encode = (/** @type {string | number} */ text) => encodeURIComponent(text).replaceAll("%3A", ":");
  const query = Object.entries(options).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encode(value)}`,
  );
  return `#/${segments.map(encode).join("/")}${query.length ? "?" : ""}${query.join("&")}`;
}

/** @param {Edge} edge */
export function pairRoute([relation, from, to]) {
  return route(["pair", passes[from].id, passes[to].id, relation]);
}

/** @param {Pass} pass */
export function passLink(pass, href = route(["pass", pass.id])) {
  return h("a", { class: pass.analysis ? "pass analysis" : "pass", href, title: pass.id }, pass.name);
}

/**
 * A link to the same view for each relation.
 * @param {Relation} current
 * @param {(relation: Relation) => string} href
 */
export function relationTabs(current, href) {
  const tab = (/** @type {Relation} */ relation) =>
    h(
      "a",
      {
        href: href(relation),
        class: !relation.edges && "empty",
        "aria-current": relation === current && "true",
        id: `tab-${relation.name}`,
      },
      relation.name.replace("_", " "),
      h("small", {}, relation.edges.toLocaleString("en")),
    );
  return h("nav", { class: "tabs", "aria-label": "Relation" }, ...relations.map(tab));
}

/** @param {string} sentence Backticks mark code. */
export function notice(sentence) {
  return h(
    "p",
    { class: "notice" },
    ...sentence.split("`").map((text, index) => (index % 2 ? h("code", {}, text) : text)),
  );
}
