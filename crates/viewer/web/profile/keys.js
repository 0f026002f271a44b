// Keys that work anywhere on the page. A control takes a key by naming it in `data-key`.

import { h, openDialog } from "../dom.js";

const HELP = {
  "1 … 9, 0": "Go to that view",
  "/": "Search; Enter then moves to the results",
  "↑ ↓ Home End": "Select a row",
  "→ ←": "Open or close a row",
  "*": "Open everything beneath a row",
  Enter: "Open the row; in the flame graph, zoom in",
  h: "Expand the hot path; in source, go to the next hot line",
  i: "Invert the tree",
  "r, u": "Set the root, reset it",
  n: "Noise reduction",
  c: "Columns",
  m: "Just My Code",
  f: "Filter by time",
  t: "Show or hide the timeline's lanes",
  "?": "This list",
};

export function helpButton() {
  const entries = () => Object.entries(HELP).map(([keys, what]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, what)]);
  const onclick = () => openDialog("Keys", h("dl", { class: "keys" }, entries()));
  return h("button", { class: "quiet", "data-key": "?", "aria-label": "Keys", title: "Keys", onclick }, "?");
}

/**
 * Moves the focus to the table or chart in a part of the page.
 * @param {HTMLElement} part
 */
export function focusContent(part) {
  const all = /** @type {HTMLElement[]} */ ([...part.querySelectorAll(".grid, .flame")]);
  all.at(-1)?.focus({ preventScroll: true });
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} page
 */
export function pressShortcut(event, page) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (target.matches("[type=search]") && event.key === "Enter") focusContent(page.querySelector(".picker") ?? page);
  if (target.matches("[type=search], select")) return;
  const controls = /** @type {HTMLElement[]} */ ([...page.querySelectorAll("[data-key]")]);
  const control = controls.find(({ dataset }) => dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("[type=search]")) control.focus();
  else control.click();
}
