// A box that finds passes by name, id, class or description.

import { passes } from "./data.js";
import { h } from "./dom.js";

/** @import {Pass} from "./data.js" */

const MAX_MATCHES = 12;

/**
 * @param {string} id
 * @param {string} placeholder
 * @param {(pass: Pass) => string} destination
 */
export function searchBox(id, placeholder, destination) {
  const list = h("div", { id: `${id}-matches`, role: "listbox", "aria-label": "Passes", hidden: "" });
  const input = h("input", { id, type: "search", role: "combobox", placeholder, "aria-label": placeholder });
  input.setAttribute("aria-controls", list.id);
  Object.assign(input, { autocomplete: "off", spellcheck: false, ariaExpanded: "false" });
  let active = 0;

  const show = () => {
    const options = matches(input.value).map((pass, index) =>
      h(
        "a",
        { id: `${id}-${index}`, role: "option", href: destination(pass), tabindex: -1 },
        h("code", { class: pass.analysis && "analysis" }, pass.name),
        h("small", {}, `${pass.level}${pass.analysis ? " analysis" : ""}${pass.about && " · "}${pass.about}`),
      ),
    );
    active = (active + options.length) % options.length || 0;
    options[active]?.setAttribute("aria-selected", "true");
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    list.replaceChildren(...(options.length ? options : [h("p", { class: "muted" }, "No pass matches.")]));
    list.hidden = !input.value.trim();
    input.ariaExpanded = String(!list.hidden);
  };
  const close = () => {
    input.value = "";
    show();
  };

  input.addEventListener("input", () => {
    active = 0;
    show();
  });
  input.addEventListener("keydown", (event) => {
    const chosen = list.children[active];
    if (event.key === "Enter" && !list.hidden && chosen instanceof HTMLAnchorElement) chosen.click();
    if (event.key === "Escape") input.blur();
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    active += event.key === "ArrowDown" ? 1 : -1;
    show();
  });
  input.addEventListener("blur", close);
  // The list must outlive the press, or the click would land on nothing.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => setTimeout(() => input.blur()));
  return h("div", { class: "search" }, input, list);
}

/**
 * The best matches first: whole names and ids, then their beginnings, and passes that were run before others.
 * @param {string} query
 */
function matches(query) {
  const plain = (/** @type {string} */ text) => text.toLowerCase().replace(/[\s_-]/g, "");
  const wanted = plain(query);
  const rank = (/** @type {Pass} */ pass) => {
    const name = plain(pass.name);
    const id = plain(pass.id);
    return [
      name === wanted || id === wanted,
      name.startsWith(wanted),
      name.includes(wanted),
      wanted.includes(":") && id.includes(wanted),
      plain(pass.about).includes(wanted),
    ].indexOf(true);
  };
  return passes
    .map((pass) => ({ pass, rank: rank(pass) }))
    .filter(({ rank }) => wanted && rank >= 0)
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        Number(!a.pass.word) - Number(!b.pass.word) ||
        a.pass.name.length - b.pass.name.length,
    )
    .slice(0, MAX_MATCHES)
    .map(({ pass }) => pass);
}
