import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { equalSoon, HOSTILE, namesOf, openTab, reported, rowsOf, scratch } from "./phases.js";
import { openPage } from "./support.js";

async function openReport(t, name, ...words) {
  scratch.vesper("report", "--format", "html", "-o", name, ...words);
  const page = await openPage(t, pathToFileURL(scratch.path(name)).href, { offline: true });
  await page.locator(".panel[aria-busy=false]").waitFor();
  return page;
}

test("the one-file report has every view offline, and says what it lacks", async (t) => {
  const page = await openReport(t, "all.html", "sampled.vsp");
  for (const name of await page.getByRole("tab").allTextContents()) {
    await openTab(page, name);
    assert.deepEqual(await page.locator("img, b, i, .notice.error").allTextContents(), [], name);
  }
  await openTab(page, "Source");
  assert.match((await rowsOf(page, "Source")).find((row) => row.isSelected).Source, /hashing/);
  await openTab(page, "Call tree");
  await page.getByRole("button", { name: "Noise reduction…" }).click();
  await page.getByRole("checkbox", { name: "Trim" }).uncheck();
  await page.getByRole("button", { name: "Apply" }).click();
  await page.waitForURL(/trim=off&fold=off/);
  await page.getByRole("button", { name: "Invert" }).click();
  await equalSoon(async () => (await namesOf(page, "Call tree", (row) => row.level === 2))[0], "hash");

  await page.goto(`${page.url()}&from=1000`);
  assert.match(await page.getByRole("alert").textContent(), /need vesper view/);
});

test("the one-file report applies the command's filters, and keeps names as text", async (t) => {
  const page = await openReport(t, "part.html", "renamed.vsp", "--view", "functions", "--from", "mark:1");
  const names = await namesOf(page, "Functions");
  assert.deepEqual(names, reported("renamed.vsp", "functions", "--from", "mark:1").rows.map((row) => row.function));
  assert.ok(names.includes(HOSTILE) && !names.includes("parse"));
  await page.getByText("--from mark:1", { exact: true }).waitFor();
  assert.equal(await page.title(), "renamed.vsp · Vesper");
});

test("a long table keeps its first rows findable, and draws the rest as they come in sight", async (t) => {
  // A real report, whose table of modules is made longer.
  const [before, data, after] = scratch.vesper("report", "sampled.vsp", "--format", "html", "--view", "modules").split(/(?<=id="report">)([^<]*)/);
  const report = JSON.parse(data);
  const table = report.answers.find(([question]) => question.view === "modules")[1];
  table.rows = 100_000;
  table.data.module = Array.from({ length: table.rows }, (_, row) => `module${row}`);
  writeFileSync(scratch.path("long.html"), before + JSON.stringify(report).replaceAll("<", "\\u003c") + after);

  const page = await openPage(t, pathToFileURL(scratch.path("long.html")).href);
  await equalSoon(() => page.evaluate(() => document.querySelector(".rows")?.textContent.includes("module1000")), true);
  await page.keyboard.press("End");
  assert.match(await page.locator(".row[aria-selected=true]").textContent(), /module99999/);
  assert.ok((await page.locator(".row").count()) < 6000);
});
