import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { openPage, repository, Scratch } from "./support.js";

const speedscope = pathToFileURL(join(repository, "node_modules/speedscope/dist/release/index.html")).href;

test("speedscope reads the exports, and a flame graph zooms", async (t) => {
  const scratch = new Scratch();
  const source = join(repository, "tests/programs/interchange/orders.c");
  execFileSync("cc", [source, "-o", scratch.path("orders"), "-O2", "-g", "-pthread"]);
  scratch.vesper("record", "--frequency", "1000", "--", "./orders");
  const only = ["--thread", "worker"];
  const { rows } = JSON.parse(scratch.vesper("report", "--view", "functions", "--format", "json", ...only));
  const samples = rows.find((row) => row.function === "tax").inclusive_samples;

  for (const [format, total] of [
    ["speedscope", `${samples}.00ms`],
    ["chrome", `${samples}.00ms`],
    ["folded", `${samples} (`],
  ]) {
    scratch.vesper("export", "--format", format, "-o", format, ...only);
    const page = await openPage(t, speedscope);
    await page.locator("input[type=file]").setInputFiles(scratch.path(format));
    await page.getByText("Sandwich").click();
    const row = await page.getByRole("row").filter({ hasText: /tax$/ }).innerText();
    assert.ok(row.trim().startsWith(total), `${format}: ${row}`);
  }

  scratch.vesper("export", "--format", "svg", "-o", "orders.svg");
  const page = await openPage(t, pathToFileURL(scratch.path("orders.svg")).href);
  const box = (name) => page.locator("#frames > g").filter({ hasText: new RegExp(`^${name} \\(`) }).locator("rect");
  await box("tax").dispatchEvent("click");
  assert.equal(Math.round(parseFloat(await box("tax").getAttribute("width"))), 100);
});
