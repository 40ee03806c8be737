// A matrix as a stand-alone SVG picture, in the layout and colours of `src/chart/heat.rs`. The page would
// be several times larger if it held a finished picture of every matrix.

import { passes } from "./data.js";
import { svg } from "./dom.js";

/** @import {Matrix, Measure} from "./data.js" */

const [CELL_WIDTH, CELL_HEIGHT] = [27, 17];
const KEY_WIDTH = 92;
const LABEL_FONT = "11px Menlo, Consolas, 'DejaVu Sans Mono', monospace";

/**
 * @param {Matrix} matrix
 * @param {Measure} measure
 */
export function matrixPicture({ title, shades, rows, columns, cells }, measure) {
  const ruler = document.createElement("canvas").getContext("2d");
  if (ruler) ruler.font = LABEL_FONT;
  const longest = (/** @type {number[]} */ order) =>
    Math.ceil(Math.max(...order.map((pass) => ruler?.measureText(passes[pass].label).width ?? 200)));
  const [left, top] = [longest(rows) + 16, longest(columns) + 80];
  const x = (/** @type {number} */ column) => left + column * CELL_WIDTH;
  const y = (/** @type {number} */ row) => top + row * CELL_HEIGHT;
  const [right, bottom] = [x(columns.length), y(rows.length)];
  const width = Math.max(right, shades.length * KEY_WIDTH, title.length * 7) + 12;
  const height = bottom + 12;
  const text = (/** @type {Parameters<typeof svg>[1]} */ attributes, /** @type {string} */ words) =>
    svg("text", { dy: "0.35em", ...attributes }, words);

  const keys = measure.legend.flatMap(([label, shade], index) => [
    svg("rect", { x: 8 + index * KEY_WIDTH, y: 48, width: 14, height: 12, fill: shades[shade][0] }),
    text({ x: 27 + index * KEY_WIDTH, y: 54 }, label),
  ]);
  const labels = [
    ...rows.map((pass, row) =>
      text({ x: left - 6, y: y(row + 0.5), "text-anchor": "end" }, passes[pass].label),
    ),
    ...columns.map((pass, column) =>
      text({ transform: `translate(${x(column + 0.5)} ${top - 6}) rotate(-90)` }, passes[pass].label),
    ),
  ];
  const grid = [
    `M${right} ${top}H${left}V${bottom}`,
    ...rows.map((_, row) => `M${left} ${y(row + 1)}H${right}`),
    ...columns.map((_, column) => `M${x(column + 1)} ${top}V${bottom}`),
  ];
  const filled = svg("g", { "text-anchor": "middle" });
  cells.forEach(([row, column], index) => {
    const [value, shade] = measure.values[index];
    const [fill, ink] = shades[shade];
    filled.append(
      svg("rect", { x: x(column), y: y(row), width: CELL_WIDTH, height: CELL_HEIGHT, fill }),
      text({ x: x(column + 0.5), y: y(row + 0.5), fill: ink }, value),
    );
  });
  const style = "font: 11px Helvetica, Arial, sans-serif";
  return svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": title,
      style,
      fill: "#1c2128",
    },
    svg("rect", { width, height, fill: "#fff" }),
    text({ x: 8, y: 16, "font-size": 13, "font-weight": "bold" }, title),
    text({ x: 8, y: 36, fill: "#5c6672" }, measure.caption),
    ...keys,
    svg("g", { style: `font: ${LABEL_FONT}` }, ...labels),
    svg("path", { d: grid.join(""), fill: "none", stroke: "#e3e6ea" }),
    filled,
  );
}
