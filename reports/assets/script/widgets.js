// What every page has: side-by-side diffs, the theme, and buttons that copy, sort and save.

import { around, find, h } from "./dom.js";

/**
 * A mark, and each side as stretches that are in turn unchanged and changed.
 * @typedef {[string, string[], string[]]} DiffRow
 */
/**
 * @template Row
 * @typedef {{title: string, summary: string, rows: Row[], omitted: number}} Diff
 */

/** @type {Record<string, [string, string]>} The class of each side of a row, by its mark. */
const SIDES = {
  "-": ["deleted", "absent"],
  "+": ["absent", "inserted"],
  "~": ["before", "after"],
  "<": ["moved", "absent"],
  ">": ["absent", "moved"],
};

/** @param {Diff<DiffRow>} diff */
export function drawDiff({ title, summary, rows, omitted }) {
  const more = omitted > 0 && skippedRow(`${omitted.toLocaleString("en")} more rows are left out`);
  return h(
    "figure",
    { class: "diff" },
    h("figcaption", {}, h("b", {}, title), h("span", {}, summary)),
    h("table", {}, h("tbody", {}, ...rows.map(diffRow), more)),
  );
}

/** @param {string[]} lines */
export function drawCommands(lines) {
  const button = h("button", { type: "button", "data-action": "copy" }, "Copy");
  return h("div", { class: "commands" }, h("pre", {}, lines.join("\n")), button);
}

/** @param {DiffRow} row */
function diffRow([mark, left, right]) {
  if (mark === ".") return skippedRow(left.join("") || "⋯");
  const [before, after] = SIDES[mark] ?? ["same", "same"];
  const cell = (/** @type {string} */ side, /** @type {string[]} */ stretches) =>
    h("td", { class: side }, ...stretches.map((text, index) => (index % 2 ? h("mark", {}, text) : text)));
  return h("tr", {}, cell(before, left), cell(after, after === "same" && !right.length ? left : right));
}

/** @param {string} text */
function skippedRow(text) {
  return h("tr", {}, h("td", { class: "skipped", colspan: 2 }, text));
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = find("pre", HTMLElement, button.parentElement ?? document);
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 1500);
}

/** @param {HTMLTableCellElement | undefined} cell */
function cellValue(cell) {
  const text = cell?.textContent?.trim() ?? "";
  return cell?.classList.contains("number") ? text.replaceAll(",", "").replace("−", "-") : text;
}

/** @param {HTMLElement} button */
function sort(button) {
  const heading = button.closest("th");
  const body = button.closest("table")?.tBodies[0];
  if (!heading || !body) return;
  const numeric = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentElement?.children ?? []) other.removeAttribute("aria-sort");
  heading.ariaSort = descending ? "descending" : "ascending";
  const rows = [...body.rows].map((row) => ({ row, key: cellValue(row.cells[heading.cellIndex]) }));
  rows.sort((a, b) => {
    if (!a.key || !b.key) return Number(!a.key) - Number(!b.key);
    const order = numeric ? Number.parseFloat(a.key) - Number.parseFloat(b.key) : a.key.localeCompare(b.key);
    return descending ? -order : order;
  });
  body.append(...rows.map(({ row }) => row));
}

/** @param {HTMLTableCellElement} cell */
function csvField(cell) {
  const value = cellValue(cell);
  // A spreadsheet would run text that starts like a formula, even inside quotes.
  const risky = /^[=+\-@]/.test(value) && !/^[+-]?[\d.]+%?$/.test(value);
  return `"${risky ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** @param {HTMLElement} button */
function saveCsv(button) {
  const table = find("table", HTMLTableElement, button.parentElement ?? document);
  const lines = [...table.rows].map((row) => [...row.cells].map(csvField).join());
  download("passmap.csv", "text/csv", `${lines.join("\r\n")}\r\n`);
}

/** @param {HTMLElement} button */
function saveSvg(button) {
  const figure = button.closest("figure");
  if (figure) saveAsSvg(figure.dataset.name ?? "chart", find("svg", SVGSVGElement, figure));
}

/**
 * @param {string} name
 * @param {Element} picture
 */
export function saveAsSvg(name, picture) {
  download(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(picture));
}

/**
 * @param {string} name
 * @param {string} type
 * @param {string} content
 */
function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

/** @type {Record<string, (button: HTMLElement) => unknown>} */
const ACTIONS = { copy, sort, "save-csv": saveCsv, "save-svg": saveSvg };

document.addEventListener("click", (event) => {
  const button = around(event, "[data-action]");
  if (button instanceof HTMLElement) ACTIONS[button.dataset.action ?? ""]?.(button);
});
find("#theme", HTMLElement).addEventListener("click", switchTheme);
for (const source of document.querySelectorAll("script.diff")) {
  source.replaceWith(drawDiff(JSON.parse(source.textContent ?? "")));
}
