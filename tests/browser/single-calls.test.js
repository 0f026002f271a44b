import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { equalSoon, eventually, namesOf, openTab } from "./phases.js";
import { openPage, repository, Scratch } from "./support.js";

test("the slowest calls say what differed, and the flame chart has each call", async (t) => {
  const scratch = new Scratch();
  execFileSync("cc", [`${repository}/tests/programs/single_calls/requests.c`, "-o", scratch.path("requests"), "-O2", "-g", "-pthread"]);
  scratch.vesper("record", "--method", "instrument", "--slowest", "handle", "--timeline", "-o", "slow.vsp", "--", "./requests", "serve");
  const page = await openPage(t, await scratch.view("slow.vsp"));
  await openTab(page, "Slowest calls");
  await page.getByRole("row").filter({ hasText: "in usleep, under flush" }).click();
  await equalSoon(async () => (await namesOf(page, "Call")).slice(0, 3), ["handle", "flush", "usleep"]);
  await page.getByRole("button", { name: "Typical call" }).click();
  await eventually(async () => assert.ok(!(await namesOf(page, "Call")).includes("flush")));

  await openTab(page, "Flame chart");
  await page.getByText("counted but not timed").waitFor();
  const box = await page.locator(".flame canvas").boundingBox();
  // The server's lane is the last, and the nap is its deepest call that is long.
  const tips = [];
  for (let share = 0.1; share < 1; share += 0.1) {
    await page.mouse.move(box.x + share * box.width, box.y + box.height - 10);
    tips.push(...(await page.locator(".tip:visible").allInnerTexts()));
  }
  assert.match(tips.join("\n"), /usleep\n(\d{3} ms|\d\.\d+ s), at/);
});
