// `viewer.js VESPER PROFILE ROUNDS` prints, as JSON, each step's milliseconds in each round. Every round has a new
// server and a new page, so nothing is cached.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { launchChromium } from "../tests/browser/chromium.js";

const [vesper, profile, rounds] = process.argv.slice(2);
const times = {};
const note = (step, ms) => (times[step] ??= []).push(ms);

/** Runs in the page. It times an action up to the frame after the one that shows its result. */
async function timeInPage([kind, what]) {
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  if (kind === "button") [...document.querySelectorAll("button")].find((button) => button.textContent === what).click();
  if (kind === "click") document.querySelector(what).click();
  if (kind === "key") document.querySelector(".grid").dispatchEvent(new KeyboardEvent("keydown", { key: what }));
  if (kind === "state") location.hash += what;
  if (kind === "state" || kind === "button") {
    await Promise.race([new Promise((resolve) => addEventListener("hashchange", resolve, { once: true })), frame().then(frame)]);
  }
  do await frame();
  while (!document.querySelector(".panel[aria-busy=false]"));
  await new Promise((resolve) => setTimeout(resolve));
  const error = document.querySelector(".notice.error");
  if (error) throw new Error(error.textContent);
  return performance.now() - start;
}

/** Runs in the page. The time of each frame, while the tree scrolls ten rows a frame. */
async function scrollInPage() {
  const grid = document.querySelector(".grid");
  if (grid.ariaRowCount < 100_000) throw new Error(`The tree has only ${grid.ariaRowCount} rows.`);
  grid.scrollTop = grid.scrollHeight / 2;
  const stamps = [];
  for (let frame = 0; frame <= 120; frame++, grid.scrollTop += 240) stamps.push(await new Promise(requestAnimationFrame));
  return stamps.slice(1).map((stamp, index) => stamp - stamps[index]).sort((a, b) => a - b);
}

const tab = (name) => [name, "button", name];
const STEPS = [
  ...["Flame graph", "Functions"].map(tab),
  ["Select a function", "click", ".rows .row:nth-child(3)"],
  ["Sort by name", "button", "Function"],
  ...["Caller/callee", "Source", "Disassembly", "Modules", "Lines", "Processes", "Call tree", "Hot path"].map(tab),
  ["Invert", "button", "Invert"],
  ["Invert back", "button", "Invert"],
  ["Filter to half of the time", "state", "&from=15000000000&to=46000000000"],
  ["Remove that filter", "click", "button.chip"],
  ["Turn noise reduction off", "button", "Show everything"],
  ["Invert all of it", "button", "Invert"],
  ["Invert all of it back", "button", "Invert"],
  ["Go to the root", "key", "Home"],
  ["Open all 200,000 rows", "key", "*"],
];

const browser = await launchChromium();
for (let round = 0; round < rounds; round++) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const start = performance.now();
  const server = spawn(vesper, ["view", "--no-browser", profile], { stdio: ["ignore", "pipe", "ignore"] });
  try {
    const [address] = await once(createInterface(server.stdout), "line");
    await page.goto(address, { waitUntil: "commit" });
    await page.evaluate(timeInPage, []);
    note("The summary, from the start of `vesper view`", performance.now() - start);
    for (const [step, ...action] of STEPS) note(step, await page.evaluate(timeInPage, action));
    const frames = await page.evaluate(scrollInPage);
    note("A frame while scrolling them: median", frames[60]);
    note("A frame while scrolling them: 95th percentile", frames[114]);
  } finally {
    server.kill();
    await page.close();
  }
}
await browser.close();
console.log(JSON.stringify(times));
