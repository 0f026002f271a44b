// A list of any length, as ordinary text.
//
// Rows come in blocks. Those in sight are filled at once. The first few thousand rows are filled while the page is
// idle, and stay, so that the browser's find and a screen reader reach them; the style sheet spares them layout.

import { fill, h } from "../dom.js";

const ROW_HEIGHT = 24;
const BLOCK_ROWS = 32;
export const FINDABLE_ROWS = 5120;

let grids = 0;

/**
 * @typedef {object} Behaviour
 * @property {string} label
 * @property {boolean} [isTree]
 * @property {(index: number) => HTMLElement} row
 * @property {(index: number) => void} [onChoose] The user has moved to the row.
 * @property {(index: number) => void} [onOpen]
 * @property {(key: string, index: number) => boolean} [onKey] Tells whether it took the key.
 */

export class Grid {
  /** @param {Behaviour} behaviour */
  constructor(behaviour) {
    this.behaviour = behaviour;
    this.id = `grid${grids++}`;
    this.count = 0;
    this.cursor = -1;
    /** @type {Map<number, HTMLElement>} */
    this.blocks = new Map();
    this.idleTimer = 0;
    this.head = h("div", { class: "row head", role: "row", "aria-rowindex": 1 });
    this.body = h("div", { class: "rows", role: "rowgroup" });
    const role = behaviour.isTree ? "treegrid" : "grid";
    this.element = h("div", { class: "grid", role, tabindex: 0, "aria-label": behaviour.label }, this.head, this.body);
    this.element.addEventListener("scroll", () => this.fillInSight());
    this.element.addEventListener("keydown", (event) => this.press(event));
    this.body.addEventListener("click", (event) => this.atRow(event, (index) => this.choose(index)));
    this.body.addEventListener("dblclick", (event) => this.atRow(event, (index) => behaviour.onOpen?.(index)));
    new ResizeObserver(() => this.fillInSight()).observe(this.element);
  }

  /**
   * @param {HTMLElement[]} titles
   * @param {{least: number, grows?: number}[]} widths In pixels.
   */
  setColumns(titles, widths) {
    fill(this.head, titles);
    const tracks = widths.map(({ least, grows }) => (grows ? `minmax(${least}px, ${grows}fr)` : `${least}px`));
    this.element.style.setProperty("--columns", tracks.join(" "));
    this.element.style.setProperty("--least", `${widths.reduce((sum, { least }) => sum + least, 0)}px`);
  }

  /**
   * Draws the rows anew.
   * @param {number} count
   * @param {number} cursor
   */
  setRows(count, cursor) {
    this.count = count;
    this.blocks.clear();
    fill(this.body, count === 0 && h("p", { class: "empty" }, "No rows."));
    this.body.style.height = count ? `${count * ROW_HEIGHT}px` : "";
    this.element.setAttribute("aria-rowcount", String(count + 1));
    this.fillInSight();
    this.point(cursor);
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => this.fillFindable(0), 300);
  }

  /** @param {number} index */
  point(index) {
    this.rowAt(this.cursor)?.removeAttribute("aria-selected");
    this.cursor = index;
    this.rowAt(index)?.setAttribute("aria-selected", "true");
    if (index < 0) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `${this.id}-${index}`);
  }

  /**
   * Scrolls to the cursor, if it is out of sight.
   * @param {boolean} [toMiddle]
   */
  reveal(toMiddle = true) {
    const { scrollTop, clientHeight } = this.element;
    const [top, room] = [this.cursor * ROW_HEIGHT, clientHeight - this.head.offsetHeight - ROW_HEIGHT];
    if (this.cursor < 0 || (top >= scrollTop && top <= scrollTop + room)) return;
    this.element.scrollTop = toMiddle ? top - room / 2 : top < scrollTop ? top : top - room;
    this.fillInSight();
  }

  /** @param {number} index */
  choose(index) {
    this.point(index);
    this.reveal(false);
    this.behaviour.onChoose?.(index);
  }

  /** @param {number} index */
  rowAt(index) {
    return this.blocks.get(Math.floor(index / BLOCK_ROWS))?.children[index % BLOCK_ROWS];
  }

  /**
   * @param {Event} event
   * @param {(index: number) => void} act
   */
  atRow(event, act) {
    const row = /** @type {Element} */ (event.target).closest("[role=row], a, button");
    if (row?.matches("[role=row]")) act(Number(row.getAttribute("aria-rowindex")) - 2);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.target !== this.element || event.altKey || event.ctrlKey || event.metaKey || !this.count) return;
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (event.key in steps) this.choose(Math.max(0, Math.min(this.count - 1, this.cursor + steps[event.key])));
    else if (this.cursor < 0) return;
    else if (event.key === "Enter") this.behaviour.onOpen?.(this.cursor);
    else if (!this.behaviour.onKey?.(event.key, this.cursor)) return;
    event.preventDefault();
  }

  fillInSight() {
    const { scrollTop, clientHeight } = this.element;
    const blockAt = (/** @type {number} */ y) => Math.floor(y / (BLOCK_ROWS * ROW_HEIGHT));
    const [first, last] = [Math.max(0, blockAt(scrollTop - 200)), blockAt(scrollTop + clientHeight + 200)];
    for (const [number, block] of this.blocks) {
      if (number * BLOCK_ROWS < FINDABLE_ROWS || (number >= first && number <= last)) continue;
      block.remove();
      this.blocks.delete(number);
    }
    for (let number = first; number <= last; number++) this.fillBlock(number);
  }

  /** @param {number} number */
  fillFindable(number) {
    if (!this.element.isConnected || number * BLOCK_ROWS >= Math.min(this.count, FINDABLE_ROWS)) return;
    this.fillBlock(number);
    this.idleTimer = setTimeout(() => this.fillFindable(number + 1), 8);
  }

  /** @param {number} number */
  fillBlock(number) {
    const start = number * BLOCK_ROWS;
    if (this.blocks.has(number) || start >= this.count) return;
    const rows = Array.from({ length: Math.min(BLOCK_ROWS, this.count - start) }, (_, offset) => {
      const row = this.behaviour.row(start + offset);
      row.id = `${this.id}-${start + offset}`;
      row.setAttribute("aria-rowindex", String(start + offset + 2));
      if (start + offset === this.cursor) row.setAttribute("aria-selected", "true");
      return row;
    });
    const style = { top: `${start * ROW_HEIGHT}px`, height: `${rows.length * ROW_HEIGHT}px` };
    const block = h("div", { class: "block", role: "presentation", style }, rows);
    const next = Math.min(...[...this.blocks.keys()].filter((other) => other > number));
    this.body.insertBefore(block, this.blocks.get(next) ?? null);
    this.blocks.set(number, block);
  }
}
