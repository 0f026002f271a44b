import { h, sentence } from "../dom.js";
import { report } from "./client.js";
import { count, counted } from "./format.js";
import { FINDABLE_ROWS } from "./grid.js";

/**
 * A view's own element, with what must be said about its figures.
 * @param {import("./types.js").Table} table
 * @param {import("../dom.js").Leaf[]} content
 * @param {{rows?: number, hint?: string}} [more] `rows` is how many it lists.
 */
export function explained(table, content, { rows = table.rows, hint } = {}) {
  const remedy = report ? "; `vesper view` can narrow the filter" : "; a narrower filter brings them in";
  const warnings = [...table.warnings, ...(table.omitted ? [`The lightest ${counted(table.omitted, "row")} are left out${remedy}.`] : [])];
  const isUnexplained = Object.keys(table.estimated).length > 0 && !table.notes.some((note) => note.startsWith("~"));
  const notes = [
    hint,
    isUnexplained && "~ marks an estimate.",
    ...table.notes,
    rows > FINDABLE_ROWS && `The browser's find reaches the first ${count(FINDABLE_ROWS)} rows and those in sight.`,
  ].filter(Boolean);
  return h(
    "div",
    { class: "pane" },
    warnings.length > 0 && h("div", { class: "warnings" }, warnings.map((text) => h("p", {}, sentence(text)))),
    content,
    notes.length > 0 && h("p", { class: "footnote" }, sentence(notes.join(" "))),
  );
}
