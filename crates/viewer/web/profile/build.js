// A run of many processes: the programs, the idle cores, and each process on a timeline.

import { h } from "../dom.js";
import { go } from "../router.js";
import { report } from "./client.js";
import { columnsButton, optionalColumns } from "./columns.js";
import { count, duration, formatted, moment } from "./format.js";
import { Listing } from "./listing.js";
import { explained } from "./notes.js";

const WIDTHS = new Map(Object.entries({ command: { least: 220, grows: 3 }, status: { least: 76 } }));

/**
 * @typedef {object} Build
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {number} cores
 * @property {number | null} cpu_ns
 * @property {{name: string, runs: number, cpu_ns: number | null, wall_ns: number, longest_ns: number}[]} programs
 * @property {{from_ns: number, to_ns: number, busy_cores: number, name: string}[]} idle
 * @property {number[]} busy_cores
 */

/**
 * @param {string} title
 * @param {string[]} titles The last column is text, and the others are numbers.
 * @param {HTMLElement[]} rows
 * @param {import("../dom.js").Leaf} [above]
 */
function card(title, titles, rows, above) {
  const head = h("tr", {}, titles.map((text, index) => h("th", { class: index < titles.length - 1 && "number" }, text)));
  const table = rows.length > 0 && h("table", {}, h("thead", {}, head), h("tbody", {}, rows));
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), above, table);
}

/** @param {string} text */
function figure(text) {
  return h("td", { class: "number" }, text);
}

/**
 * @param {Build} build
 * @param {number} most
 */
function programsCard({ programs, cpu_ns: whole }, most) {
  const column = { key: "", field: "", title: "", format: "share", shown: true, whole: whole ?? 0 };
  const rows = programs.slice(0, most).map(({ name, runs, cpu_ns: cpu, wall_ns: wall, longest_ns: longest }) => {
    const share = h("td", { class: "number share own", style: { "--share": `${(100 * (cpu ?? 0)) / (whole || 1)}%` } }, formatted(column, cpu));
    const open = h("button", { class: "link", onclick: () => go({ view: "build", search: name }) }, name);
    return h("tr", {}, share, [cpu === null ? "?" : duration(cpu), duration(wall), duration(longest), count(runs)].map(figure), h("td", {}, open));
  });
  return card("Programs", ["CPU %", "CPU", "Wall", "Longest", "Runs", "Program"], rows);
}

/**
 * @param {Build} build
 * @param {number} most
 */
function idleCard({ idle, busy_cores: load, cores }, most) {
  const steps = load.map((busy) => h("span", { style: { height: `${Math.min(100, (100 * busy) / cores)}%` } }));
  const chart = h("div", { class: "load", role: "img", "aria-label": `The share of ${cores} cores at work, over time` }, steps);
  const rows = idle.slice(0, most).map(({ from_ns: from, to_ns: to, busy_cores: busy, name }) => {
    const onclick = () => go({ view: "build", from, to, search: null });
    const doing = report ? name : h("button", { class: "link", onclick }, name);
    return h("tr", {}, [moment(from), duration(to - from), `${busy.toFixed(1)} of ${cores}`].map(figure), h("td", { title: name }, doing));
  });
  return card(idle.length ? "Idle cores" : "No long idle stretch", ["From", "For", "Busy", "While running"], rows, chart);
}

/**
 * @param {Build} build
 * @param {number} most The rows of each.
 */
export function buildCards(build, most) {
  return [programsCard(build, most), build.busy_cores.length > 0 && build.cores > 0 && idleCard(build, most)];
}

/**
 * A bar for each process's life, over the shaded idle stretches.
 * @param {import("./types.js").Table} table
 * @param {Build} build
 * @returns {import("./types.js").Column}
 */
function timelineColumn({ data }, { from_ns: from, to_ns: to, idle }) {
  const place = (/** @type {number} */ time) => `${100 * Math.min(1, Math.max(0, (time - from) / (to - from || 1)))}%`;
  const inOrder = [...idle].sort((a, b) => a.from_ns - b.from_ns);
  const stops = inOrder.map((it) => `transparent 0 ${place(it.from_ns)}, var(--warning-surface) 0 ${place(it.to_ns)}`);
  const background = `linear-gradient(to right, ${[...stops, "transparent 0 100%"].join(", ")})`;
  const draw = (/** @type {number} */ row) => {
    const [start, end] = [data.start_ns[row], data.start_ns[row] + data.wall_ns[row]];
    const style = { "--from": place(start), "--to": place(end), "--busy": `${Math.min(100, (100 * data.cpu_ns[row]) / (end - start || 1))}%` };
    const label = `${moment(start)} to ${moment(end)}`;
    return h("div", { role: "gridcell", class: "life", title: label, "aria-label": label, style: { background } }, h("span", { style }));
  };
  return { key: "timeline", field: "start_ns", title: "Timeline", format: "moment", shown: true, width: { least: 200, grows: 2 }, draw };
}

/** @type {import("./types.js").View} */
export const build = {
  async open({ ask }) {
    /** @type {import("./types.js").Table & {build: Build}} */
    const answer = await ask("build");
    const columns = answer.columns.map((column) => ({ ...column, width: WIDTHS.get(column.key) }));
    const table = { ...answer, columns: [...columns, timelineColumn(answer, answer.build)] };
    const onOpen = (/** @type {number} */ row) => go({ view: "functions", process: table.data.pid[row], search: null, sort: null });
    const listing = new Listing(table, { label: "Build", onOpen: report ? undefined : onOpen });
    const cards = h("div", { class: "summary build" }, h("div", { class: "cards" }, buildCards(answer.build, Infinity)));
    const hint = `A bar is darker the busier its process was, and idle stretches are shaded.${report ? "" : " Enter or a double click lists a process's functions."}`;
    return {
      element: explained(table, [cards, listing.element], { hint }),
      tools: [columnsButton(() => optionalColumns(table))],
      range: table.range,
      update: (state) => listing.update(state),
    };
  },
};
