// A witness: its diffs, and the commands that repeat it.

import { notice, witnesses, written } from "./data.js";
import { drawDiff } from "./diff.js";
import { h } from "./dom.js";
import { drawCommands } from "./widgets.js";

/**
 * @param {string} id
 * @param {string} remark Follows its place and size.
 */
export function drawWitness(id, remark = "") {
  const { witnesses: all, diffs, rows } = witnesses();
  if (!Object.hasOwn(all, id)) return [];
  const witness = all[id];
  const file = h(
    "a",
    { href: `../${witness.file.split("/").map(encodeURIComponent).join("/")}` },
    witness.file,
  );
  const place = `in ${witness.program}, ${witness.size.toLocaleString("en")} instructions${remark}`;
  const drawn = witness.diffs?.map((diff) =>
    drawDiff({ ...diffs[diff], rows: diffs[diff].rows.map((row) => rows[row]) }),
  );
  const legend = written("legend/diff")?.content;
  if (!drawn?.some((diff) => diff.querySelector(".note")))
    legend?.querySelector(".note")?.closest("li")?.remove();
  return [
    h("h2", {}, "Witness ", h("code", {}, witness.function), " ", h("small", {}, place)),
    ...(drawn
      ? [legend ?? "", ...drawn]
      : [notice("Its diffs were left out to keep this page small. The commands below show them.")]),
    h("h2", {}, "Repeat it ", h("small", {}, "from the map's folder, which holds ", file)),
    drawCommands(witness.commands),
  ];
}
