import { fill, h } from "../dom.js";
import { address } from "../router.js";
import { duration, part } from "./parts.js";

/** @typedef {import("./types.js").PastProfile} PastProfile */

const FEW = 5;
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The newest few, and the rest on request. */
export function profileTable() {
  let showsAll = false;
  const table = part(h("div", { class: "profiles" }), draw);

  /**
   * @param {PastProfile[]} profiles
   * @returns {import("../dom.js").Leaf[]}
   */
  function draw(profiles) {
    if (!profiles.length) return [h("p", { class: "muted" }, "No profiles yet.")];
    const showAll = () => {
      showsAll = true;
      fill(table.element, draw(profiles));
      table.element.querySelectorAll("a")[FEW].focus();
    };
    const titles = ["Profile", "Method", "Recorded", "Length", "Size"].map((title) => h("th", { scope: "col" }, title));
    const shown = showsAll ? profiles : profiles.slice(0, FEW);
    return [
      h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, shown.map(row))),
      shown.length < profiles.length && h("button", { class: "quiet", onclick: showAll }, `Show all ${profiles.length}`),
    ];
  }
  return table;
}

/** @param {PastProfile} profile */
function row({ id, name, method, modified_ms, duration_ns, bytes }) {
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
  const length = duration_ns === null ? method && "recording" : duration(duration_ns);
  const cells = [h("a", { href: address({ profile: id }) }, name), method ?? "unknown", when.format(modified_ms), length, size];
  return h("tr", {}, cells.map((cell) => h("td", {}, cell)));
}
