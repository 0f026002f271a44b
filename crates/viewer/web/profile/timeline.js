// The use of the CPU over time, by process and thread. A drag over it sets the time filter.

import { fill, h, sentence } from "../dom.js";
import { go, state } from "../router.js";
import { report } from "./client.js";
import { bytes, count, moment } from "./format.js";
import { waitBars } from "./waits.js";

/** @typedef {import("./types.js").Timeline} Data */
/** @typedef {import("./types.js").State} State */

const SVG = "http://www.w3.org/2000/svg";

/** In pixels. A shorter drag is a click, which clears the filter. */
const SHORTEST_DRAG = 4;

/**
 * @param {number[]} values
 * @param {number} top
 */
function chart(values, top) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", `0 0 ${values.length} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", `M0 100${values.map((value) => `V${Math.max(0, 100 - (100 * value) / top).toFixed(1)}h1`).join("")}V100z`);
  svg.append(path);
  return svg;
}

/**
 * Round times, at most eight.
 * @param {number} end
 */
function ticks(end) {
  const power = 10 ** Math.floor(Math.log10(end / 8));
  const step = power * ([1, 2, 5].find((factor) => power * factor * 8 >= end) ?? 10);
  const label = (/** @type {number} */ ns) => (end < 1e9 ? `${ns / 1e6} ms` : `${ns / 1e9} s`);
  return Array.from({ length: Math.ceil((end * 0.95) / step) }, (_, index) => ({ ns: index * step, label: label(index * step) }));
}

export class Timeline {
  constructor() {
    this.element = h("section", { class: "timeline", "aria-label": "Timeline" });
    this.window = h("div", { class: "window", hidden: true });
    /** @type {{element: HTMLElement, button: HTMLElement, pid: string, tid: string}[]} */
    this.lanes = [];
    this.laneList = h("div", { class: "lanes" });
    this.toggle = h("button", { class: "quiet toggle", "data-key": "t", onclick: () => this.flip() });
    this.end = 1;
  }

  flip() {
    go({ lanes: this.laneList.hidden ? "on" : "off" }, { replace: true });
  }

  /** @param {number} ns */
  at(ns) {
    return `${Math.max(0, Math.min(100, (100 * ns) / this.end))}%`;
  }

  /** @param {Data} data */
  setData(data) {
    this.end = data.end_ns;
    const peak = (/** @type {number[]} */ values) => Math.max(0.01, ...values);
    const top = peak(data.values);
    const isOneProcess = data.lanes.filter(({ tid }) => tid === null).length === 1;
    const lanes = data.lanes.filter(({ tid }) => !(isOneProcess && tid === null));
    const laneTop = peak(lanes.map(({ values }) => peak(values)));
    this.lanes = lanes.map(({ name, pid, tid, total, values, waits }) => {
      const [key, id] = tid === null ? ["process", pid] : ["thread", tid];
      const title = report ? "Filtering needs vesper view" : `Only this ${key}. With Ctrl, this one too.`;
      const onclick = (/** @type {MouseEvent} */ event) => choose(key, String(id), event.ctrlKey || event.metaKey);
      const parts = [h("span", { class: "name" }, name), " ", h("span", { class: "muted" }, id), " ", h("span", { class: "amount" }, total)];
      const button = h("button", { class: "label", title, disabled: Boolean(report), onclick }, parts);
      const element = h("div", { class: `lane ${key}` }, button, chart(values, laneTop), waitBars(waits, (ns) => this.at(ns)));
      return { element, button, pid: String(pid), tid: String(tid ?? "") };
    });
    const omitted = data.omitted > 0 && h("p", { class: "muted" }, `${count(data.omitted)} lighter ones have no lane; see Processes.`);
    fill(this.laneList, this.lanes.map(({ element }) => element), omitted);
    this.toggle.textContent = isOneProcess ? "Threads" : "Processes";
    this.toggle.hidden = !lanes.length;

    const marks = data.marks.map(({ name, text, time_ns: ns }, index) => {
      const room = this.at((data.marks[index + 1]?.time_ns ?? this.end) - ns);
      const label = h("span", { title: `${name} ${text}, at ${moment(ns)}` }, text || name);
      return h("div", { class: "mark", style: { left: this.at(ns), width: room } }, label);
    });
    const axis = ticks(this.end).map(({ ns, label }) => h("span", { style: { left: this.at(ns) } }, label));
    const wholeLane = (/** @type {string} */ title, /** @type {number[]} */ values, /** @type {string} */ most) => {
      const scale = h("span", { class: "muted" }, `up to ${data.is_estimate ? "~" : ""}${most}`);
      return h("div", { class: "lane all" }, h("div", { class: "label" }, h("strong", {}, title), scale), chart(values, peak(values)));
    };
    const hasHeap = data.heap.length > 0;
    const rate = hasHeap ? `${bytes(top)}/s` : `${top < 100 ? top.toPrecision(2) : count(Math.round(top))} ${data.unit}`;
    const hint = h("span", { class: "muted" }, sentence(report ? "To filter: `vesper view`" : "Drag to filter"));
    const track = h("div", { class: "track" }, marks, this.window);
    this.element.onpointerdown = report ? null : (event) => this.drag(event, track);
    this.element.classList.toggle("fixed", Boolean(report));
    fill(
      this.element,
      h("div", { class: "lane axis" }, h("div", { class: "label" }, hint, this.toggle), h("div", { "aria-hidden": "true" }, axis)),
      hasHeap && wholeLane("Heap", data.heap, bytes(peak(data.heap))),
      wholeLane(data.title, data.values, rate),
      this.laneList,
      track,
    );
  }

  /**
   * @param {State} state
   * @param {boolean} usuallyOpen
   * @param {[number, number] | null | undefined} range
   */
  update({ lanes, process, thread }, usuallyOpen, range) {
    this.laneList.hidden = lanes ? lanes === "off" : !usuallyOpen;
    this.toggle.setAttribute("aria-expanded", String(!this.laneList.hidden));
    const [pids, tids] = [process?.split(","), thread?.split(",")];
    for (const { element, button, pid, tid } of this.lanes) {
      element.classList.toggle("left-out", Boolean((pids && !pids.includes(pid)) || (tids && tid && !tids.includes(tid))));
      button.setAttribute("aria-pressed", String(Boolean(tid ? tids?.includes(tid) : pids?.includes(pid))));
    }
    if (!this.isDragging) this.showWindow(range);
  }

  /** @param {number[] | null | undefined} range */
  showWindow(range) {
    this.window.hidden = !range;
    if (range) Object.assign(this.window.style, { left: this.at(range[0]), width: this.at(Math.min(range[1], this.end) - range[0]) });
  }

  /**
   * @param {PointerEvent} start
   * @param {HTMLElement} track
   */
  drag(start, track) {
    const { left, right, width } = track.getBoundingClientRect();
    if (start.button !== 0 || start.clientX < left || start.clientX > right) return;
    const timeAt = (/** @type {number} */ x) => Math.round(Math.max(0, Math.min(1, (x - left) / width)) * this.end);
    const rangeTo = (/** @type {PointerEvent} */ event) => [start.clientX, event.clientX].map(timeAt).sort((a, b) => a - b);
    start.preventDefault();
    this.isDragging = true;
    const ended = new AbortController();
    const finish = (/** @type {PointerEvent} */ event) => {
      ended.abort();
      this.isDragging = false;
      const isDrag = event.type === "pointerup" && Math.abs(event.clientX - start.clientX) >= SHORTEST_DRAG;
      const range = isDrag ? rangeTo(event) : null;
      this.showWindow(range);
      go({ from: range?.[0], to: range?.[1] });
    };
    addEventListener("pointermove", (event) => this.showWindow(rangeTo(event)), { signal: ended.signal });
    addEventListener("pointerup", finish, { signal: ended.signal });
    addEventListener("pointercancel", finish, { signal: ended.signal });
  }
}

/**
 * @param {string} key `process` or `thread`.
 * @param {string} id
 * @param {boolean} adds
 */
function choose(key, id, adds) {
  const chosen = new Set(state()[key]?.split(","));
  const wasChosen = chosen.delete(id);
  if (!adds) chosen.clear();
  if (!wasChosen) chosen.add(id);
  go({ process: null, thread: null, [key]: [...chosen].join(",") });
}
