import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";

import { equalSoon, namesOf } from "./phases.js";
import { openPage, repository, Scratch } from "./support.js";

test("a profile of contention has each thread's waits, and a wait leads to its lock", async (t) => {
  const scratch = new Scratch();
  copyFileSync(`${repository}/tests/programs/contention/scene.h`, scratch.path("scene.h"));
  scratch.compile("contention/known.c", "known");
  scratch.vesper("record", "--method", "contention", "-o", "locks.vsp", "--", "./known");
  const page = await openPage(t, await scratch.view("locks.vsp"));
  await page.getByRole("region", { name: "Holding while others waited" }).getByRole("link", { name: "holds_prices", exact: true }).waitFor();
  const timeline = page.getByRole("region", { name: "Timeline" });
  assert.equal(await timeline.locator(".waits .blocked").count(), 6);
  await timeline.getByRole("img", { name: /for prices, by waits_prices$/ }).click();
  await equalSoon(() => namesOf(page, "Resources", (row) => row.isSelected), ["prices"]);
});
