// The page of one profile: the timeline, the tabs, the filters, and the view that the address names.

import { errorNotice, fill, h } from "../dom.js";
import { go, state } from "../router.js";
import { build } from "./build.js";
import { costsText, placeOf } from "./cells.js";
import { Client, report } from "./client.js";
import { callerCallee, disassembly } from "./details.js";
import { FILTER_KEYS, filterControls } from "./filters.js";
import { flameChart } from "./flame-chart.js";
import { flameGraph } from "./flame.js";
import { focusContent, helpButton, pressShortcut } from "./keys.js";
import { slowest } from "./slowest.js";
import { source } from "./source.js";
import { summary } from "./summary.js";
import { anyTable, functions, lines, marks, modules, processes } from "./tables.js";
import { tabList } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { allocations, callTree, resources } from "./trees.js";

/** @typedef {import("./types.js").State} State */
/** @typedef {import("./types.js").Overview} Overview */

/** @type {Map<string, import("./types.js").View>} */
const VIEWS = new Map(
  Object.entries({
    summary,
    flame: flameGraph,
    "call-tree": callTree,
    slowest,
    "flame-chart": flameChart,
    allocations,
    resources,
    "caller-callee": callerCallee,
    functions,
    modules,
    lines,
    source,
    instructions: disassembly,
    marks,
    processes,
    build,
  }),
);

/** Between looks at a file that is still being written. */
const LIVE_PAUSE_MS = 1500;
const IDLE_MS = 600;

class ProfilePage {
  /**
   * @param {HTMLElement} container
   * @param {HTMLElement} heading
   * @param {Client} client
   * @param {Overview} overview
   */
  constructor(container, heading, client, overview) {
    this.client = client;
    this.overview = overview;
    this.timeline = new Timeline();
    this.tabs = tabList(overview.views);
    this.filters = filterControls(overview);
    this.tools = h("div", { class: "tools" });
    this.panel = h("div", { class: "panel", role: "tabpanel" });
    this.status = h("footer", { class: "status", "aria-label": "Selected function" });
    this.live = h("span", { class: "live", hidden: true }, "Live");
    /** @type {Map<number, boolean>} */
    this.openPaths = new Map();
    /** @type {{key: string, name: string, shown?: import("./types.js").Shown} | undefined} */
    this.latest = undefined;
    this.updates = 0;

    document.title = `${overview.name} · Vesper`;
    fill(heading, h("h1", {}, overview.name), this.live, h("span", { class: "muted" }, overview.command));
    const toolbar = h("div", { class: "toolbar" }, this.tools, this.filters.element);
    fill(container, this.timeline.element, h("nav", {}, this.tabs.element, helpButton()), toolbar, this.panel, this.status);
    this.closing = new AbortController();
    const { signal } = this.closing;
    addEventListener("keydown", (event) => pressShortcut(event, container), { signal });
    addEventListener("themechange", () => this.latest?.shown?.update?.(state()), { signal });
  }

  async drawTimeline() {
    this.timeline.setData(await this.client.ask({ view: "timeline" }));
  }

  /** @param {State} now */
  async update(now) {
    const turn = ++this.updates;
    const first = report?.view === "hot-path" ? "call-tree" : report?.view;
    const name = [now.view, first].find((view) => this.overview.views.some((known) => known.name === view)) ?? "summary";
    const filters = Object.fromEntries(FILTER_KEYS.map((key) => [key, now[key]]));
    const ask = (/** @type {string} */ view, more = {}) => this.client.ask({ view, ...filters, ...more });
    const view = VIEWS.get(name) ?? anyTable;
    const key = JSON.stringify([name, this.overview.version, filters, view.needs?.map((need) => now[need])]);
    this.tabs.update(name);
    this.panel.setAttribute("aria-busy", "true");
    if (key !== this.latest?.key) {
      const opening = view.open({ view: name, overview: this.overview, ask, openPaths: this.openPaths }, now);
      const shown = await opening.catch((error) => ({ element: errorNotice(error) }));
      if (turn !== this.updates) return;
      await this.show({ key, name, shown }, now);
      setTimeout(() => this.prepare(ask, key).catch(() => {}), IDLE_MS);
    } else {
      await this.latest.shown?.update?.(now);
    }
    if (turn !== this.updates) return;
    this.timeline.update(now, name === "summary", this.latest?.shown?.range);
    this.filters.update(now, this.latest?.shown?.range);
    this.panel.setAttribute("aria-busy", "false");
    const all = now.function && (await ask("functions").catch(() => undefined));
    if (turn === this.updates) this.describe(all, Number(now.function));
  }

  /**
   * While the user reads, has the server grow the trees of lines and instructions, which take it longest.
   * A failure shows when the view itself is opened.
   * @param {import("./types.js").Context["ask"]} ask
   * @param {string} key
   */
  async prepare(ask, key) {
    const isIdle = () => this.latest?.key === key && this.panel.ariaBusy === "false" && !this.overview.is_unfinished;
    /** @type {import("./types.js").Table | false} */
    const all = isIdle() && (await ask("functions"));
    const id = all && all.ids.find((id) => all.functions[id].file);
    if (!all || typeof id !== "number") return;
    if (isIdle()) await ask("source", { file: all.functions[id].file ?? "" });
    if (isIdle()) await ask("instructions", { function: String(id) });
  }

  /**
   * Puts a view in the place of the last, with the focus and the scrolling that the user had there.
   * @param {{key: string, name: string, shown: import("./types.js").Shown}} next
   * @param {State} now
   */
  async show(next, now) {
    const scrollers = () => [...this.panel.querySelectorAll(".grid, .flame, .summary")];
    const offsets = this.latest?.name === next.name ? scrollers().map(({ scrollTop }) => scrollTop) : [];
    const focused = document.activeElement;
    const takesFocus = focused === document.body || this.panel.contains(focused) || this.tools.contains(focused);
    const isRefresh = this.isRefreshing;
    this.latest = next;
    fill(this.panel, next.shown.element);
    fill(this.tools, next.shown.tools ?? []);
    this.timeline.update(now, next.name === "summary", next.shown.range);
    await next.shown.update?.(now);
    if (isRefresh) scrollers().forEach((scroller, index) => (scroller.scrollTop = offsets[index] ?? 0));
    if (takesFocus) focusContent(this.panel);
  }

  /**
   * @param {import("./types.js").Table | undefined} all
   * @param {number} id
   */
  describe(all, id) {
    const named = all?.functions?.[id];
    if (!all || !named) return fill(this.status, h("span", { class: "muted" }, "A function that you select stays selected in every view."));
    fill(
      this.status,
      h("span", { class: `swatch ${named.kind}` }),
      h("strong", { title: named.name }, named.name),
      h("span", { class: "costs" }, `In all its calls: ${costsText(all, all.ids.indexOf(id))}`),
      h("span", { class: "muted" }, [named.module, placeOf(named)].filter(Boolean).join(" · ")),
    );
  }

  /** Follows a file until its recording has ended. One that was cut off never changes, and never shows as live. */
  async follow() {
    while (this.overview.is_unfinished && !report) {
      await new Promise((resolve) => setTimeout(resolve, LIVE_PAUSE_MS));
      if (this.closing.signal.aborted) return;
      if (document.hidden || this.timeline.isDragging) continue;
      const before = await this.chosenAmong();
      const overview = await this.client.overview();
      const hasGrown = overview.version !== this.overview.version;
      this.overview = overview;
      if (!hasGrown) continue;
      this.live.hidden = !overview.is_unfinished;
      await this.drawTimeline();
      this.isRefreshing = true;
      if (before) await this.keepChosen(before);
      await this.update(state());
      this.isRefreshing = false;
    }
  }

  /** All the functions, if the address names any. */
  async chosenAmong() {
    const { function: id, root } = state();
    return id || root ? /** @type {import("./types.js").Table} */ (await this.client.ask({ view: "functions" })).functions : undefined;
  }

  /**
   * Functions with no symbol, such as the kernel, get other ids as a file grows.
   * @param {import("./types.js").Table["functions"]} before
   */
  async keepChosen(before) {
    const after = (await this.chosenAmong()) ?? {};
    for (const key of ["function", "root"]) {
      const id = Number(state()[key]);
      const isSame = (/** @type {number} */ other) => after[other]?.name === before[id].name && after[other].module === before[id].module;
      if (before[id] && !isSame(id)) go({ [key]: Object.keys(after).map(Number).find(isSame) }, { replace: true });
    }
  }

  close() {
    this.closing.abort();
  }
}

/**
 * @param {HTMLElement} container
 * @param {HTMLElement} heading
 * @param {string} id
 * @returns {Promise<import("../app.js").Page>}
 */
export async function open(container, heading, id) {
  const client = new Client(id);
  const page = new ProfilePage(container, heading, client, await client.overview());
  await page.drawTimeline();
  page.follow().catch((error) => {
    page.live.hidden = true;
    container.prepend(errorNotice(error));
  });
  return page;
}
