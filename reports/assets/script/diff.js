// Side-by-side diffs, with notes on the edits that a witness is about.

import { h } from "./dom.js";

/**
 * A mark, and each side as stretches that are in turn unchanged and changed.
 * @typedef {[string, string[], string[]]} DiffRow
 */
/**
 * @template Row
 * @typedef {{title: string, summary: string, rows: Row[], omitted: number}} Diff
 */

/** The mark of a row that is a note on the row above. */
const NOTE = "!";

/** @type {Record<string, [string, string]>} The class of each side of a row, by its mark. */
const SIDES = {
  "-": ["deleted", "absent"],
  "+": ["absent", "inserted"],
  "~": ["before", "after"],
  "<": ["moved away", "absent"],
  ">": ["absent", "moved here"],
};

/** @param {Diff<DiffRow>} diff */
export function drawDiff({ title, summary, rows, omitted }) {
  const more = omitted > 0 && wideRow("skipped", `${omitted.toLocaleString("en")} more rows are left out`);
  const lines = rows.map(diffRow);
  const noted = lines.filter((_, index) => rows[index][0] !== NOTE && rows[index + 1]?.[0] === NOTE);
  for (const line of noted) line.classList.add("noted");
  const notes = noted.length > 0 && h("strong", {}, `▲ ${noted.length} marked`);
  return h(
    "figure",
    { class: "diff" },
    h("figcaption", {}, h("b", {}, title), h("span", {}, summary), notes),
    h("table", {}, h("tbody", {}, ...lines, more)),
  );
}

/** @param {DiffRow} row */
function diffRow([mark, left, right]) {
  if (mark === ".") return wideRow("skipped", left.join("") || "⋯");
  if (mark === NOTE) return wideRow("note", left.join(""));
  const [before, after] = SIDES[mark] ?? ["same", "same"];
  const cell = (/** @type {string} */ side, /** @type {string[]} */ stretches) =>
    h("td", { class: side }, ...stretches.map((text, index) => (index % 2 ? h("mark", {}, text) : text)));
  return h("tr", {}, cell(before, left), cell(after, after === "same" && !right.length ? left : right));
}

/**
 * @param {string} kind
 * @param {string} text
 */
function wideRow(kind, text) {
  return h("tr", {}, h("td", { class: kind, colspan: 2 }, text));
}

/**
 * A view of the report is itself the text of a script, so its diffs are held by attributes.
 * @param {ParentNode} root
 */
export function drawDiffs(root) {
  for (const source of root.querySelectorAll("script.diff, [data-diff]")) {
    source.replaceWith(drawDiff(JSON.parse(source.getAttribute("data-diff") ?? source.textContent ?? "")));
  }
}

drawDiffs(document);
