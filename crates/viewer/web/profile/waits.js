// A thread's longest waits, as bars over its lane. A click on one shows its lock.

import { h } from "../dom.js";
import { go } from "../router.js";

/**
 * @param {import("./types.js").Wait[]} waits
 * @param {(ns: number) => string} at The share of the lane that a time takes.
 */
export function waitBars(waits, at) {
  const bars = waits.map(({ start_ns: start, end_ns: end, is_lock: isLock, resource, text }) =>
    h("span", {
      class: isLock ? "blocked" : "idle",
      role: "img",
      title: text,
      style: { left: at(start), width: at(end - start) },
      onclick: () => go({ view: "resources", function: resource, sort: null }),
    }),
  );
  return bars.length > 0 && h("div", { class: "waits" }, bars);
}
