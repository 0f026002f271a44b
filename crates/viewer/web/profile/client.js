// Where answers come from: the server, or the one-file report itself.

import { get } from "../api.js";

/** @typedef {import("./types.js").State} State */

const KEPT_ANSWERS = 24;

const embedded = document.getElementById("report")?.textContent;
/** @type {{view: string, answers: [State, unknown][]} | undefined} */
export const report = embedded ? JSON.parse(embedded) : undefined;

/** @param {State} question */
function pairsOf(question) {
  const given = Object.entries(question).filter(([, value]) => value);
  return /** @type {[string, string][]} */ (given).sort(([a], [b]) => a.localeCompare(b));
}

/** @param {State} question */
function keyOf(question) {
  return JSON.stringify(pairsOf(question));
}

export class Client {
  /** @param {string} profile */
  constructor(profile) {
    this.path = `api/profiles/${encodeURIComponent(profile)}`;
    /** @type {Map<string, Promise<any>>} */
    this.answers = new Map(report?.answers.map(([question, answer]) => [keyOf(question), Promise.resolve(answer)]));
    this.version = "";
  }

  /**
   * Has the server look at the file again.
   * @returns {Promise<import("./types.js").Overview>}
   */
  async overview() {
    if (report) return this.ask({ view: "overview" });
    const overview = await get(this.path, { view: "overview" });
    if (overview.version !== this.version) this.answers.clear();
    this.version = overview.version;
    return overview;
  }

  /** @param {State} question */
  async ask(question) {
    const key = keyOf(question);
    const known = this.answers.get(key);
    if (known) return known;
    if (report) throw new Error(whyMissing(question));
    const answer = get(this.path, Object.fromEntries(pairsOf(question)));
    this.answers.set(key, answer);
    answer.catch(() => this.answers.delete(key));
    for (const old of [...this.answers.keys()].slice(0, -KEPT_ANSWERS)) this.answers.delete(old);
    return answer;
  }
}

/** @param {State} question */
function whyMissing({ function: chosen, file, mine }) {
  let what = "the usual views of the whole run. Other filters, roots and thresholds need";
  if (chosen || file) what = "the callers, source and instructions of the heaviest functions only. This one needs";
  if ((chosen || file) && mine) what = "this view only without Just My Code. With it, it needs";
  return `This file holds ${what} \`vesper view\` and the profile.`;
}
