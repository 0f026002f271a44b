// The wizard in the page. The server decides every question, as it does for `vesper init`.

import { post } from "../api.js";
import { errorNotice, fill, h } from "../dom.js";
import { choiceList, searchableList } from "./choices.js";
import { field, openForm } from "./form.js";
import { sentence } from "./parts.js";

/** @typedef {Record<string, string>} Answers */
/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} prompt
 * @property {string} hint
 * @property {import("./types.js").Choice[]} choices
 * @property {boolean} is_open
 * @property {string} default
 * @property {string | null} problem
 */
/** @typedef {{step: "ask", title: string, questions: Question[]}} Ask */
/** @typedef {{step: "confirm", file: string, toml: string, notes: string[], attaches: boolean}} Confirm */

const STEPS = ["Target", "Details", "Method", "Confirm"];

/** @param {import("./types.js").Send} send */
export function openWizard(send) {
  /** @type {Answers[]} The answers to each page that has been passed. */
  const passed = [];
  /** @type {Answers} What was typed last, for a page that is shown again. */
  const typed = {};
  /** @type {Ask | Confirm | undefined} */
  let shown;
  const answers = () => Object.assign({}, ...passed);

  const { dialog, form, body, actions, result } = openForm("New target", async (submitter) => {
    if (shown?.step === "ask") return next(shown);
    const target = await send("add", answers());
    dialog.close();
    if (submitter === forward) await send("launch", { target });
  });
  const back = h("button", { type: "button", onclick: () => result.run(() => (passed.pop(), ask())) }, "Back");
  const forward = h("button", { class: "primary" }, "Next");
  const save = h("button", { hidden: true }, "Save");
  // Enter presses the first button that submits, so the main one comes first, and its style moves it to the end.
  actions.append(back, forward, save);

  /** @param {Ask} page */
  async function next({ questions }) {
    const data = new FormData(form);
    const given = Object.fromEntries(questions.map(({ id }) => [id, String(data.get(id) ?? "")]));
    Object.assign(typed, given);
    /** @type {Ask | Confirm} */
    const step = await post("api/explorer/wizard", { ...answers(), ...given });
    if (step.step === "confirm" || !step.questions.some((question) => question.problem)) passed.push(given);
    show(step);
  }

  async function ask() {
    show(await post("api/explorer/wizard", answers()));
  }

  /** @param {Ask | Confirm} step */
  function show(step) {
    shown = step;
    const title = step.step === "ask" ? step.title : "Confirm";
    const trail = h("ol", { class: "trail" }, STEPS.map((name) => h("li", { "aria-current": name === title && "step" }, name)));
    fill(body, trail, step.step === "ask" ? step.questions.map((question) => draw(question, typed[question.id])) : confirmation(step));
    back.hidden = !passed.length;
    save.hidden = step.step === "ask";
    fill(forward, step.step === "ask" ? "Next" : `Save and ${step.attaches ? "attach" : "launch"}`);
    const first = ["[aria-invalid]", ":checked", "input"].map((selector) => body.querySelector(selector)).find(Boolean);
    /** @type {HTMLElement} */ (first ?? forward).focus();
  }

  result.run(ask);
}

/**
 * @param {Question} question
 * @param {string | undefined} typed
 */
function draw({ id, prompt, hint, choices, is_open, problem, default: usual }, typed) {
  const notice = problem && errorNotice(sentence(problem));
  if (!choices.length && !is_open) {
    const input = h("input", { name: id, value: typed ?? "", placeholder: usual, "aria-invalid": problem && "true" });
    return h("div", {}, field(prompt, input, hint), notice);
  }
  const list = is_open ? searchableList(id, choices, typed ?? "", hint) : choiceList(id, choices, typed ?? usual);
  return h("fieldset", {}, h("legend", {}, prompt), list, !is_open && hint && h("p", { class: "muted" }, `${hint}.`), notice);
}

/** @param {Confirm} draft */
function confirmation({ file, toml, notes }) {
  return [h("p", {}, "This will be added to ", h("code", {}, file), ":"), h("pre", {}, toml), ...notes.map((note) => h("p", { class: "notice" }, note))];
}
