// The controls that filter every view.

import { fill, h, openDialog } from "../dom.js";
import { go, state } from "../router.js";
import { report } from "./client.js";
import { moment } from "./format.js";

/** @typedef {import("./types.js").State} State */

export const FILTER_KEYS = ["process", "thread", "from", "to", "mine", "metric"];

/** The keyboard's way to what a drag over the timeline does. */
function askForRange() {
  const [from, to] = ["from", "to"].map((end) => {
    const ns = state()[end];
    return h("input", { type: "number", min: 0, step: "any", value: ns && Number(ns) / 1e9, placeholder: end === "to" ? "end" : "start" });
  });
  const ns = (/** @type {HTMLInputElement} */ input) => input.value && Math.round(input.valueAsNumber * 1e9);
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    dialog.close();
    go({ from: ns(from), to: ns(to) });
  };
  const apply = h("div", { class: "actions" }, h("button", { class: "primary" }, "Apply"));
  const form = h("form", { class: "range", onsubmit }, h("label", {}, "From", from, "s"), h("label", {}, "To", to, "s"), apply);
  const dialog = openDialog("Time range", form);
}

/**
 * @param {string} text
 * @param {import("../router.js").Changes} removal
 */
function chip(text, removal) {
  return h("button", { class: "chip", title: "Remove this filter", onclick: () => go(removal) }, text);
}

/** @param {import("./types.js").Overview} overview */
export function filterControls({ metrics, flags, just_my_code: isAlwaysMine }) {
  const oninput = () => {
    // The summary has no rows to search.
    const isSummary = Boolean(document.querySelector(".summary"));
    go({ search: search.value, ...(isSummary && { view: "functions" }) }, { replace: !isSummary });
  };
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", "data-key": "/", oninput });
  const mine = h("input", { type: "checkbox", "data-key": "m", disabled: isAlwaysMine, onchange: () => go({ mine: mine.checked ? 1 : null }) });
  const onchange = () => go({ metric: metric.selectedIndex ? metric.value : null });
  const metric = h("select", { onchange }, metrics.map(({ name, title }) => h("option", { value: name }, title)));
  const chips = h("span", { class: "tools" });
  const element = h(
    "div",
    { class: "tools filters" },
    flags.map((flag) => h("code", { class: "chip" }, flag)),
    chips,
    !report && h("button", { "data-key": "f", onclick: askForRange }, "Time range…"),
    !report && metrics.length > 1 && h("label", {}, "Metric", metric),
    h("label", { title: "Hide library functions, and charge their work to your code that called them" }, mine, "Just My Code"),
    search,
  );
  /**
   * @param {State} now
   * @param {[number, number] | null | undefined} range What the time filter came to.
   */
  const update = (now, range) => {
    if (search.value !== (now.search ?? "")) search.value = now.search ?? "";
    mine.checked = isAlwaysMine || Boolean(now.mine);
    metric.value = now.metric ?? metrics[0].name;
    fill(
      chips,
      (now.from || now.to) && chip(range ? `${moment(range[0])} to ${moment(range[1])}` : "time range", { from: null, to: null }),
      ["process", "thread"].map((key) => now[key] && chip(`${key} ${now[key]}`, { [key]: null })),
    );
  };
  return { element, update };
}
