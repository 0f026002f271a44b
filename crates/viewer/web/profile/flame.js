// The flame graph, with the root at the top. Only the boxes in sight are drawn.

import { fill, h } from "../dom.js";
import { go } from "../router.js";
import { costsText, functionOf, placeOf } from "./cells.js";
import { matcher } from "./columns.js";
import { scopesOf } from "./format.js";
import { explained } from "./notes.js";
import { Outline } from "./outline.js";
import { shapeTools } from "./trees.js";

/** @typedef {import("./types.js").Table} Table */

export const LEVEL_HEIGHT = 20;
const THINNEST = 0.4;
export const NARROWEST_LABEL = 30;
export const INK = "#17171f";

/** Hue, its spread among functions, and saturation. */
const COLOURS = { mine: [20, 20, 92], library: [204, 14, 52], marker: [275, 10, 30], program: [240, 0, 12] };

export class Flame {
  /** @param {Table} table */
  constructor(table) {
    this.table = table;
    this.outline = new Outline(table);
    /** @type {number[]} */
    this.weights = table.data[table.total].map((weight) => weight ?? 0);
    /** Where each box starts, in units of weight. */
    this.starts = new Float64Array(table.rows);
    const ends = [0];
    for (let row = 0; row < table.rows; row++) {
      const depth = this.outline.depth[row];
      this.starts[row] = ends[depth + 1] = ends[depth];
      ends[depth] += this.weights[row];
    }
    this.whole = ends[0];
    this.isPlaced = false;
    this.zoom = this.current = this.selected = -1;
    /** @type {((row: number) => boolean) | undefined} */
    this.matches = undefined;

    this.canvas = h("canvas");
    this.tip = h("div", { class: "tip", hidden: true });
    this.spoken = h("div", { class: "unseen", "aria-live": "polite" });
    this.levels = h("div", { style: { height: `${(ends.length - 1) * LEVEL_HEIGHT}px` } }, this.canvas);
    const label = "Flame graph. The arrow keys move among its boxes. The call tree has the same as text.";
    const attributes = { class: "flame", tabindex: 0, role: "application", "aria-label": label };
    this.element = h("div", attributes, this.levels, this.tip, this.spoken);
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("click", (event) => this.select(this.rowAt(event)));
    this.canvas.addEventListener("dblclick", (event) => this.zoomTo(this.rowAt(event)));
    this.canvas.addEventListener("mousemove", (event) => this.describe(event));
    this.canvas.addEventListener("mouseleave", () => (this.tip.hidden = true));
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {import("./types.js").State} state */
  update(state) {
    const { table, outline } = this;
    this.zoom = -1;
    for (const id of state.zoom?.split(".") ?? []) {
      const children = outline.children(this.zoom);
      // A program's id changes as a live profile grows.
      const child = this.zoom < 0 && children.length === 1 ? 0 : children.find((row) => table.ids[row] === Number(id));
      if (child === undefined) break;
      this.zoom = child;
    }
    this.selected = Number(state.function ?? -1);
    if (table.ids[this.current] !== this.selected) {
      const heavier = (/** @type {number} */ best, /** @type {number} */ id, /** @type {number} */ row) =>
        id === this.selected && !(this.weights[best] >= this.weights[row]) ? row : best;
      this.current = table.ids.reduce(heavier, -1);
    }
    this.matches = matcher(table, state.search);
    if (!this.isPlaced) this.element.scrollTop = this.firstLevel() * LEVEL_HEIGHT;
    this.isPlaced = true;
    this.draw();
  }

  /** Where the view starts: above the selected box, or else past a runtime's long way to the program's own work. */
  firstLevel() {
    const { outline, weights, table } = this;
    const inSight = Math.floor(this.element.clientHeight / LEVEL_HEIGHT);
    if (this.current >= 0) return outline.depth[this.current] < inSight ? 0 : outline.depth[this.current] - Math.floor(inSight / 2);
    let row = 0;
    while (outline.hasChildren(row) && functionOf(table, row).kind !== "mine" && weights[row + 1] > 0.95 * this.whole) row++;
    return row > inSight / 3 ? row - 2 : 0;
  }

  /** @param {number} row Its left edge and width, in pixels. */
  span(row) {
    const [from, weight] = this.zoom < 0 ? [0, this.whole] : [this.starts[this.zoom], this.weights[this.zoom]];
    const scale = this.canvas.width / devicePixelRatio / (weight || 1);
    const left = Math.max(0, (this.starts[row] - from) * scale);
    return [left, Math.min(weight, this.starts[row] + this.weights[row] - from) * scale - left];
  }

  /** @param {number} row */
  colour(row) {
    return colourOf(functionOf(this.table, row).kind, this.table.ids[row]);
  }

  /** @param {number} row */
  costs(row) {
    return costsText(this.table, row);
  }

  draw() {
    const { canvas, table, outline, element } = this;
    const [width, height, top] = [element.clientWidth, Math.min(element.clientHeight, this.levels.offsetHeight), element.scrollTop];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.style.height = `${height}px`;
    const pen = canvas.getContext("2d");
    if (!pen) return;
    const { color, fontFamily } = getComputedStyle(element);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `12px ${fontFamily}`, textBaseline: "middle", strokeStyle: color });
    for (let row = 0; row < table.rows; row++) {
      const [[x, room], y] = [this.span(row), outline.depth[row] * LEVEL_HEIGHT - top];
      if (room < THINNEST || y > height) row = outline.end[row] - 1;
      if (room < THINNEST || y > height || y < -LEVEL_HEIGHT) continue;
      const { name } = functionOf(table, row);
      const isFaint = this.matches ? !this.matches(row) : row < this.zoom;
      pen.globalAlpha = isFaint ? 0.25 : 1;
      pen.fillStyle = this.colour(row);
      pen.fillRect(x, y, room > 2 ? room - 1 : room, LEVEL_HEIGHT - 1);
      if (table.ids[row] === this.selected && room > 3) {
        pen.lineWidth = row === this.current ? 2 : 1;
        pen.strokeRect(x + 1, y + 1, room - 3, LEVEL_HEIGHT - 3);
      }
      if (room < NARROWEST_LABEL) continue;
      pen.globalAlpha = isFaint ? 0.6 : 1;
      pen.fillStyle = isFaint ? color : INK;
      pen.fillText(fitted(pen, name, room - 9), x + 5, y + LEVEL_HEIGHT / 2);
    }
  }

  /** @param {MouseEvent} event */
  rowAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.element.scrollTop) / LEVEL_HEIGHT);
    return this.table.ids.findIndex((_, row) => {
      if (this.outline.depth[row] !== depth) return false;
      const [x, room] = this.span(row);
      return offsetX >= x && offsetX < x + room;
    });
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const [row, { tip, table }] = [this.rowAt(event), this];
    tip.hidden = row < 0;
    if (row < 0) return;
    const named = functionOf(table, row);
    const place = [named.module, placeOf(named)].filter(Boolean).join(" · ");
    fill(tip, h("strong", {}, named.name), h("div", {}, this.costs(row)), h("div", { class: "muted" }, place));
    placeTip(tip, event);
  }

  /** @param {number | undefined} row */
  select(row = -1) {
    if (row < 0) return;
    this.current = row;
    this.spoken.textContent = `${functionOf(this.table, row).name}, ${this.costs(row)}`;
    const [y, { element }] = [this.outline.depth[row] * LEVEL_HEIGHT, this];
    element.scrollTop = Math.max(y + LEVEL_HEIGHT - element.clientHeight, Math.min(y, element.scrollTop));
    go({ function: this.table.ids[row] }, { replace: true });
  }

  /**
   * The address holds the path of functions, which means the same under another filter.
   * @param {number} row
   */
  zoomTo(row) {
    const ids = [];
    for (; row >= 0; row = this.outline.parent[row]) ids.push(this.table.ids[row]);
    go({ zoom: ids.reverse().join(".") });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { outline, current } = this;
    const parent = outline.parent[current] ?? -1;
    const siblings = outline.children(parent);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowDown: () => this.select(outline.children(current)[0]),
      ArrowUp: () => this.select(parent),
      ArrowLeft: () => this.select(siblings[siblings.indexOf(current) - 1]),
      ArrowRight: () => this.select(siblings[siblings.indexOf(current) + 1]),
      Enter: () => this.zoomTo(current),
      Escape: () => this.zoomTo(-1),
    };
    if (!(event.key in actions) || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}

/**
 * @param {import("./types.js").Named["kind"]} kind
 * @param {number} id
 */
export function colourOf(kind, id) {
  const isDark = document.documentElement.dataset.theme === "dark";
  const [hue, spread, saturation] = COLOURS[kind];
  const shade = (id * 0.618) % 1;
  return `hsl(${hue + spread * shade} ${saturation * (isDark ? 0.8 : 1)}% ${(isDark ? 62 : 73) + 5 * shade}%)`;
}

/**
 * Beside the pointer, and within the window.
 * @param {HTMLElement} tip
 * @param {MouseEvent} event
 */
export function placeTip(tip, event) {
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

/**
 * A name that is too long loses its arguments, then its outer scopes, and only then its end.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room
 */
export function fitted(pen, name, room) {
  const fits = (/** @type {string} */ text) => text.length < room / 3 && pen.measureText(text).width <= room;
  if (fits(name)) return name;
  const scopes = scopesOf(name);
  while (scopes.length > 1 && !fits(scopes.join(""))) scopes.shift();
  const text = scopes.join("");
  return fits(text) ? text : `${text.slice(0, Math.max(1, (text.length * room) / pen.measureText(text).width - 2))}…`;
}

/** @type {import("./types.js").View} */
export const flameGraph = {
  needs: ["invert", "root"],
  async open({ ask }, shape) {
    /** @type {Table} */
    const table = await ask("flame", { invert: shape.invert, root: shape.root });
    const flame = new Flame(table);
    const shaping = shapeTools(table, shape);
    const zoomOut = h("button", { onclick: () => flame.zoomTo(-1) }, "Zoom out");
    const kinds = Object.entries({ mine: "Your code", library: "Libraries", marker: "Kernel and other" });
    const legend = kinds.map(([kind, title]) => h("span", {}, h("span", { class: `swatch ${kind}` }), title));
    const thin = table.trimmed ? " The thinnest boxes are left out; Set root brings them back." : "";
    const hint = `A click selects, a double click or Enter zooms in, and Escape zooms out.${thin}`;
    return {
      element: explained(table, [h("p", { class: "caption legend" }, legend), flame.element], { rows: 0, hint }),
      tools: [...shaping.tools, zoomOut],
      range: table.range,
      update(state) {
        flame.update(state);
        shaping.update(state);
        zoomOut.disabled = flame.zoom < 0;
      },
    };
  },
};
