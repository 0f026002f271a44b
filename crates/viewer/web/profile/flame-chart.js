// Single calls along the time axis, with a lane for each thread. Only the boxes in sight are drawn.

import { fill, h } from "../dom.js";
import { go } from "../router.js";
import { placeOf } from "./cells.js";
import { report } from "./client.js";
import { colourOf, fitted, INK, LEVEL_HEIGHT, NARROWEST_LABEL, placeTip } from "./flame.js";
import { counted, duration } from "./format.js";
import { explained } from "./notes.js";

/**
 * @typedef {object} Lane A thread's calls by their start, and by column.
 * @property {string} name
 * @property {number[]} ids
 * @property {number[]} depths
 * @property {number[]} starts
 * @property {number[]} lengths
 * @property {(number | null)[]} elapsed
 */
/** @typedef {import("./types.js").Table & {lanes: Lane[], shortest_omitted: number, whole_from_ns: number}} Answer */

const SHORTEST_SPAN_NS = 200;
const TICK_DISTANCE = 140;

class Chart {
  /** @param {Answer} answer */
  constructor(answer) {
    this.answer = answer;
    let [levels, first, last] = [1, Infinity, 0];
    /** The level of each lane's title. */
    this.tops = answer.lanes.map(({ depths, starts, lengths }) => {
      first = Math.min(first, starts[0]);
      last = starts.reduce((most, start, call) => Math.max(most, start + lengths[call]), last);
      const top = levels;
      levels += 2 + depths.reduce((most, depth) => Math.max(most, depth), 0);
      return top;
    });
    first = Math.max(first, answer.range?.[0] ?? 0, Math.min(answer.whole_from_ns, last - SHORTEST_SPAN_NS));
    this.whole = [first, Math.max(first + SHORTEST_SPAN_NS, Math.min(last, answer.range?.[1] ?? Infinity))];
    this.from = this.whole[0];
    this.to = this.whole[1];
    this.selected = -1;
    this.search = "";
    this.dragged = 0;

    this.canvas = h("canvas");
    this.tip = h("div", { class: "tip", hidden: true });
    this.levels = h("div", { style: { height: `${levels * LEVEL_HEIGHT}px` } }, this.canvas);
    const label = "Flame chart. + and - zoom, and the left and right arrows move. VSPerfReport /CallTrace has the same as text.";
    this.element = h("div", { class: "flame", tabindex: 0, role: "application", "aria-label": label }, this.levels, this.tip);
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    this.canvas.addEventListener("mousedown", () => (this.dragged = 0));
    this.canvas.addEventListener("mousemove", (event) => this.move(event));
    this.canvas.addEventListener("mouseleave", () => (this.tip.hidden = true));
    this.canvas.addEventListener("click", (event) => {
      const found = this.dragged < 4 && this.callAt(event);
      if (found) go({ function: found.lane.ids[found.call] }, { replace: true });
    });
    this.canvas.addEventListener("dblclick", (event) => {
      const { lane, call } = this.callAt(event) ?? {};
      if (lane && call !== undefined) this.show(lane.starts[call] - 0.05 * lane.lengths[call], 1.1 * lane.lengths[call]);
    });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** In nanoseconds. */
  get pixel() {
    return (this.to - this.from) / (this.element.clientWidth || 1);
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  show(from, length) {
    const [first, last] = this.whole;
    length = Math.min(last - first, Math.max(SHORTEST_SPAN_NS, length));
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    this.tip.hidden = true;
    this.draw();
  }

  /**
   * @param {number} factor
   * @param {number} [fixed] The moment that stays in place.
   */
  zoom(factor, fixed = (this.from + this.to) / 2) {
    this.show(fixed - (fixed - this.from) * factor, (this.to - this.from) * factor);
  }

  /** @param {WheelEvent} event */
  turn(event) {
    if (!event.ctrlKey && this.levels.offsetHeight > this.element.clientHeight) return;
    event.preventDefault();
    this.zoom(1.003 ** event.deltaY, this.from + event.offsetX * this.pixel);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const length = this.to - this.from;
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      ArrowLeft: () => this.show(this.from - length / 5, length),
      ArrowRight: () => this.show(this.from + length / 5, length),
      Escape: () => this.show(0, Infinity),
    };
    if (!(event.key in actions) || event.altKey || event.ctrlKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** @param {MouseEvent} event */
  move(event) {
    if (event.buttons) {
      this.dragged += Math.abs(event.movementX);
      return this.show(this.from - event.movementX * this.pixel, this.to - this.from);
    }
    const found = this.callAt(event);
    this.tip.hidden = !found;
    if (!found) return;
    const { lane, call } = found;
    const [named, elapsed] = [this.answer.functions[lane.ids[call]], lane.elapsed[call]];
    const length = elapsed === null ? `${duration(lane.lengths[call])} of a call that was not seen whole` : duration(elapsed);
    const place = [named.module, placeOf(named)].filter(Boolean).join(" · ");
    const when = `${length}, at ${(lane.starts[call] / 1e9).toFixed(6)} s`;
    fill(this.tip, h("strong", {}, named.name), h("div", {}, when), h("div", { class: "muted" }, place));
    placeTip(this.tip, event);
  }

  /**
   * The longest call under that pixel.
   * @param {MouseEvent} event
   */
  callAt({ offsetX, offsetY }) {
    const level = Math.floor((offsetY + this.element.scrollTop) / LEVEL_HEIGHT);
    const index = this.tops.filter((top) => top < level).length - 1;
    const [lane, time, { pixel }] = [this.answer.lanes[index], this.from + offsetX * this.pixel, this];
    let call = -1;
    lane?.starts.forEach((start, other) => {
      const isUnder = start <= time + pixel && time <= start + lane.lengths[other];
      if (isUnder && lane.depths[other] === level - this.tops[index] - 1 && !(lane.lengths[call] > lane.lengths[other])) call = other;
    });
    return call < 0 ? undefined : { lane, call };
  }

  draw() {
    const { canvas, element } = this;
    const [width, height] = [element.clientWidth, Math.min(element.clientHeight, this.levels.offsetHeight)];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.style.height = `${height}px`;
    const pen = canvas.getContext("2d");
    if (!pen) return;
    const style = getComputedStyle(element);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `12px ${style.fontFamily}`, textBaseline: "middle", strokeStyle: style.color });
    this.answer.lanes.forEach((lane, index) => {
      const top = this.tops[index] * LEVEL_HEIGHT - element.scrollTop;
      if (top > height || this.tops[index + 1] * LEVEL_HEIGHT < element.scrollTop) return;
      pen.fillStyle = style.color;
      pen.fillText(lane.name, 0, top + LEVEL_HEIGHT / 2);
      this.drawLane(pen, lane, top + LEVEL_HEIGHT, [width, height]);
    });
    pen.clearRect(0, 0, width, LEVEL_HEIGHT);
    pen.fillStyle = style.getPropertyValue("--muted");
    const power = 10 ** Math.floor(Math.log10(TICK_DISTANCE * this.pixel));
    const step = power * ([1, 2, 5].find((times) => times * power >= TICK_DISTANCE * this.pixel) ?? 10);
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      const x = (time - this.from) / this.pixel;
      pen.fillRect(x, 3, 1, LEVEL_HEIGHT - 6);
      pen.fillText(`${(time / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(step))))} s`, x + 5, LEVEL_HEIGHT / 2);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Lane} lane
   * @param {number} top
   * @param {number[]} size
   */
  drawLane(pen, { ids, depths, starts, lengths }, top, [width, height]) {
    const { from, to, pixel, search } = this;
    /** @type {number[]} How far each level is painted, so that many calls in one pixel cost one box. */
    const painted = [];
    for (let call = 0; call < ids.length && starts[call] < to; call++) {
      const [left, y] = [Math.max(0, (starts[call] - from) / pixel), top + depths[call] * LEVEL_HEIGHT];
      const right = Math.min(width, (starts[call] + lengths[call] - from) / pixel);
      if (right < (painted[depths[call]] ?? 0) || y < 0 || y > height) continue;
      const [room, { name, kind }] = [Math.max(1, right - left), this.answer.functions[ids[call]]];
      painted[depths[call]] = left + room;
      pen.globalAlpha = name.toLowerCase().includes(search) ? 1 : 0.25;
      pen.fillStyle = colourOf(kind, ids[call]);
      pen.fillRect(left, y, room > 3 ? room - 1 : room, LEVEL_HEIGHT - 1);
      if (ids[call] === this.selected && room > 3) pen.strokeRect(left + 0.5, y + 0.5, room - 2, LEVEL_HEIGHT - 2);
      pen.fillStyle = INK;
      if (room >= NARROWEST_LABEL) pen.fillText(fitted(pen, name, room - 9), left + 5, y + LEVEL_HEIGHT / 2);
    }
    pen.globalAlpha = 1;
  }
}

/** @type {import("./types.js").View} */
export const flameChart = {
  async open({ ask, overview }) {
    /** @type {Answer} */
    const answer = await ask("flame-chart");
    if (!answer.lanes.length) {
      const why = overview.is_unfinished ? "Single calls are written when the recording ends." : "No call was kept in this part of the run.";
      return { element: explained(answer, [h("p", { class: "notice" }, why)]), range: answer.range };
    }
    const chart = new Chart(answer);
    const remedy = report ? "`vesper view` shows more" : "drag over the timeline above to bring them in";
    const omitted = answer.shortest_omitted ? [`The shortest ${counted(answer.shortest_omitted, "call")} are left out; ${remedy}.`] : [];
    const hint = "A double click or Ctrl with the wheel zooms, dragging moves, and Escape zooms out. Boxes hold the probes' cost; their figures do not.";
    return {
      element: explained({ ...answer, warnings: [...answer.warnings, ...omitted] }, [chart.element], { hint }),
      tools: [
        h("button", { onclick: () => chart.zoom(0.5) }, "Zoom in"),
        h("button", { onclick: () => chart.zoom(2) }, "Zoom out"),
        h("button", { onclick: () => chart.show(0, Infinity) }, "Show all"),
      ],
      range: answer.range,
      update(state) {
        [chart.selected, chart.search] = [Number(state.function ?? -1), state.search?.trim().toLowerCase() ?? ""];
        chart.draw();
      },
    };
  },
};
