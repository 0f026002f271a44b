// A table's values as cells.

import { h } from "../dom.js";
import { briefName, fileName, formatted } from "./format.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").Column} Column */
/** @typedef {import("./types.js").Named} Named */

/**
 * @param {Table} table
 * @param {number} row
 */
export function functionOf(table, row) {
  return table.functions[table.ids[row]];
}

/** @param {Named} named */
export function placeOf({ file, line }) {
  return file && (line ? `${file}:${line}` : file);
}

/**
 * The value by which a column sorts and is searched.
 * @param {Table} table
 * @param {Column} column
 * @returns {(row: number) => any}
 */
export function valuesOf(table, { field }) {
  const values = table.data[field];
  if (values) return (row) => values[row];
  if (field === "place") return (row) => placeOf(functionOf(table, row));
  return (row) => functionOf(table, row)[field === "function" ? "name" : "module"];
}

/** @type {WeakMap<number[], Set<number>>} */
const estimates = new WeakMap();

/**
 * A figure as text, with `~` before an estimate.
 * @param {Table} table
 * @param {Column} column
 * @param {number} row
 */
function figureText(table, column, row) {
  const [rows, value] = [table.estimated[column.field], table.data[column.field][row]];
  if (rows && !estimates.has(rows)) estimates.set(rows, new Set(rows));
  return (value && rows && estimates.get(rows)?.has(row) ? "~" : "") + formatted(column, value);
}

/**
 * A field's share and its amount.
 * @param {Table} table
 * @param {string} field
 */
export function shareAndAmount(table, field) {
  const columns = table.columns.filter((column) => column.field === field);
  return [true, false].flatMap((isShare) => columns.find(({ format }) => (format === "share") === isShare) ?? []);
}

/**
 * Such as "total 40.0% (400 ms), own 1.0% (10 ms)".
 * @param {Table} table
 * @param {number} row
 */
export function costsText(table, row) {
  const costs = Object.entries({ total: table.total, own: table.own }).map(([side, field]) => {
    const [share, amount] = shareAndAmount(table, field).map((column) => figureText(table, column, row));
    return share && `${side} ${share} (${amount})`;
  });
  return costs.filter(Boolean).join(", ");
}

/** @param {Column} column */
export function isNumeric({ format }) {
  return !["text", "path", "code"].includes(format);
}

/**
 * @param {Table} table
 * @param {Column} column
 * @param {number} row
 * @param {"div" | "td"} [tag]
 */
export function cell(table, column, row, tag = "div") {
  if (column.draw) return column.draw(row);
  const value = valuesOf(table, column)(row);
  const role = tag === "div" && "gridcell";
  if (!isNumeric(column)) {
    const text = column.format === "path" ? fileName(value ?? "") : value;
    return h(tag, { role, class: column.format, "data-field": column.field, title: value }, text);
  }
  if (column.is_figure && !value) return h(tag, { role, class: "number nothing" }, value === 0 && "·");
  const text = figureText(table, column, row);
  const element = h(tag, { role, class: "number", title: text.startsWith("~") && "An estimate" }, text);
  if (column.format === "share") {
    element.classList.add("share", column.field === table.total ? "total" : "own");
    element.style.setProperty("--share", `${Math.min(100, (100 * value) / (column.whole || 1))}%`);
  }
  return element;
}

/**
 * A row's function, with those that were folded into it.
 * @param {Table} table
 * @param {number} row
 * @param {{href?: string, isBrief?: boolean}} [how]
 */
export function functionName(table, row, { href, isBrief } = {}) {
  const { name, kind, inlined_at: places } = functionOf(table, row);
  const note = table.data.inlined?.[row] ? "inlined" : places > 0 && `+${places} inlined`;
  return [
    h("span", { class: `swatch ${kind}` }),
    h(href ? "a" : "span", { class: `name ${kind}`, href, title: name }, isBrief ? briefName(name) : name),
    note && h("span", { class: "tag" }, note),
    table.folded[row] && foldedNames(table, table.folded[row]),
  ];
}

/**
 * Each run of recursion is one name. Of many, the last matters most, since the children are that function's.
 * @param {Table} table
 * @param {number[]} ids
 */
function foldedNames(table, ids) {
  /** @type {{id: number, times: number}[]} */
  const runs = [];
  for (const id of ids) {
    const last = runs.at(-1);
    if (last?.id === id) last.times++;
    else runs.push({ id, times: 1 });
  }
  const text = (/** @type {typeof runs[0]} */ { id, times }) => table.functions[id].name + (times > 1 ? ` ×${times}` : "");
  const shown = runs.length > 2 ? runs.slice(-1) : runs;
  return h(
    "span",
    { class: "folded", title: runs.slice(0, 100).map(text).join("\n") },
    runs.length > 2 && ` › ${runs.length - 1} more`,
    shown.map((run) => [" › ", h("span", { "data-function": run.id }, text(run))]),
  );
}
