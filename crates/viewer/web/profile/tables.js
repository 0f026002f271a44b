// The views that are one table.

import { h } from "../dom.js";
import { go } from "../router.js";
import { report } from "./client.js";
import { columnsButton, optionalColumns } from "./columns.js";
import { Listing } from "./listing.js";
import { explained } from "./notes.js";
import { openLine } from "./spot.js";

/** @typedef {import("./types.js").Table} Table */

/**
 * @param {(table: Table) => Partial<import("./listing.js").Options> & {hint?: string}} particulars
 * @returns {import("./types.js").View}
 */
function tableView(particulars) {
  return {
    async open({ view, overview, ask }) {
      /** @type {Table} */
      const table = await ask(view);
      const label = overview.views.find(({ name }) => name === view)?.title ?? view;
      const { hint, ...options } = particulars(table);
      const listing = new Listing(table, { label, ...options });
      return {
        element: explained(table, [listing.element], { hint }),
        tools: [columnsButton(() => optionalColumns(table))],
        range: table.range,
        update: (state) => listing.update(state),
      };
    },
  };
}

/** @param {Table} table */
function byOwnWork(table) {
  return `-${table.own}_share`;
}

/** For a view that has no code of its own. */
export const anyTable = tableView(() => ({}));

export const functions = tableView((table) => ({
  sort: byOwnWork(table),
  hint: "Enter or a double click opens a function's source.",
  onOpen: (row) => go({ view: "source", function: table.ids[row], sort: null }),
}));

export const lines = tableView((table) => ({
  sort: byOwnWork(table),
  hint: "Enter or a double click opens a line in its source.",
  onOpen: (row) => openLine(table, row, table.ids[row]),
}));

export const modules = tableView((table) => ({
  sort: byOwnWork(table),
  hint: "Enter or a double click lists a module's functions.",
  onOpen: (row) => go({ view: "functions", search: table.data.module[row], sort: null }),
}));

export const processes = tableView(({ data }) => {
  if (report) return {};
  const only = (/** @type {number} */ row) => go({ process: data.pid[row], thread: data.tid[row] });
  return {
    onOpen: only,
    actions: (row) => [h("button", { tabindex: -1, onclick: () => only(row) }, "Only this")],
  };
});

export const marks = tableView(({ data }) => {
  if (report) return { sort: "time_ns" };
  const bound = (/** @type {string} */ end, /** @type {number} */ row) =>
    h("button", { onclick: () => go({ [end]: data.time_ns[row] }) }, end === "from" ? "From here" : "To here");
  return { sort: "time_ns", actions: (row) => [bound("from", row), bound("to", row)] };
});
