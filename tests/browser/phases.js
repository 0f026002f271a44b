// The profiles that the viewer's tests share, and ways to read the page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";

import { openPage, repository, Scratch } from "./support.js";

export const HOSTILE = `</script><img src=x onerror="document.title='broken'">`;

export const scratch = new Scratch();
scratch.vesper("sdk", "sdk");
const linking = ["-Isdk/include", "-Lsdk/lib", "-lvesper", `-Wl,-rpath,${scratch.path("sdk/lib")}`];
scratch.compile("viewer/phases.c", "phases", [`-I${repository}/tests/programs`, ...linking]);
execFileSync("objcopy", ["--strip-debug", "--redefine-sym", `hostile=${HOSTILE}`, "phases", "renamed"], { cwd: scratch.folder });
scratch.vesper("record", "-o", "sampled.vsp", "--", "./phases");
scratch.vesper("record", "-o", "calls.vsp", "--method", "instrument", "--", "./phases");
scratch.vesper("record", "-o", "renamed.vsp", "--", "./renamed");

const FILES = ["sampled.vsp", "calls.vsp", "renamed.vsp"];
let server;

export async function openProfile(test, file, state = "") {
  server ??= scratch.view(...FILES);
  const page = await openPage(test, `${(await server).split("#")[0]}#profile=${FILES.indexOf(file)}${state}`);
  await page.locator(".panel[aria-busy=false]").waitFor();
  return page;
}

/** What `vesper report` says. */
export function reported(file, view, ...flags) {
  return JSON.parse(scratch.vesper("report", file, "--view", view, "--format", "json", ...flags));
}

/** Retries until the page has caught up. */
export async function eventually(check) {
  for (const end = Date.now() + 20_000; ; await setTimeout(20)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export function equalSoon(read, expected) {
  return eventually(async () => assert.deepEqual(await read(), expected));
}

export async function openTab(page, name) {
  await page.getByRole("tab", { name, exact: true }).click();
  await page.locator(`[role=tab][aria-selected=true]:text-is("${name}")`).waitFor();
  await page.locator(".panel[aria-busy=false]").waitFor();
}

/** A grid's rows, each by the titles of its columns. */
export function rowsOf(page, label) {
  return page.locator(`.grid[aria-label="${label}"]`).evaluate(async (grid) => {
    // Rows that are out of sight are drawn a moment later.
    const drawn = () => [...grid.querySelectorAll("[role=row]")];
    const isFilling = () => grid.isConnected && grid.ariaRowCount < 1000 && drawn().length < grid.ariaRowCount;
    for (let frame = 0; frame < 600 && isFilling(); frame++) await new Promise(requestAnimationFrame);
    const [titles, ...rows] = drawn();
    return rows.map((row) => ({
      ...Object.fromEntries([...row.children].map((cell, index) => [titles.children[index].textContent, cell.textContent])),
      name: row.querySelector(".name")?.textContent,
      level: Number(row.ariaLevel),
      isSelected: row.ariaSelected === "true",
      isHot: Boolean(row.querySelector(".flame-icon")),
    }));
  });
}

export async function namesOf(page, label, test = () => true) {
  return (await rowsOf(page, label)).filter(test).map((row) => row.name);
}

export function rowNamed(page, name) {
  return page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) });
}

export function number(text) {
  return Number(text.replace(/[,%·]/g, ""));
}
