import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";

import { equalSoon, namesOf, number, openTab, rowsOf } from "./phases.js";
import { openPage, repository, Scratch } from "./support.js";

test("a memory profile shows its heap, its leaks, its sizes and their lifetimes", async (t) => {
  const scratch = new Scratch();
  copyFileSync(`${repository}/tests/programs/memory/known.h`, scratch.path("known.h"));
  scratch.compile("memory/known.c", "known", ["-ldl"]);
  scratch.vesper("record", "--method", "memory", "-o", "heap.vsp", "--", "./known", "heap");
  const page = await openPage(t, await scratch.view("heap.vsp"));
  assert.equal(await page.getByRole("region", { name: "Live at the end" }).getByRole("link").first().innerText(), "after_peak");
  await page.getByRole("region", { name: "Timeline" }).getByText("up to 8.39 MB", { exact: true }).waitFor();

  await openTab(page, "Allocations");
  await page.getByRole("button", { name: "Hot path" }).click();
  await equalSoon(() => namesOf(page, "Allocations", (row) => row.isHot), ["512-1024 KiB", "_start", "peaks"]);
  await openTab(page, "Lifetimes");
  const small = (await rowsOf(page, "Lifetimes")).find((row) => row.Type === "17-32 B");
  assert.deepEqual([small.Instances, small["Short lived"], small["Live instances"]].map(number), [1001, 1000, 1]);
});
