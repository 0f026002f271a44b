import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage, Scratch } from "./support.js";

test("two profiles are compared in a table and a flame graph", async (t) => {
  const scratch = new Scratch();
  for (const [name, more] of [["old", 0], ["new", 10]]) {
    scratch.compile("comparing/shop.c", name, [`-DMORE=${more}`]);
    scratch.vesper("record", "--method", "instrument", "--timing", "counts", "-o", `${name}.vsp`, `./${name}`);
  }
  const page = await openPage(t, await scratch.view("new.vsp", "--baseline", "old.vsp"));
  const first = page.getByRole("grid", { name: "Changes" }).getByRole("row").nth(1);
  await first.waitFor();
  assert.match(await first.textContent(), /^lookupup\+100\+10\.0%1,0001,100/);
  await page.getByText("new › main › import › lookup").waitFor();

  await page.getByRole("tab", { name: "Flame graph" }).click();
  const canvas = page.locator("canvas");
  await canvas.hover({ position: { x: 100, y: 70 } });
  await page.getByText("own 600 → 700, +100 (+16.7%), up").waitFor();
  const [red, , blue] = await canvas.evaluate((it) => [...it.getContext("2d").getImageData(200, 62, 1, 1).data]);
  assert.ok(red > blue + 100);

  await page.getByRole("button", { name: "Swap" }).click();
  await page.getByText("lookup: calls 1,100 → 1,000").waitFor();
  await page.getByLabel("Baseline", { exact: true }).selectOption("");
  await page.getByRole("tab", { name: "Summary" }).waitFor();
});
