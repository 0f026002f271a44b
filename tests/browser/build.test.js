import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { equalSoon, namesOf, openTab } from "./phases.js";
import { openPage, Scratch } from "./support.js";

test("a build shows its programs, its idle cores, and each process on a timeline", async (t) => {
  const scratch = new Scratch();
  writeFileSync(scratch.path("Makefile"), "all: a b\n\t@sleep 0.4\na b:\n\t@sleep 0.05 && echo '<b>$@</b>' >/dev/null\n");
  scratch.vesper("record", "-o", "make.vsp", "--", "make", "-j2");
  const { rows, build } = JSON.parse(scratch.vesper("report", "make.vsp", "--view", "build", "--format", "json"));
  const page = await openPage(t, await scratch.view("make.vsp"));
  const programs = page.getByRole("region", { name: "Programs" }).getByRole("button");
  await equalSoon(() => programs.allInnerTexts(), build.programs.map(({ name }) => name));

  await openTab(page, "Build");
  const names = await namesOf(page, "Build");
  assert.equal(names.length, rows.length);
  assert.ok(names.some((name) => name.includes("<b>a</b>")));
  const bars = page.locator(".life span");
  const [all, last] = [await bars.first().boundingBox(), await bars.last().boundingBox()];
  const share = rows.at(-1).wall_ns / rows[0].wall_ns;
  assert.ok(Math.abs(last.width / all.width - share) < 0.02 && last.x > all.x, JSON.stringify({ all, last, share }));

  await programs.getByText("make", { exact: true }).click();
  await equalSoon(() => namesOf(page, "Build"), ["make -j2"]);
  await page.getByRole("region", { name: "Idle cores" }).getByRole("button", { name: "sleep 0.4" }).click();
  await equalSoon(async () => (await namesOf(page, "Build")).at(-1), "sleep 0.4");
  assert.match(page.url(), /from=\d+/);
});
