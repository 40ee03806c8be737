// Where a reader was in a view, so that Back and a reload find it as it was left.

import { replaySorts, sortsOf } from "./widgets.js";

/** @import {View} from "./data.js" */
/**
 * @typedef {{page: number, focus: number, sorts: number[][], open: boolean[], scrolled: number[][],
 *   camera?: number[]}} Position
 */

const STORAGE_KEY = `passmap-positions ${location.pathname}`;
const SCROLLING = ".heat, .scroll";
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

/** @type {Map<string, Position>} By the link of the view. */
const positions = new Map(stored());

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
  } catch {
    return [];
  }
}

/**
 * @param {string} link
 * @param {HTMLElement} main
 * @param {View} view
 */
export function savePosition(link, main, { viewport }) {
  // Rows are found again by their place, which is the same once the tables are sorted.
  positions.set(link, {
    page: scrollY,
    focus: [...main.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement ?? main),
    sorts: [...main.querySelectorAll("table")].map(sortsOf),
    open: [...main.querySelectorAll("details")].map(({ open }) => open),
    scrolled: [...main.querySelectorAll(SCROLLING)].map((box) => [box.scrollLeft, box.scrollTop]),
    camera: viewport && [viewport.x, viewport.y, viewport.scale],
  });
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...positions]));
  } catch {
    // Where a browser denies a page its storage, positions last until the page is left.
  }
}

/**
 * @param {string} link
 * @param {HTMLElement} main
 * @param {View} view
 */
export function restorePosition(link, main, { viewport }) {
  const position = positions.get(link);
  if (!position) return;
  for (const [index, table] of main.querySelectorAll("table").entries()) {
    replaySorts(table, position.sorts[index] ?? []);
  }
  for (const [index, details] of main.querySelectorAll("details").entries()) {
    details.open = position.open[index] ?? details.open;
  }
  const focused = main.querySelectorAll(FOCUSABLE)[position.focus];
  if (focused instanceof HTMLElement || focused instanceof SVGElement) focused.focus({ preventScroll: true });
  for (const [index, box] of main.querySelectorAll(SCROLLING).entries()) {
    const [left, top] = position.scrolled[index] ?? [0, 0];
    box.scrollTo(left, top);
  }
  if (position.camera) viewport?.place(position.camera);
  scrollTo(0, position.page);
}
