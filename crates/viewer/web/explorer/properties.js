// A target's properties: a field for each key that the server knows.

import { fill, h } from "../dom.js";
import { field, openForm } from "./form.js";

/** @typedef {import("./types.js").Key} Key */

/** @type {Partial<Record<Key["kind"], string>>} */
const ONE_A_LINE = { list: "One a line", commands: "One command a line", variables: "NAME=value, one a line" };

/**
 * @param {import("./types.js").Target} target
 * @param {Key[]} keys
 * @param {import("./types.js").Send} send
 */
export function openProperties({ name, properties }, keys, send) {
  const fields = keys.map((key) => {
    const control = controlFor(key, properties[key.name] ?? "");
    return { key, control, initial: textOf(control) };
  });
  const { dialog, body, actions } = openForm(`Properties of ${name}`, async () => {
    const changed = fields.filter(({ control, initial }) => textOf(control) !== initial);
    const changes = changed.map(({ key, control }) => ({ key: key.name, from: properties[key.name] ?? "", to: textOf(control) }));
    if (changes.length) await send("change", { target: name, changes });
    dialog.close();
  });
  const groups = [...new Set(keys.map(groupOf))].map((title) => {
    const members = fields.filter(({ key }) => groupOf(key) === title);
    const isOpen = members.some(({ key }) => !key.option || (key.name !== "method" && properties[key.name]));
    const drawn = members.map(({ key, control }) => field(key.name, control, key.help.replace(/\s*\[default: (.*)\]$/, ". Default: $1")));
    return h("details", { open: isOpen }, h("summary", {}, title), h("div", { class: "sheet" }, drawn));
  });
  fill(body, groups);
  const remove = h("button", { type: "button", onclick: () => confirmRemoval(name, send, dialog) }, "Remove…");
  actions.append(remove, h("button", { class: "primary" }, "Save"));
  fields[0].control.focus();
}

/**
 * @param {string} name
 * @param {import("./types.js").Send} send
 * @param {HTMLDialogElement} properties
 */
function confirmRemoval(name, send, properties) {
  const { dialog, body, actions } = openForm(`Remove ${name}?`, async () => {
    await send("remove", { target: name });
    dialog.close();
    properties.close();
  });
  fill(body, h("p", {}, "Its lines leave ", h("code", {}, "vesper.toml"), ". Its profiles stay, among the folder's others."));
  actions.append(h("button", { class: "primary" }, "Remove"));
}

/** @param {Key} key */
function groupOf({ option, methods }) {
  if (!option) return "Target";
  return methods.length ? `With the method ${methods.join(" or ")}` : "Recording";
}

/**
 * @param {Key} key
 * @param {string} text
 */
function controlFor({ name, kind, choices, default: usual }, text) {
  if (kind === "flag") return h("input", { name, type: "checkbox", checked: text === "true" });
  if (ONE_A_LINE[kind]) return h("textarea", { name, rows: Math.max(1, text.split("\n").length), placeholder: ONE_A_LINE[kind] }, text);
  if (!choices.length) return h("input", { name, value: text, placeholder: usual });
  const options = choices.map(({ value, label, detail }) => h("option", { value, title: detail, selected: value === text }, label));
  return h("select", { name }, h("option", { value: "" }, usual ? `default (${usual})` : "default"), options);
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control */
function textOf(control) {
  if (control instanceof HTMLInputElement && control.type === "checkbox") return control.checked ? "true" : "";
  return control.value;
}
