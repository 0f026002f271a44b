import { h, openDialog } from "../dom.js";
import { outcome } from "./parts.js";

/**
 * A dialog with fields, a place for an error, and a row of buttons that starts with Cancel.
 * @param {string} title
 * @param {(submitter: HTMLElement | null) => Promise<unknown>} submit
 */
export function openForm(title, submit) {
  const [result, body] = [outcome(), h("div", { class: "fields" })];
  const actions = h("div", { class: "actions" }, h("button", { type: "button", class: "quiet", onclick: () => dialog.close() }, "Cancel"));
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    result.run(() => submit(event.submitter));
  };
  const form = h("form", { onsubmit, autocomplete: "off", spellcheck: "false" }, body, result.element, actions);
  const dialog = openDialog(title, form);
  dialog.classList.add("explorer-dialog");
  return { dialog, form, body, actions, result };
}

/**
 * A control with its label and its hint.
 * @param {string} label
 * @param {HTMLElement} control It has a name.
 * @param {string} hint
 */
export function field(label, control, hint) {
  control.id = `field-${control.getAttribute("name")}`;
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, h("p", { class: "muted", id: `${control.id}-hint` }, hint));
}
