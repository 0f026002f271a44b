// The page is polled. These keep the focus, the selection and open menus where nothing has changed.

import { errorNotice, fill, h } from "../dom.js";

/**
 * An element that is drawn again only when its data differs.
 * @template Data
 * @param {HTMLElement} element
 * @param {(data: Data) => import("../dom.js").Child} draw
 */
export function part(element, draw) {
  let drawn = "";
  /** @param {Data} data */
  const show = (data) => {
    const text = JSON.stringify([data]);
    if (text === drawn) return;
    drawn = text;
    const controls = () => [...element.querySelectorAll("a, button, select")];
    const place = controls().findIndex((control) => control === document.activeElement);
    fill(element, draw(data));
    if (place >= 0) /** @type {HTMLElement | undefined} */ (controls()[place] ?? controls()[0])?.focus();
  };
  return { element, show };
}

/**
 * Keeps one card for each item, in their order.
 * @template Item
 * @param {HTMLElement} element
 * @param {(item: Item) => string | number} keyOf
 * @param {(item: Item) => {element: HTMLElement, show: (item: Item) => void}} make
 */
export function cards(element, keyOf, make) {
  let known = new Map();
  /** @param {Item[]} items */
  const show = (items) => {
    const next = new Map(items.map((item) => [keyOf(item), known.get(keyOf(item)) ?? make(item)]));
    for (const [key, card] of known) if (!next.has(key)) card.element.remove();
    known = next;
    items.forEach((item, index) => {
      const card = known.get(keyOf(item));
      if (element.children[index] !== card.element) element.insertBefore(card.element, element.children[index] ?? null);
      card.show(item);
    });
  };
  return { element, show };
}

/** A place for the outcome of a user's action. One action runs at a time, so a double click does it once. */
export function outcome() {
  const element = h("div", { class: "outcome" });
  let isBusy = false;
  /** @param {() => Promise<unknown>} action Any list that it returns is of warnings. */
  const run = async (action) => {
    if (isBusy) return;
    isBusy = true;
    try {
      const warnings = await action();
      fill(element, Array.isArray(warnings) && warnings.map(warning));
    } catch (error) {
      fill(element, errorNotice(error instanceof Error ? sentence(error.message) : error));
    } finally {
      isBusy = false;
    }
  };
  return { element, run };
}

/** @param {string} text */
export function warning(text) {
  return h("p", { class: "notice warning", role: "status" }, text);
}

/**
 * The terminal's messages start in lower case. One that starts with a name keeps that as it is.
 * @param {string} text
 */
export function sentence(text) {
  const start = text.replace(/^(an?|the|this|there|no|name|give|you|in|cannot) /, (word) => word[0].toUpperCase() + word.slice(1));
  return /[.?]$/.test(start) ? start : `${start}.`;
}

/** @param {number} ns */
export function duration(ns) {
  const seconds = ns / 1e9;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function counted(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}
