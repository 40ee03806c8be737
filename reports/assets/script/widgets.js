// What every page has: buttons that copy, sort and save.

import { around, find, h } from "./dom.js";

/** @type {WeakMap<Element, number[]>} The columns that each table was sorted by, in turn. */
const sorts = new WeakMap();

/** @param {string[]} lines */
export function drawCommands(lines) {
  const button = h("button", { type: "button", "data-action": "copy" }, "Copy");
  return h("div", { class: "commands" }, h("pre", {}, lines.join("\n")), button);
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
  const table = button.closest("table");
  if (!heading || !table) return;
  const body = table.tBodies[0];
  sorts.set(table, [...sortsOf(table), heading.cellIndex]);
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

/** @param {HTMLTableElement} table */
export function sortsOf(table) {
  return sorts.get(table) ?? [];
}

/**
 * @param {HTMLTableElement} table
 * @param {number[]} columns
 */
export function replaySorts(table, columns) {
  for (const column of columns) table.rows[0]?.cells[column]?.querySelector("button")?.click();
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
  download(`${tableName(table)}.csv`, "text/csv", `${lines.join("\r\n")}\r\n`);
}

/**
 * The page's heading and that of the table's section, and a number for the second table of one name.
 * @param {HTMLTableElement} table
 */
function tableName(table) {
  const names = [];
  let [page, section] = ["", ""];
  for (const element of document.querySelectorAll("main :is(h1, h2, h3, .table table)")) {
    if (element instanceof HTMLTableElement) {
      const name = fileName(page, section) || "table";
      const earlier = names.filter((other) => other === name).length;
      if (element === table) return earlier ? `${name}-${earlier + 1}` : name;
      names.push(name);
      continue;
    }
    const parts = [...element.childNodes].filter(
      (part) => !(part instanceof Element && part.matches("small, .aside")),
    );
    const words = parts.map((part) => part.textContent).join("");
    [page, section] = element.tagName === "H1" ? [words, ""] : [page, words];
  }
  return "table";
}

/**
 * A name that is safe on every file system, without an extension.
 * @param {(string | false | undefined)[]} parts
 */
export function fileName(...parts) {
  const words = (/** @type {string} */ part) =>
    part
      .slice(0, 60)
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu) ?? [];
  return parts.flatMap((part) => words(part || "")).join("-");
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

/** @type {Record<string, (button: HTMLElement) => unknown>} */
const ACTIONS = { copy, sort, "save-csv": saveCsv, "save-svg": saveSvg };

document.addEventListener("click", (event) => {
  const button = around(event, "[data-action]");
  if (button instanceof HTMLElement) ACTIONS[button.dataset.action ?? ""]?.(button);
});
