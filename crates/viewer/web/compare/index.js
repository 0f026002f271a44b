// The page of two profiles: what changed from the baseline.

import { get } from "../api.js";
import { errorNotice, fill, h, sentence } from "../dom.js";
import { tabList } from "../profile/tabs.js";
import { go } from "../router.js";
import { diffFlame } from "./flame.js";
import { diffTable } from "./table.js";

/** @typedef {import("../router.js").State} State */

/**
 * What `render/src/compare/page.rs` writes.
 * @template Row
 * @typedef {object} Diff
 * @property {string} scope
 * @property {[string, string][]} headlines
 * @property {string} metric
 * @property {string[]} metrics
 * @property {string[]} views The tables that these profiles have.
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {string[]} titles Of the figures in a table.
 * @property {Row[]} rows
 */

const VIEWS = [
  { name: "functions", title: "Functions" },
  { name: "flame", title: "Flame graph" },
  { name: "call-tree", title: "Call paths" },
  { name: "modules", title: "Modules" },
  { name: "lines", title: "Lines" },
  { name: "allocations", title: "Allocations" },
  { name: "resources", title: "Resources" },
];

/**
 * @param {string} label
 * @param {string} key
 */
function checkbox(label, key) {
  const input = h("input", { type: "checkbox", onchange: () => go({ [key]: input.checked ? 1 : null }) });
  return { key, input, element: h("label", {}, input, label) };
}

/**
 * @param {HTMLElement} container
 * @param {HTMLElement} heading
 * @param {string} id
 * @param {string} base
 * @returns {Promise<import("../app.js").Page>}
 */
export async function open(container, heading, id, base) {
  const path = `api/profiles/${encodeURIComponent(id)}/diff/${encodeURIComponent(base)}`;
  /** @type {Map<string, Promise<Diff<any>>>} */
  const answers = new Map();
  /** @type {(state: State) => Promise<Diff<any>>} */
  const ask = ({ view = "functions", metric, shares, mine }) => {
    const question = Object.fromEntries(Object.entries({ view, metric, shares, mine }).filter(([, value]) => value));
    const key = JSON.stringify(question);
    const answer = answers.get(key) ?? get(path, /** @type {Record<string, string>} */ (question));
    answers.set(key, answer);
    return answer;
  };
  const first = await ask({});
  const views = VIEWS.filter(({ name }) => name === "flame" || first.views.includes(name));
  const tabs = tabList(views);
  const options = first.metrics.map((name) => h("option", {}, name));
  const metric = h("select", { "aria-label": "Field", onchange: () => go({ metric: metric.value }) }, options);
  const [shares, mine, before] = [checkbox("By share", "shares"), checkbox("Just My Code", "mine"), checkbox("Widths of the baseline", "before")];
  const oninput = () => go({ search: search.value }, { replace: true });
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput });
  const swap = h("button", { onclick: () => go({ profile: base, base: id, zoom: null, function: null }) }, "Swap");
  const tools = h("div", { class: "tools" }, metric, shares.element, before.element, swap);
  const toolbar = h("div", { class: "toolbar" }, tools, h("div", { class: "tools filters" }, mine.element, search));
  const [headlines, panel] = [h("dl", { class: "headlines" }), h("div", { class: "panel", role: "tabpanel" })];
  fill(container, headlines, h("nav", {}, tabs.element), toolbar, panel);

  /** @type {{key: string, shown: Promise<import("../profile/types.js").Shown>} | undefined} */
  let latest;
  /** @param {State} now */
  async function draw(now) {
    const diff = await ask(now);
    const shown = now.view === "flame" ? diffFlame(diff, Boolean(now.before)) : diffTable(diff);
    const warnings = diff.warnings.map((text) => h("p", {}, sentence(text)));
    const element = h(
      "div",
      { class: "pane" },
      warnings.length > 0 && h("div", { class: "warnings" }, warnings),
      shown.element,
      h("p", { class: "footnote" }, diff.notes.join(" ")),
    );
    const update = (/** @type {State} */ state) => {
      document.title = `${diff.scope} · Vesper`;
      fill(heading, h("h1", {}, diff.scope));
      fill(headlines, diff.headlines.map(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]));
      metric.value = diff.metric;
      shown.update?.(state);
    };
    return { element, update };
  }

  return {
    async update(state) {
      const view = views.find(({ name }) => name === state.view)?.name ?? "functions";
      const key = JSON.stringify([view, state.metric, state.shares, state.mine, state.before]);
      tabs.update(view);
      for (const box of [shares, mine, before]) box.input.checked = Boolean(state[box.key]);
      [shares.element.hidden, before.element.hidden] = [view === "flame", view !== "flame"];
      if (document.activeElement !== search) search.value = state.search ?? "";
      if (key !== latest?.key) latest = { key, shown: draw({ ...state, view }).catch((error) => ({ element: errorNotice(error) })) };
      const mineNow = latest;
      panel.setAttribute("aria-busy", "true");
      const shown = await mineNow.shown;
      if (mineNow !== latest) return;
      if (!shown.element.isConnected) fill(panel, shown.element);
      shown.update?.(state);
      panel.setAttribute("aria-busy", "false");
    },
  };
}
