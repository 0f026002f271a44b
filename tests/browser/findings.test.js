import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { openPage, repository, Scratch } from "./support.js";

test("the summary shows each finding once, with a command that a click selects", async (t) => {
  const scratch = new Scratch();
  execFileSync("cc", [`${repository}/tests/programs/waiting/faults.c`, "-o", "faults", "-w", "-O2", "-g", "-pthread"], { cwd: scratch.folder });
  scratch.vesper("record", "--event", "wall", "-o", "locks.vsp", "--", "./faults", "contending", "<b>");
  const [{ text, command }] = JSON.parse(scratch.vesper("report", "locks.vsp", "--format", "json")).findings;
  const page = await openPage(t, await scratch.view("locks.vsp"));
  await page.getByRole("region", { name: "Findings" }).getByText(command, { exact: true }).click();
  assert.equal((await page.evaluate("getSelection().toString()")).trim(), command);
  assert.equal(await page.getByText(text).count(), 1);
  await page.getByRole("region", { name: "About the data" }).getByText(/% for a lock/).waitFor();
});
