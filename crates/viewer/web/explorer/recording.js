// One recording, live, with the controls that fit its stage.

import { errorNotice, h } from "../dom.js";
import { address } from "../router.js";
import { counted, duration, outcome, part, sentence, warning } from "./parts.js";
import { chooseProcess } from "./processes.js";

/** @typedef {import("./types.js").Recording} Recording */

const STAGES = { starting: "Starting", recording: "Recording", paused: "Paused", saving: "Saving", runs_on: "Saved, still running", ended: "Saved" };
const STATES = /** @type {Record<string, string>} */ ({ on: "recorded", off: "paused", suspended: "paused", no_probes: "no probes" });
const MOST_PROCESSES = 8;
/** Vesper's own failures exit with this, and a program that cannot be run with the next two. */
const OWN_FAILURE = 125;

/**
 * @param {Recording} recording
 * @param {import("./types.js").Send} send
 */
export function recordingCard({ id, title, origin }, send) {
  const result = outcome();
  let wasStopped = false;
  /** @param {string} action @param {object} [details] */
  const steer = (action, details) => result.run(async () => {
    const warnings = await send("steer", { id, action, ...details });
    wasStopped ||= action === "stop";
    return warnings;
  });
  /** @param {string} label @param {string} hint @param {() => unknown} onclick */
  const button = (label, hint, onclick) => h("button", { title: hint, onclick }, label);

  const badge = part(h("span", { role: "status" }), (/** @type {string[]} */ [kind, text]) => h("span", { class: `badge ${kind}` }, text));
  const facts = part(h("p", { class: "muted" }), (/** @type {string} */ text) => text);
  const controls = part(h("div", { class: "row" }), (/** @type {[Recording["stage"], number | null, boolean]} */ [stage, profile, canKill]) => {
    const isLive = stage === "recording" || stage === "paused";
    const attach = () => chooseProcess("Attach another process", (pid) => send("steer", { id, action: "attach", pid }));
    const stop = origin === "launched" ? "Save the profile, and end the program" : "Save the profile. The processes run on";
    return [
      stage === "recording" && button("Pause", "Record nothing for now. The program runs on", () => steer("pause")),
      stage === "paused" && button("Resume", "Record again", () => steer("resume")),
      isLive && origin !== "launched" && button("Attach…", "Add a process to this profile", attach),
      isLive && origin === "launched" && button("Detach", "Save the profile. The program runs on", () => steer("detach")),
      (isLive || stage === "starting") && button("Stop", stop, () => steer("stop")),
      stage === "runs_on" && origin === "launched" && button("End the program", "Send it SIGTERM", () => steer("stop")),
      stage === "runs_on" && origin === "launched" && canKill && button("Kill it", "Send it SIGKILL", () => steer("kill")),
      profile !== null && h("a", { class: isLive ? "button" : "button primary", href: address({ profile }) }, isLive ? "View live" : "Open profile"),
      stage === "ended" && h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => result.run(() => send("dismiss", { id })) }, "✕"),
    ];
  });

  const markText = h("input", { "aria-label": "Text of the mark", placeholder: "Note this moment, such as “load begins”", maxlength: 250 });
  const mark = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const text = markText.value;
    markText.value = "";
    await steer("mark", { text });
  };
  const marking = h("form", { class: "row marking", onsubmit: mark }, markText, h("button", {}, "Mark"));

  const notices = part(h("div"), (/** @type {[string | undefined, string[]]} */ [error, warnings]) => [error && errorNotice(sentence(error)), ...warnings.map(warning)]);
  const leaders = part(h("div", { class: "leaders" }), drawLeaders);
  const members = part(h("div", { class: "members" }), (/** @type {[number, string, string, number][]} */ processes) => {
    const row = (/** @type {typeof processes[0]} */ [pid, name, state, threads]) => h("tr", {},
      h("td", {}, name, " ", h("span", { class: "muted" }, pid)), h("td", { class: "muted" }, counted(threads, "thread")), h("td", { class: "muted" }, STATES[state] ?? state),
      origin !== "launched" && h("td", {}, state !== "detached" && button("Detach", "Let go of it. It runs on", () => steer("detach", { pid }))));
    return [
      h("h4", {}, "Processes"),
      h("table", {}, h("tbody", {}, processes.slice(0, MOST_PROCESSES).map(row))),
      processes.length > MOST_PROCESSES && h("p", { class: "muted" }, `and ${processes.length - MOST_PROCESSES} more`),
    ];
  });
  const live = h("div", {}, members.element, marking);

  const text = h("pre", { tabindex: 0, role: "log", "aria-live": "off", "aria-label": "Output" });
  const output = h("details", { open: origin === "launched" }, h("summary", {}, "Output"), text);
  const element = h("article", { class: "card recording", "aria-label": `Recording of ${title}` },
    h("div", { class: "row" }, h("div", { class: "grow" }, h("div", { class: "row" }, h("h3", {}, title), badge.element), facts.element), controls.element),
    notices.element, result.element, h("div", { class: "columns" }, leaders.element, live), output);

  /** @param {Recording} recording */
  function show(recording) {
    const { stage, status, profile, exit_code } = recording;
    const isLost = stage === "ended" && profile === null;
    const error = isLost || exit_code === OWN_FAILURE ? recording.output?.match(/^vesper: .*/gm)?.at(-1)?.replace("vesper: ", "") : undefined;
    const hasFailed = (exit_code ?? 0) >= OWN_FAILURE && error !== undefined;
    badge.show(hasFailed ? ["failed", "Failed"] : isLost ? ["starting", "Nothing was saved"] : [stage, STAGES[stage]]);
    facts.show(describe(recording, wasStopped || hasFailed));
    controls.show([stage, profile, wasStopped]);
    notices.show([hasFailed ? error : undefined, status?.warnings ?? []]);
    leaders.show([recording.leaders, Boolean(status)]);
    members.show(status?.processes.map(({ pid, name, state, threads }) => [pid, name, state, threads.length]) ?? []);
    live.hidden = !status;
    output.hidden = !recording.output;
    follow(text, recording.output ?? "");
  }
  return { element, show };
}

/**
 * @param {Recording} recording
 * @param {boolean} isEndKnown
 */
function describe({ stage, status, file, exit_code, origin }, isEndKnown) {
  const facts = [
    stage === "starting" && "Getting ready",
    status && `${status.method} · ${duration(status.elapsed_ns)} · ${counted(status.marks, "mark")}`,
    file,
    origin === "found" && "started outside this page",
    origin === "launched" && exit_code !== null && !isEndKnown && `exit status ${exit_code}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {[Recording["leaders"], boolean]} data */
function drawLeaders([leaders, isLive]) {
  const row = (/** @type {typeof leaders[0]} */ leader) => h("li", { style: { "--share": `${leader.share * 100}%` } },
    h("span", { class: "name", title: leader.function }, leader.function),
    h("span", { title: leader.is_estimate && "An estimate" }, `${leader.is_estimate ? "~" : ""}${(leader.share * 100).toFixed(1)}%`));
  if (!leaders.length && !isLive) return [];
  return [
    h("h4", {}, isLive ? "Most work so far" : "Most work"),
    leaders.length ? h("ol", {}, leaders.map(row)) : h("p", { class: "muted" }, "Nothing has been recorded yet."),
  ];
}

/**
 * Stays at the end, unless the user has scrolled up or is selecting.
 * @param {HTMLElement} element
 * @param {string} text
 */
function follow(element, text) {
  const selection = getSelection();
  if (element.textContent === text || (selection?.type === "Range" && element.contains(selection.anchorNode))) return;
  const isAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 4;
  element.textContent = text;
  if (isAtEnd) element.scrollTop = element.scrollHeight;
}
