// A table or a tree on the page: sorted, searched, and with the selected function under its cursor.

import { h } from "../dom.js";
import { go } from "../router.js";
import { cell, functionName } from "./cells.js";
import { comparison, mainColumn, matcher, shownColumns, sortingTitle, widthOf } from "./columns.js";
import { Grid } from "./grid.js";
import { Outline } from "./outline.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").State} State */
/** @typedef {import("./types.js").Column} Column */

const INDENT = 14;

/**
 * @typedef {object} Options
 * @property {string} label
 * @property {string} [sort] How the rows come.
 * @property {Column[]} [columns] In place of those that the user chooses. These do not sort, and have brief names.
 * @property {(row: number) => boolean} [only]
 * @property {boolean} [isAside] Its cursor has nothing to do with the selected function.
 * @property {(row: number) => void} [onOpen]
 * @property {(row: number) => string} [href] Makes the function's name a link.
 * @property {(row: number) => HTMLElement[]} [actions] Buttons at the row's end.
 * @property {Map<number, boolean>} [openPaths]
 */

export class Listing {
  /**
   * @param {Table} table
   * @param {Options} options
   */
  constructor(table, options) {
    this.table = table;
    this.options = options;
    this.outline = new Outline(table, options.openPaths);
    this.isTree = Boolean(table.data.depth);
    this.main = mainColumn(table)?.key;
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} The table's rows that are shown. */
    this.rows = [];
    /** @type {Set<number>} */
    this.hot = new Set();
    /** @type {State | undefined} */
    this.state = undefined;
    this.current = -1;
    this.grid = new Grid({
      label: options.label,
      isTree: this.isTree,
      row: (index) => this.draw(this.rows[index]),
      onChoose: (index) => this.select(this.rows[index]),
      onOpen: (index) => options.onOpen?.(this.rows[index]),
      onKey: (key, index) => this.press(key, this.rows[index]),
    });
    this.element = this.grid.element;
    // After the grid has chosen the row, a click on one of its folded names selects that function.
    this.element.addEventListener("click", ({ target }) => {
      const id = /** @type {HTMLElement} */ (target).dataset.function;
      if (id) go({ function: id }, { replace: true });
    });
  }

  /** @param {State} state */
  update(state) {
    const [before, { table, options }] = [this.state, this];
    this.state = state;
    const changed = (/** @type {string} */ key) => !before || before[key] !== state[key];
    if (changed("search")) {
      this.matches = matcher(table, state.search);
      this.kept = this.matches && this.outline.openTo(this.matches);
      this.element.scrollTop = 0;
    }
    if (changed("sort")) this.compare = comparison(table, options.columns ? undefined : state.sort);
    const isFollowing = changed("function") && !options.isAside && this.follow(state.function);
    if (isFollowing || ["search", "sort", "columns"].some(changed)) this.redraw();
    if (isFollowing) this.grid.reveal();
    else if (before && changed("sort")) this.element.scrollTop = 0;
  }

  /**
   * Puts the cursor on the function's heaviest row, unless it is on one of its rows. Tells whether it moved.
   * @param {string | undefined} id
   */
  follow(id) {
    const { ids, folded, data, total } = this.table;
    const wanted = Number(id);
    const holds = (/** @type {number} */ row) => ids[row] === wanted || folded[row]?.includes(wanted);
    if (!ids.length || holds(this.current)) return false;
    this.current = -1;
    for (let row = 0; id && row < ids.length; row++) {
      if (holds(row) && (this.current < 0 || data[total][row] > data[total][this.current])) this.current = row;
    }
    if (this.current >= 0) this.outline.openAbove(this.current);
    return true;
  }

  /** @param {number} row */
  select(row) {
    this.current = row;
    const id = this.table.ids[row];
    if (id !== undefined && !this.options.isAside) go({ function: id }, { replace: true });
  }

  /** @param {number} row */
  moveTo(row) {
    this.redraw();
    const index = this.rows.indexOf(row);
    if (index >= 0) this.grid.choose(index);
  }

  redraw() {
    const { table, options, outline, grid, kept } = this;
    this.rows = outline.visible((row) => (!kept || kept[row]) && (options.only?.(row) ?? true), this.compare);
    this.columns = options.columns ?? shownColumns(table);
    const deepest = this.rows.reduce((most, row) => Math.max(most, outline.depth[row]), 0);
    const widths = this.columns.map((column) => {
      const width = widthOf(table, column);
      return column.key === this.main ? { ...width, least: (options.columns ? 80 : width.least) + deepest * INDENT } : width;
    });
    const titles = this.columns.map((column) => {
      if (!options.columns) return sortingTitle(column, this.state?.sort ?? options.sort);
      return h("div", { role: "columnheader", class: column.is_figure && "number" }, column.title);
    });
    if (options.actions) {
      titles.push(h("div", { role: "columnheader" }, "Filter"));
      widths.push({ least: 150 });
    }
    const focused = grid.head.querySelector(":focus")?.getAttribute("data-column");
    grid.setColumns(titles, widths);
    [...grid.head.querySelectorAll("button")].find((button) => button.dataset.column === focused)?.focus();
    grid.setRows(this.rows.length, this.rows.indexOf(this.current));
  }

  /** @param {number} row */
  draw(row) {
    const { table, outline, options } = this;
    const cells = this.columns.map((column) => (column.key === this.main ? this.mainCell(column, row) : cell(table, column, row)));
    if (options.actions) cells.push(h("div", { role: "gridcell", class: "row-actions" }, options.actions(row)));
    const element = h("div", { class: "row", role: "row" }, cells);
    if (this.isTree) {
      element.setAttribute("aria-level", String(outline.depth[row] + 1));
      if (outline.hasChildren(row)) element.setAttribute("aria-expanded", String(Boolean(outline.open[row])));
      element.classList.toggle("match", this.matches?.(row) ?? false);
    }
    return element;
  }

  /**
   * @param {Column} column
   * @param {number} row
   */
  mainCell(column, row) {
    const { table, outline } = this;
    const onclick = () => this.toggle(row);
    return h(
      "div",
      { role: "gridcell", class: "main", style: { "--indent": `${outline.depth[row] * INDENT}px` } },
      this.isTree &&
        (outline.hasChildren(row)
          ? h("button", { class: "twisty", tabindex: -1, "aria-hidden": "true", onclick })
          : h("span", { class: "twisty" })),
      this.hot.has(row) && h("span", { class: "flame-icon", role: "img", "aria-label": "On the hot path" }),
      table.ids.length
        ? functionName(table, row, { href: this.options.href?.(row), isBrief: Boolean(this.options.columns) })
        : h("span", { class: "name", title: table.data[column.field][row] }, table.data[column.field][row]),
    );
  }

  /** @param {number} row */
  toggle(row) {
    this.outline.setOpen(row, !this.outline.open[row]);
    this.moveTo(row);
    this.element.focus();
  }

  /**
   * @param {string} key
   * @param {number} row
   */
  press(key, row) {
    const { outline } = this;
    if (!this.isTree) return false;
    const isOpen = outline.hasChildren(row) && outline.open[row];
    const names = [...new Set([this.table.ids[row], ...(this.table.folded[row] ?? [])])];
    const nextName = (isOpen || !outline.hasChildren(row)) && names[names.indexOf(Number(this.state?.function)) + 1];
    if (key === "ArrowRight" && names.length > 1 && typeof nextName === "number") go({ function: nextName }, { replace: true });
    else if (key === "ArrowRight" && isOpen) this.grid.choose(Math.min(this.grid.cursor + 1, this.rows.length - 1));
    else if (key === "ArrowLeft" && !isOpen) this.moveTo(outline.parent[row]);
    else if (["ArrowRight", "ArrowLeft", " "].includes(key)) this.toggle(row);
    else if (key === "*") {
      outline.open.fill(1, row, outline.end[row]);
      this.redraw();
    } else return false;
    return true;
  }
}
