// The choice of a baseline, among the other profiles that the viewer knows.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { address } from "../router.js";

/**
 * @param {HTMLElement} place
 * @param {string | undefined} profile
 * @param {string | undefined} base
 */
export async function offerBaselines(place, profile, base) {
  /** @type {{path: string}[]} */
  const known = profile ? await get("api/profiles") : [];
  const others = known.flatMap(({ path }, id) =>
    String(id) === profile ? [] : h("option", { value: id, title: path, selected: String(id) === base }, path.split("/").at(-1)),
  );
  const onchange = () => location.assign(address({ profile, base: select.value }));
  const none = h("option", { value: "" }, base ? "No baseline" : "Compare with…");
  const select = h("select", { "aria-label": "Baseline", onchange }, none, others);
  fill(place, others.length > 0 && select);
}
