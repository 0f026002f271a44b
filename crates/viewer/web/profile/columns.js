// Which columns show, in what order, and how rows sort and match a search.

import { h, openDialog } from "../dom.js";
import { go, state } from "../router.js";
import { isNumeric, valuesOf } from "./cells.js";
import { formatted } from "./format.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").Column} Column */

/**
 * Figures come first, so that they stay in sight beside a long name or a deep tree.
 * @param {Table} table
 * @returns {Column[]}
 */
function allColumns(table) {
  const named = (/** @type {string} */ key, /** @type {string} */ title, format = "text") =>
    table.ids.length ? [{ key, field: key, title, format, shown: key !== "module" || !table.data.instruction }] : [];
  const plain = table.columns.filter((column) => !column.is_figure);
  return [
    ...table.columns.filter((column) => column.is_figure),
    ...plain.filter((column) => column.format === "code"),
    ...named("function", "Function"),
    ...plain.filter((column) => column.format !== "code"),
    ...named("module", "Module"),
    ...(table.data.line ? [] : named("place", "Defined at", "path")),
  ];
}

/**
 * The column that names a row. It cannot be hidden.
 * @param {Table} table
 */
export function mainColumn(table) {
  return allColumns(table).find((column) => column.format === "text");
}

/** The keys of the columns that the user has turned on, and after `-` of those turned off. */
function chosen() {
  return new Set(state().columns?.split(","));
}

/** @param {Column} column */
function isShown({ key, shown }) {
  return shown ? !chosen().has(`-${key}`) : chosen().has(key);
}

/** @param {Table} table */
export function shownColumns(table) {
  const main = mainColumn(table)?.key;
  return allColumns(table).filter((column) => column.key === main || isShown(column));
}

/**
 * @param {Table} table
 * @param {Column} column
 */
export function widthOf(table, column) {
  if (column.width) return column.width;
  if (isNumeric(column)) {
    const isWhole = ["count", "label"].includes(column.format);
    const largest = isWhole && table.data[column.field].reduce((most, value) => Math.max(most, value), 0);
    const forValues = isWhole ? 28 + formatted(column, largest).length * 8.3 : 88;
    return { least: Math.max(forValues, 30 + column.title.length * 6.6) };
  }
  if (column.key === "address") return { least: 100 };
  if (column.key === "instruction") return { least: 280, grows: 12 };
  if (column.key !== mainColumn(table)?.key) return { least: 110, grows: column.key === "command" ? 4 : 1 };
  return table.data.instruction ? { least: 110, grows: 3 } : { least: 220, grows: table.ids.length ? 6 : 2 };
}

/**
 * A column's title, which sorts by it.
 * @param {Column} column
 * @param {string | undefined} sort A column's key, after `-` if the largest comes first.
 */
export function sortingTitle(column, sort) {
  const [up, down] = [column.key, `-${column.key}`];
  const order = sort === up ? "ascending" : sort === down && "descending";
  const next = order ? (sort === up ? down : up) : column.is_figure ? down : up;
  const button = h("button", { "data-column": column.key, onclick: () => go({ sort: next }, { replace: true }) }, column.title);
  return h("div", { role: "columnheader", class: isNumeric(column) && "number", "aria-sort": order }, button);
}

/**
 * @param {Table} table
 * @param {string | undefined} sort
 * @returns {((a: number, b: number) => number) | undefined}
 */
export function comparison(table, sort) {
  const column = allColumns(table).find(({ key }) => sort === key || sort === `-${key}`);
  if (!column) return undefined;
  const [valueOf, sign] = [valuesOf(table, column), sort === column.key ? 1 : -1];
  const values = Array.from({ length: table.rows }, (_, row) => {
    const value = valueOf(row);
    if (isNumeric(column) || column.key === "address") return Number(value ?? -1);
    return (value ?? "").toLowerCase();
  });
  return (a, b) => (values[a] < values[b] ? -sign : values[a] > values[b] ? sign : 0);
}

/**
 * Whether a row's names or paths hold the text, in any case.
 * @param {Table} table
 * @param {string | undefined} search
 * @returns {((row: number) => boolean) | undefined}
 */
export function matcher(table, search) {
  const wanted = search?.trim().toLowerCase();
  if (!wanted) return undefined;
  const holds = (/** @type {unknown} */ text) => String(text ?? "").toLowerCase().includes(wanted);
  const functions = Object.entries(table.functions).filter(([, of]) => [of.name, of.module, of.file].some(holds));
  const ids = new Set(functions.map(([id]) => Number(id)));
  const texts = table.columns.filter((column) => !isNumeric(column) || column.format === "label");
  return (row) =>
    ids.has(table.ids[row]) ||
    table.folded[row]?.some((id) => ids.has(id)) ||
    texts.some(({ field }) => holds(table.data[field][row]));
}

/** @param {() => Column[]} offered */
export function columnsButton(offered) {
  const choice = (/** @type {Column} */ column) => {
    const onchange = () => {
      const [keys, on, off] = [chosen(), column.key, `-${column.key}`];
      keys.delete(box.checked ? off : on);
      if (box.checked !== column.shown) keys.add(box.checked ? on : off);
      go({ columns: [...keys].join(",") }, { replace: true });
    };
    const box = h("input", { type: "checkbox", checked: isShown(column), onchange });
    return h("label", {}, box, column.title);
  };
  const onclick = () => openDialog("Columns", h("div", { class: "choices" }, offered().map(choice)));
  return h("button", { "data-key": "c", onclick }, "Columns…");
}

/** @param {Table} table */
export function optionalColumns(table) {
  const main = mainColumn(table)?.key;
  return allColumns(table).filter(({ key }) => key !== main);
}
