// Noise reduction: trimming and folding of the call tree.

import { h, openDialog, sentence } from "../dom.js";
import { go, state } from "../router.js";
import { report } from "./client.js";
import { counted } from "./format.js";

/** @typedef {import("./types.js").Overview} Overview */

export const NOISE_KEYS = ["trim", "fold", "trim_by", "fold_by"];

/**
 * Says that the tree is reduced, if it is.
 * @param {import("./types.js").Table} table
 * @param {Overview} overview
 * @param {import("./types.js").State} state
 */
export function noiseNotice(table, { usual }, { trim }) {
  const folded = Object.keys(table.folded).length;
  if (table.trimmed > 0 && table.trim !== Number(trim ?? usual.trim)) {
    const hidden = `${counted(table.trimmed, "subtree")} under ${table.trim}%`;
    return h("p", { class: "caption" }, `This tree is too large to invert whole, so it hides ${hidden}. Set root shows more of one function's callers.`);
  }
  const facts = [
    table.trimmed > 0 && `hides ${counted(table.trimmed, "subtree")} under ${table.trim}%`,
    folded > 0 && `folds ${counted(folded, "chain")} of calls`,
  ].filter(Boolean);
  const all = h("button", { class: "link", onclick: () => go({ trim: "off", fold: "off" }) }, "Show everything");
  return facts.length > 0 && h("p", { class: "caption" }, `Noise reduction ${facts.join(" and ")}. `, all);
}

/**
 * @param {"trim" | "fold"} key
 * @param {string} title
 * @param {string} meaning
 * @param {Overview} overview
 */
function setting(key, title, meaning, { metrics, usual }) {
  const now = state();
  const lead = now.metric ?? metrics[0].name;
  const isOn = h("input", { type: "checkbox", checked: now[key] !== "off" });
  const value = now[key] && now[key] !== "off" ? now[key] : usual[key];
  const disabled = Boolean(report);
  const threshold = h("input", { type: "number", min: 0, max: 100, step: "any", required: true, value, disabled });
  const options = metrics.map(({ name, title }) => h("option", { value: name, selected: name === (now[`${key}_by`] ?? lead) }, title));
  const metric = h("select", { disabled }, options);
  return {
    isOn,
    element: h(
      "fieldset",
      {},
      h("legend", {}, h("label", {}, isOn, title)),
      h("p", { class: "muted" }, meaning),
      h("label", {}, "Metric", metric),
      h("label", {}, "Threshold", threshold, "%"),
    ),
    changes: () => ({
      [key]: isOn.checked ? (threshold.valueAsNumber === usual[key] ? null : threshold.value) : "off",
      [`${key}_by`]: metric.value === lead ? null : metric.value,
    }),
  };
}

/** @param {Overview} overview */
export function noiseButton(overview) {
  const onclick = () => {
    const settings = [
      setting("trim", "Trim", "Hides each subtree with less than this share of the whole tree.", overview),
      setting("fold", "Fold", "Joins a call with its only child if the two differ by less than this.", overview),
    ];
    for (const { isOn } of report ? settings : []) {
      isOn.onchange = () => settings.forEach((other) => (other.isOn.checked = isOn.checked));
    }
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      dialog.close();
      go(Object.assign({}, ...settings.map(({ changes }) => changes())));
    };
    const limit = report && h("p", { class: "notice" }, sentence("This file has both on, or both off. The rest needs `vesper view`."));
    const apply = h("div", { class: "actions" }, h("button", { class: "primary" }, "Apply"));
    const form = h("form", { class: "noise", onsubmit }, settings.map(({ element }) => element), limit, apply);
    const dialog = openDialog("Noise reduction", form);
  };
  return h("button", { "data-key": "n", onclick }, "Noise reduction…");
}
