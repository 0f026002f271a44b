// A flame graph of one side's widths, coloured by what changed.

import { h } from "../dom.js";
import { Flame } from "../profile/flame.js";

/**
 * @typedef {object} Box
 * @property {number} depth
 * @property {number} id
 * @property {string} name
 * @property {string} kind
 * @property {string} place
 * @property {(number | null)[]} widths In the baseline, and in the new profile.
 * @property {[string, string]} verdicts On its own work, and on its total.
 * @property {string} text
 */

/** @type {Record<string, [string, string]>} For a change in a box's own work, and for one beneath it. */
const COLOURS = { up: ["#f2766b", "#f7c6c1"], down: ["#5fa8e8", "#bfdbf5"] };
const UNCHANGED = "#cfcfd6";

class DiffFlame extends Flame {
  /**
   * @param {Box[]} boxes
   * @param {number} side
   */
  constructor(boxes, side) {
    const functions = Object.fromEntries(boxes.map(({ id, name, kind, place }) => [id, { name, kind, module: place }]));
    const data = { depth: boxes.map((box) => box.depth), width: boxes.map((box) => box.widths[side]) };
    const table = { rows: boxes.length, ids: boxes.map((box) => box.id), functions, data, total: "width", columns: [], folded: {} };
    super(/** @type {any} */ (table));
    this.boxes = boxes;
  }

  /** @param {number} row */
  colour(row) {
    const [own, total] = this.boxes[row].verdicts;
    return COLOURS[own]?.[0] ?? COLOURS[total]?.[1] ?? UNCHANGED;
  }

  /** @param {number} row */
  costs(row) {
    return this.boxes[row].text;
  }
}

/**
 * @param {import("./index.js").Diff<Box>} diff
 * @param {boolean} isOfBaseline
 * @returns {import("../profile/types.js").Shown}
 */
export function diffFlame({ rows }, isOfBaseline) {
  if (!rows.length) throw new Error("This field does not add up along call paths, or is zero. Choose another.");
  const flame = new DiffFlame(rows, isOfBaseline ? 0 : 1);
  const meanings = [
    [COLOURS.up[0], "Grew itself"],
    [COLOURS.up[1], "Grew beneath"],
    [COLOURS.down[0], "Shrank itself"],
    [COLOURS.down[1], "Shrank beneath"],
    [UNCHANGED, "Same, or unresolved"],
  ];
  const legend = meanings.map(([background, title]) => h("span", {}, h("span", { class: "swatch", style: { background } }), title));
  const hint = h("span", {}, "A double click zooms in, and Escape out.");
  return {
    element: h("div", { class: "pane" }, h("p", { class: "caption legend" }, legend, hint), flame.element),
    update: (state) => flame.update(state),
  };
}
