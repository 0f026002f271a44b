import { fill, h } from "../dom.js";

/**
 * @param {HTMLElement} container
 * @returns {import("../app.js").Page}
 */
export function open(container) {
  return { update: () => fill(container, h("h1", {}, "Explorer")) };
}
