// The Explorer: running recordings, the targets with their profiles, and the folder's other profiles.

import { get, post } from "../api.js";
import { errorNotice, fill, h } from "../dom.js";
import { cards, part, sentence } from "./parts.js";
import { chooseProcess } from "./processes.js";
import { profileTable } from "./profiles.js";
import { recordingCard } from "./recording.js";
import { targetCard } from "./target.js";
import { openWizard } from "./wizard.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 1500;

/**
 * @param {HTMLElement} container
 * @returns {Promise<import("../app.js").Page>}
 */
export async function open(container) {
  /** @type {import("./types.js").Key[]} */
  const keys = await get("api/explorer/keys");
  let timer = 0;
  let latest = 0;

  /** @type {import("./types.js").Send} */
  const send = async (route, body) => {
    try {
      return await post(`api/explorer/${route}`, body);
    } finally {
      await refresh();
      if (route === "launch" || route === "attach") container.scrollIntoView();
    }
  };
  const wizard = () => openWizard(send);
  const attach = () => chooseProcess("Attach to a process", (pid) => send("attach", { pid }));

  const folder = part(h("p", { class: "muted path" }), (/** @type {string} */ path) => path);
  const trouble = part(h("div"), (/** @type {string | null} */ text) => text && errorNotice(sentence(text)));
  const recordings = cards(h("div", { class: "stack" }), (/** @type {import("./types.js").Recording} */ it) => it.id, (it) => recordingCard(it, send));
  const targets = cards(h("div", { class: "stack" }), (/** @type {Parameters<ReturnType<typeof targetCard>["show"]>[0]} */ it) => it.name, () => targetCard(keys, send));
  const loose = profileTable();
  const welcome = h("section", { class: "card welcome" },
    h("h2", {}, "Find out where your program spends its time"),
    h("p", { class: "muted" }, "Choose what to run and how to measure it. The answers are saved in ", h("code", {}, "vesper.toml"), ", so the next run takes one click."),
    h("button", { class: "primary", onclick: wizard }, "Start the wizard"));
  const sections = {
    recordings: section("Recordings", recordings.element),
    targets: section("Targets", targets.element),
    loose: section("Other profiles in this folder", h("div", { class: "card" }, loose.element)),
  };
  const buttons = [h("button", { onclick: attach }, "Attach to a process…"), h("button", { onclick: wizard }, "New target…")];
  welcome.hidden = true;
  fill(container, h("header", { class: "row" }, h("div", { class: "grow" }, h("h1", {}, "Explorer"), folder.element), buttons),
    trouble.element, sections.recordings, welcome, sections.targets, sections.loose);

  /** @param {import("./types.js").Overview} overview */
  function show(overview) {
    const running = overview.recordings.filter((recording) => recording.stage !== "ended");
    folder.show(overview.folder);
    trouble.show(overview.mistake);
    recordings.show(overview.recordings.toReversed());
    targets.show(overview.targets.map((target) => ({ ...target, isRunning: running.some((it) => it.target === target.name) })));
    loose.show(overview.loose);
    sections.recordings.hidden = !overview.recordings.length;
    sections.targets.hidden = !overview.targets.length;
    sections.loose.hidden = !overview.loose.length;
    welcome.hidden = Boolean(overview.targets.length || overview.mistake || overview.recordings.length);
    return running.length ? BUSY_POLL_MS : IDLE_POLL_MS;
  }

  async function refresh() {
    clearTimeout(timer);
    const mine = ++latest;
    const answer = await get("api/explorer").catch((/** @type {Error} */ error) => error);
    if (mine !== latest || !container.isConnected) return;
    if (answer instanceof Error) trouble.show(answer.message);
    timer = setTimeout(refresh, answer instanceof Error ? IDLE_POLL_MS : show(answer));
  }

  const close = () => {
    clearTimeout(timer);
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  };
  return { update: refresh, close };
}

/**
 * @param {string} title
 * @param {HTMLElement} content
 */
function section(title, content) {
  return h("section", { "aria-label": title, hidden: true }, h("h2", { class: "section" }, title), content);
}
