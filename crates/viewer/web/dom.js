// Building the page. A string is always text here, and never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */

/**
 * An element. `onNAME` adds a listener, `style` is an object, and an attribute that is false or null is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const key in value) element.style.setProperty(key, value[key]);
    else element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(2)) {
    if (child || child === 0) nodes.append(child instanceof Node ? child : String(child));
  }
  element.replaceChildren(nodes);
}

/**
 * Opens a modal dialog, which leaves the page when it closes.
 * @param {string} title
 * @param {...Child} children
 */
export function openDialog(title, ...children) {
  const close = h("button", { class: "quiet", "aria-label": "Close", onclick: () => dialog.close() }, "✕");
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  fill(dialog, h("h2", {}, title), ...children, h("div", { class: "corner" }, close));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A sentence from Vesper, in which commands stand between backticks. The one in a name such as List`1 stays.
 * @param {string} text
 */
export function sentence(text) {
  return text.split(/(?<!\w)`([^`]+)`(?!\w)/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {unknown} error */
export function errorNotice(error) {
  return h("p", { class: "notice error", role: "alert" }, sentence(error instanceof Error ? error.message : String(error)));
}
