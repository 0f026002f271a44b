// The first screen: where the time went, and how far to trust that.

import { h, sentence } from "../dom.js";
import { link } from "../router.js";
import { buildCards } from "./build.js";
import { cell, functionName, functionOf, placeOf, shareAndAmount } from "./cells.js";
import { briefName, fileName, formatted } from "./format.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {{title: string, by: string, view: string | null, table: Table}} List */
/** @typedef {{text: string, command: string | null}} Finding */
/** @typedef {{program: string | null, facts: string[], paragraphs: [string, string][], findings: Finding[], build: import("./build.js").Build | null, lists: List[], range: [number, number] | null}} Summary */

const WARNINGS = ["Damaged", "Warning", "Fallback", "Stuck"];

/** A longer hot path shows its first row and its last ones, until it is asked for the rest. */
const PATH_ROWS = 10;
const BUILD_ROWS = 8;

/**
 * @param {Table} table
 * @param {number} row
 */
function remark({ data, columns, own }, row) {
  const share = columns.find(({ key }) => key === `${own}_share`);
  if (share && data.in_library?.[row]) return `${formatted(share, data.in_library[row])} in ${briefName(data.library[row])}`;
  return data.caller?.[row] && `under ${briefName(data.caller[row])}`;
}

/** @param {List} list */
function card({ title, by, view, table }) {
  const isPath = Boolean(table.data.on_path);
  // A list that goes by another metric than the leading one names that in its title.
  const isOfOwnMetric = by.startsWith("exclusive_") && by !== table.own;
  const total = isOfOwnMetric ? by.replace("exclusive_", "inclusive_") : table.total;
  const other = shareAndAmount(table, by === table.total ? table.own : total)[0];
  const columns = [...shareAndAmount(table, by), ...(other && other.field !== by ? [other] : [])].map((column, index) =>
    isOfOwnMetric ? { ...column, title: ["Own %", "Own", "Total %"][index] } : column,
  );
  const length = isPath ? table.data.on_path.lastIndexOf(1) + 1 : 0;
  const skipped = length > PATH_ROWS + 1 ? length - PATH_ROWS : 0;
  const rows = table.ids.map((id, row) => {
    const named = functionOf(table, row);
    const href = link({ view: view ?? (named.file ? "source" : named.kind === "program" ? "call-tree" : "caller-callee"), function: id, search: null });
    const depth = isPath ? Math.min(table.data.depth[row], Math.max(1, table.data.depth[row] - skipped)) : 0;
    // A callee is not hot beside a function that does most of the work itself.
    const isHot = isPath && (row === length - 1 || (row >= length && table.data[table.total][row] >= table.data[table.own][length - 1]));
    const icon = isHot && h("span", { class: "flame-icon" });
    const note = named.kind === "mine" && !table.data.library ? null : remark(table, row);
    const place = (named.kind === "mine" && placeOf(named)) || named.module || "";
    const name = h("div", { class: "main", style: { "--indent": `${depth * 5}px` } }, icon, functionName(table, row, { href, isBrief: true }), note && h("span", { class: "folded", title: note }, note));
    return h(
      "tr",
      { hidden: row > 0 && row <= skipped },
      columns.map((column) => cell(table, column, row, "td")),
      h("td", {}, name),
      h("td", { class: "path", title: place }, fileName(place)),
    );
  });
  if (skipped) {
    const onclick = () => {
      rows.forEach((row) => (row.hidden = false));
      more.remove();
    };
    const more = h("tr", {}, h("td", { colspan: columns.length }), h("td", {}, h("button", { class: "link", onclick }, `Show ${skipped} more callers`)));
    rows.splice(1, 0, more);
  }
  const head = h("tr", {}, columns.map((column) => h("th", { class: column.format === "share" ? "number" : "number amount" }, column.title)), h("th", {}, "Function"), h("th", { class: "path" }, "Where"));
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

/** @param {[string, string][]} paragraphs */
function qualityCard(paragraphs) {
  const entries = paragraphs.map(([label, text]) => {
    const kind = WARNINGS.includes(label) && "warned";
    return [h("dt", { class: kind }, label), h("dd", { class: kind }, sentence(text))];
  });
  return h("section", { class: "card", "aria-label": "About the data" }, h("h2", {}, "About the data"), h("dl", {}, entries));
}

/** @param {Finding[]} findings */
function findingsCard(findings) {
  const items = findings.map(({ text, command }) => h("li", {}, sentence(text), command && h("code", { class: "command", title: "A click selects it" }, command)));
  return h("section", { class: "card findings", "aria-label": "Findings" }, h("h2", {}, "Findings"), h("ul", {}, items));
}

/** @type {import("./types.js").View} */
export const summary = {
  async open({ ask }) {
    /** @type {Summary} */
    const { program, facts, paragraphs, findings, build, lists, range } = await ask("summary");
    const [path, others] = [true, false].map((isPath) => lists.filter(({ table }) => Boolean(table.data.on_path) === isPath).map(card));
    const title = h("div", { class: "facts" }, h("h2", {}, program), facts.map((fact) => h("span", {}, fact)));
    const cards = h("div", { class: "cards" }, build && buildCards(build, BUILD_ROWS), h("div", {}, findings.length > 0 && findingsCard(findings), path, qualityCard(paragraphs)), others.length > 0 && h("div", {}, others));
    return { element: h("div", { class: "summary" }, title, cards), range };
  },
};
