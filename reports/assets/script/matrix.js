// The matrix view: a heat map as a table, whose cells open their pairs.

import {
  edges,
  findPass,
  findRelation,
  matrixOf,
  notice,
  pairRoute,
  passes,
  passLink,
  relationTabs,
  route,
  written,
} from "./data.js";
import { around, h } from "./dom.js";
import { matrixPicture } from "./matrix-svg.js";
import { searchBox } from "./search.js";
import { ARROWS } from "./viewport.js";
import { fileName, saveAsSvg } from "./widgets.js";

/** @import {Matrix, Measure, Relation, View} from "./data.js" */

/**
 * @param {string[]} segments
 * @param {URLSearchParams} options
 * @returns {View | undefined}
 */
export function matrixView([name], options) {
  const relation = findRelation(name);
  if (!relation) return undefined;
  const title = `Matrix: ${relation.name}`;
  const marked = findPass(options.get("pass"));
  const kept = { value: options.get("value") ?? undefined, pass: passes[marked]?.id };
  const tabs = relationTabs(relation, (other) => route(["matrix", other.name], kept));
  const content = h("div", { class: "explorer" }, h("h1", { class: "unseen" }, title), tabs);
  if (!relation.edges) {
    content.append(notice(relation.absence));
    return { title, content, wide: true };
  }
  const matrix = matrixOf(relation);
  const measure = matrix.measures.find(({ name }) => name === kept.value) ?? matrix.measures[0];
  const status = h(
    "p",
    { class: "status" },
    `${relation.meaning} A is the row, B the column; a cell opens the pair.`,
  );
  const table = drawMatrix(matrix, measure, marked, status);
  const heat = h("div", { class: "heat" }, table);
  table.addEventListener("focusin", (event) => {
    const cell = around(event, "tbody td :focus-visible");
    keepClearOfHeadings(heat, table);
    cell?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  content.append(matrixControls(relation, matrix, measure, kept), heat, status);
  if (!relation.dependency) content.append(written("legend/edit")?.content ?? "");
  const shown = () => {
    keepClearOfHeadings(heat, table);
    table.querySelector("thead .marked")?.scrollIntoView({ block: "nearest", inline: "center" });
    table.querySelector("tbody .marked")?.scrollIntoView({ block: "center", inline: "nearest" });
  };
  return { title, content, wide: true, shown };
}

/**
 * The headings stay in place over the cells, so whatever is scrolled into view must stop short of them.
 * @param {HTMLElement} heat
 * @param {HTMLTableElement} table
 */
function keepClearOfHeadings(heat, table) {
  const { offsetWidth, offsetHeight } = table.rows[0].cells[0];
  heat.style.scrollPadding = `${offsetHeight + 4}px 4px 4px ${offsetWidth + 4}px`;
}

/**
 * @param {Relation} relation
 * @param {Matrix} matrix
 * @param {Measure} measure
 * @param {{value?: string, pass?: string}} kept
 */
function matrixControls(relation, matrix, measure, kept) {
  const here = (/** @type {typeof kept} */ change) =>
    route(["matrix", relation.name], { ...kept, ...change });
  const value = h(
    "select",
    { id: "value" },
    ...matrix.measures.map(({ name, caption }) => h("option", { value: name }, caption)),
  );
  value.value = measure.name;
  value.addEventListener("change", () => location.assign(here({ value: value.value })));
  const keys = measure.legend.map(([label, shade]) =>
    h("span", {}, h("i", { class: `shade-${shade}` }), label),
  );
  const save = h("button", { type: "button" }, "Save SVG");
  const name = fileName("matrix", relation.name, measure !== matrix.measures[0] && measure.name);
  save.addEventListener("click", () => saveAsSvg(name, matrixPicture(matrix, measure)));
  return h(
    "div",
    { class: "controls" },
    searchBox("mark", "Mark a pass", (pass) => here({ pass: pass.id })),
    h("label", {}, "Cells ", value),
    h("div", { class: "legend" }, ...keys),
    save,
  );
}

/**
 * @param {Matrix} matrix
 * @param {Measure} measure
 * @param {number} marked The pass whose row and column stand out.
 * @param {HTMLElement} status
 */
function drawMatrix({ rows, columns, cells }, measure, marked, status) {
  const heading = (/** @type {number} */ pass, /** @type {string} */ scope) => {
    const link = Object.assign(passLink(passes[pass]), { tabIndex: -1, textContent: passes[pass].label });
    return h("th", { scope, class: pass === marked && "marked" }, link);
  };
  const emptyCell = (/** @type {number} */ row, /** @type {number} */ column) =>
    h("td", { class: row === column ? "self" : (row === marked || column === marked) && "marked" });
  const body = rows.map((row) =>
    h("tr", {}, heading(row, "row"), ...columns.map((column) => emptyCell(row, column))),
  );
  const head = h("tr", {}, h("td"), ...columns.map((column) => heading(column, "col")));
  cells.forEach(([row, column, id], index) => {
    const [text, shade] = measure.values[index];
    const edge = edges()[id];
    const attributes = {
      id: `cell-${row}-${column}`,
      href: pairRoute(edge),
      class: `shade-${shade}`,
      tabindex: -1,
    };
    body[row].cells[column + 1].append(h("a", { ...attributes, "aria-label": edge[3] }, text));
  });
  const table = h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
  table.querySelector("tbody td a")?.setAttribute("tabindex", "0");

  const meaning = status.textContent;
  const point = (/** @type {Event} */ event) => {
    const cell = event.type === "pointerleave" ? null : around(event, "tbody td");
    for (const old of table.querySelectorAll(".pointed")) old.classList.remove("pointed");
    status.textContent = cell?.firstElementChild?.ariaLabel ?? meaning;
    if (!(cell instanceof HTMLTableCellElement)) return;
    for (const end of [head.cells[cell.cellIndex], cell.parentElement?.firstElementChild])
      end?.classList.add("pointed");
  };
  for (const type of ["pointermove", "pointerleave", "focusin"]) table.addEventListener(type, point);
  // Tab leaves the table from the cell that has the focus, and comes back to it.
  table.addEventListener("focusin", (event) => {
    const cell = around(event, "td a");
    if (!cell) return;
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    cell.setAttribute("tabindex", "0");
  });
  table.addEventListener("keydown", (event) => stepThroughCells(event, table));
  return table;
}

/**
 * An arrow key moves to the next cell that has an edge: the nearest row or column first.
 * @param {KeyboardEvent} event
 * @param {HTMLTableElement} table
 */
function stepThroughCells(event, table) {
  const [arrow, start] = [ARROWS[event.key], around(event, "td a")];
  if (!arrow || !start || event.altKey || event.metaKey) return;
  event.preventDefault();
  const place = (/** @type {Element} */ cell) => cell.id.split("-").slice(1).map(Number);
  const [startRow, startColumn] = place(start);
  let best = { cell: start, cost: Number.POSITIVE_INFINITY };
  for (const cell of table.querySelectorAll("td a")) {
    const [row, column] = place(cell);
    const [down, right] = [row - startRow, column - startColumn];
    const ahead = down * arrow[1] + right * arrow[0];
    const aside = Math.abs(down * arrow[0] + right * arrow[1]);
    // Sideways keeps to the row if it can; up and down visits every row, so that all cells can be reached.
    const cost = arrow[0] ? aside * 1e4 + ahead : ahead * 1e4 + aside;
    if (ahead > 0 && cost < best.cost) best = { cell, cost };
  }
  if (best.cell instanceof HTMLElement) best.cell.focus({ preventScroll: true });
}
