// A row for each change, the largest sure one first.

import { h } from "../dom.js";
import { Grid } from "../profile/grid.js";
import { go } from "../router.js";

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string | null} kind
 * @property {string | null} note
 * @property {string} place
 * @property {string} verdict
 * @property {string[]} cells
 * @property {(number | null)[]} keys What each cell sorts by.
 */

/** In pixels. */
const [CHARACTER, PADDING] = [8, 32];

/**
 * @param {import("./index.js").Diff<Row>} diff
 * @returns {import("../profile/types.js").Shown}
 */
export function diffTable({ titles, rows: all }) {
  const longest = titles.map((_, column) => all.reduce((most, { cells }) => Math.max(most, cells[column].length), 0));
  const used = [...titles.keys()].filter((column) => longest[column] > 0);
  let rows = all;
  const draw = (/** @type {Row} */ { name, kind, note, place, verdict, cells }) =>
    h(
      "div",
      { class: `row ${verdict}`, role: "row" },
      h(
        "div",
        { role: "gridcell", class: "main", style: { "--indent": "0px" } },
        kind && h("span", { class: `swatch ${kind}` }),
        h("span", { class: "name", title: name }, name),
        note && h("span", { class: "tag", title: note }, note),
      ),
      h("div", { role: "gridcell", class: "trend" }, verdict),
      used.map((column) => h("div", { role: "gridcell", class: column < 2 ? "number trend" : "number" }, cells[column])),
      h("div", { role: "gridcell", class: "path", title: place }, place),
    );
  const grid = new Grid({ label: "Changes", row: (index) => draw(rows[index]) });
  const plain = (/** @type {string} */ title) => h("div", { role: "columnheader" }, title);
  const widths = used.map((column) => ({ least: Math.max(longest[column], titles[column].length) * CHARACTER + PADDING }));

  return {
    element: grid.element,
    update({ search = "", sort = "" }) {
      const [sorted, sign] = [titles.indexOf(sort.replace(/^-/, "")), sort.startsWith("-") ? -1 : 1];
      rows = all.filter(({ name, place }) => `${name} ${place}`.toLowerCase().includes(search.trim().toLowerCase()));
      if (sorted >= 0) rows.sort((a, b) => sign * ((a.keys[sorted] ?? 0) - (b.keys[sorted] ?? 0)));
      const sorting = used.map((column) => {
        const title = titles[column];
        const onclick = () => go({ sort: column !== sorted ? `-${title}` : sign < 0 ? title : null });
        const order = column === sorted && (sign < 0 ? "descending" : "ascending");
        return h("div", { role: "columnheader", class: "number", "aria-sort": order }, h("button", { onclick }, title));
      });
      const focused = [...grid.head.querySelectorAll("button")].findIndex((button) => button === document.activeElement);
      grid.setColumns([plain("name"), plain("verdict"), ...sorting, plain("where")], [{ least: 220, grows: 4 }, { least: 96 }, ...widths, { least: 110, grows: 1 }]);
      grid.head.querySelectorAll("button")[focused]?.focus();
      grid.setRows(rows.length, -1);
    },
  };
}
