// The slowest calls: a list that says what differed, above the chosen call's tree.

import { fill, h } from "../dom.js";
import { go } from "../router.js";
import { briefName, duration, moment } from "./format.js";
import { Listing } from "./listing.js";
import { explained } from "./notes.js";

/**
 * @typedef {object} SlowCall
 * @property {string} function
 * @property {string | null} spread The figures of all the function's calls.
 * @property {number} rank 0 for the typical call.
 * @property {number} elapsed_ns
 * @property {string} times_typical
 * @property {number} start_ns
 * @property {string} thread
 * @property {string[]} callers
 * @property {string} headline
 * @property {string[]} differences
 */

const MOST_CALLERS = 6;

/** @type {import("./types.js").Column[]} */
const COLUMNS = [
  ["elapsed_inclusive_ns", "Total", "duration"],
  ["typical_inclusive_ns", "Typical", "duration"],
  ["elapsed_exclusive_ns", "Own", "duration"],
  ["off_core_ns", "Off the core", "duration"],
  ["calls", "Calls", "count"],
  ["typical_calls", "Typical calls", "count"],
  ["function", "Function", "text"],
  ["place", "Defined at", "path"],
].map(([key, title, format]) => ({ key, field: key, title, format, shown: true, is_figure: !["text", "path"].includes(format) }));

/** @param {SlowCall} call */
function titleOf({ rank }) {
  return rank ? `Call ${rank}` : "Typical call";
}

/**
 * @param {SlowCall} call
 * @param {number} index
 */
function listRow(call, index) {
  const numbers = [duration(call.elapsed_ns), call.times_typical, moment(call.start_ns)];
  return h(
    "tr",
    { onclick: () => go({ call: index }, { replace: true }) },
    h("td", {}, h("button", { class: "link" }, titleOf(call))),
    numbers.map((text) => h("td", { class: "number" }, text)),
    h("td", { class: "muted" }, call.thread),
    h("td", { title: call.headline }, call.rank ? call.headline : h("span", { class: "muted" }, "The median of a random sample")),
  );
}

/**
 * @param {SlowCall[]} calls
 * @param {HTMLElement[]} rows
 */
function list(calls, rows) {
  const titles = ["Call", "Elapsed", "Of typical", "At", "Thread", "What differed"];
  const head = titles.map((title, index) => h("th", { class: index > 0 && index < 4 && "number" }, title));
  const body = calls.flatMap((call, index) => {
    const isFirst = call.function !== calls[index - 1]?.function || call.rank < calls[index - 1].rank;
    const heading = h("th", { colspan: titles.length }, h("strong", {}, call.function), " ", call.spread);
    return isFirst ? [h("tr", {}, heading), rows[index]] : [rows[index]];
  });
  return h("div", { class: "slow-calls" }, h("table", { "aria-label": "Kept calls" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {SlowCall} call */
function description(call) {
  const callers = [...(call.callers.length > MOST_CALLERS ? ["…"] : []), ...call.callers.slice(-MOST_CALLERS).map(briefName)];
  return [
    h("div", {}, h("strong", {}, titleOf(call)), callers.length > 0 && h("span", { class: "muted" }, ` from ${callers.join(" › ")}`)),
    call.differences.map((text) => h("div", { class: "difference" }, text)),
  ];
}

/** @type {import("./types.js").View} */
export const slowest = {
  async open({ ask }) {
    /** @type {import("./types.js").Table & {calls: SlowCall[]}} */
    const table = await ask("slowest");
    const { calls } = table;
    const rows = calls.map(listRow);
    const about = h("div", { class: "slow-call" });
    let chosen = -1;
    const only = (/** @type {number} */ row) => table.data.of_call[row] === chosen;
    const listing = new Listing(table, { label: "Call", columns: COLUMNS, only, onOpen: () => go({ view: "source", sort: null }) });
    // The way to each costly row starts open.
    table.data.elapsed_inclusive_ns.forEach((ns, row) => {
      listing.outline.open[row] = Number(ns >= 0.1 * calls[table.data.of_call[row]].elapsed_ns);
    });
    return {
      element: explained(table, calls.length ? [list(calls, rows), about, listing.element] : [], { rows: 0 }),
      update(state) {
        const [before, wanted] = [chosen, Number(state.call)];
        chosen = calls[wanted] ? wanted : Math.max(0, calls.findIndex(({ rank }) => rank === 1));
        if (!calls.length) return;
        listing.update(state);
        if (chosen === before) return;
        rows.forEach((row, index) => row.setAttribute("aria-current", String(index === chosen)));
        fill(about, ...description(calls[chosen]));
        listing.redraw();
      },
    };
  },
};
