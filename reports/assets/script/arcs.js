// The arcs beside a pipeline: those of the step under the pointer or the focus stand out.

import { around } from "./dom.js";

/** @param {Event} event */
function pickArcs(event) {
  const picture = document.querySelector(".arcs");
  // On its way from a step to one of its arcs, the pointer must not put them out.
  if (!picture || around(event, ".arcs")) return;
  const step = around(event, "[data-step]")?.getAttribute("data-step");
  const isPicked = (/** @type {Element} */ arc) =>
    !!step && !!arc.getAttribute("data-ends")?.split(" ").includes(step);
  const picked = [...picture.children].map((arc) => arc.classList.toggle("picked", isPicked(arc)));
  picture.classList.toggle("picking", picked.includes(true));
}

document.addEventListener("pointerover", pickArcs);
document.addEventListener("focusin", pickArcs);
