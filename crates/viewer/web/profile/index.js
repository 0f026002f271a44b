import { get } from "../api.js";
import { fill, h } from "../dom.js";

/**
 * @param {HTMLElement} container
 * @param {HTMLElement} heading
 * @param {string} id
 * @returns {Promise<import("../app.js").Page>}
 */
export async function open(container, heading, id) {
  const { path } = (await get("api/profiles"))[id];
  fill(heading, h("h1", {}, path));
  return { update: () => fill(container) };
}
