// The call tree, and the controls that it shares with the flame graph.

import { h } from "../dom.js";
import { go, state } from "../router.js";
import { functionOf } from "./cells.js";
import { report } from "./client.js";
import { columnsButton, optionalColumns } from "./columns.js";
import { Listing } from "./listing.js";
import { NOISE_KEYS, noiseButton, noiseNotice } from "./noise.js";
import { explained } from "./notes.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").State} State */

/** What `analysis` says a row is to a hot path that has reached its parent. */
const [LEADING, HOT] = [1, 2];

/**
 * Invert, Set root and Reset root.
 * @param {Table} table
 * @param {State} shape
 */
export function shapeTools(table, { invert, root }) {
  const flip = () => go({ invert: invert ? null : 1, zoom: null });
  const title = "Start from the functions that did the work, with their callers beneath";
  const inverter = h("button", { "data-key": "i", "aria-pressed": String(Boolean(invert)), title, onclick: flip }, "Invert");
  const setter = h("button", { "data-key": "r", onclick: () => go({ root: state().function, zoom: null }) }, "Set root");
  const rootName = table.rows ? `Back from ${functionOf(table, 0).name} to the whole program` : null;
  const resetter = h("button", { "data-key": "u", title: rootName, onclick: () => go({ root: null, zoom: null }) }, "Reset root");
  return {
    tools: [inverter, setter, ...(root ? [resetter] : [])],
    update(/** @type {State} */ { function: id }) {
      setter.disabled = Boolean(report) || !id || id === root || table.functions[Number(id)]?.kind === "program";
      setter.title = report ? "This needs vesper view" : "Start from the selected function, with all its calls joined";
    },
  };
}

/**
 * Opens the tree along the hot path, from the selected row or else from the root.
 * @param {Listing} listing
 */
function expandHotPath(listing) {
  const { outline, table } = listing;
  const { heat } = table.data;
  let row = Math.max(0, listing.current);
  listing.hot = new Set([row]);
  for (; outline.hasChildren(row); row++) {
    outline.setOpen(row, true);
    if (heat[row + 1] !== HOT) break;
    listing.hot.add(row + 1);
  }
  for (const child of outline.children(row)) if (heat[child] === LEADING) listing.hot.add(child);
  listing.moveTo(row);
  // In a folded row, the path ends at the last name.
  if (table.folded[row]) go({ function: table.folded[row].at(-1) }, { replace: true });
  listing.element.focus();
}

/**
 * @param {string} view
 * @param {string} label
 * @returns {import("./types.js").View}
 */
function treeView(view, label) {
  const isOfPrograms = view === "call-tree";
  const needs = [...(isOfPrograms ? ["invert", "root"] : []), ...NOISE_KEYS];
  return {
    needs,
    async open({ ask, overview, openPaths }, shape) {
      /** @type {Table} */
      const table = await ask(view, Object.fromEntries(needs.map((key) => [key, shape[key]])));
      const listing = new Listing(table, {
        label,
        sort: `-${table.total}_share`,
        openPaths: shape.invert || !isOfPrograms ? undefined : openPaths,
        onOpen: () => go({ view: "source", sort: null }),
      });
      const title = "Expand the hot path from the selected row, or from the root";
      const flame = h(
        "button",
        { "data-key": "h", title, disabled: !table.rows, onclick: () => expandHotPath(listing) },
        h("span", { class: "flame-icon" }),
        "Hot path",
      );
      const shaping = isOfPrograms ? shapeTools(table, shape) : undefined;
      const hint = "→ and ← open and close a row, * opens all beneath it, and Enter shows its source.";
      return {
        element: explained(table, [noiseNotice(table, overview, shape), listing.element], { hint }),
        tools: [flame, ...(shaping?.tools ?? []), noiseButton(overview), columnsButton(() => optionalColumns(table))],
        range: table.range,
        update(state) {
          listing.update(state);
          shaping?.update(state);
        },
      };
    },
  };
}

export const callTree = treeView("call-tree", "Call tree");
export const allocations = treeView("allocations", "Allocations");
export const resources = treeView("resources", "Resources");
