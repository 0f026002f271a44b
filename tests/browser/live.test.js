import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import { scratch } from "./phases.js";
import { openPage } from "./support.js";

test("a profile that is still being written shows as live, and grows", async (t) => {
  scratch.vesper("session", "start", "-o", "live.vsp");
  try {
    const page = await openPage(t, `${await scratch.view("live.vsp")}&view=functions`);
    await page.locator(".panel[aria-busy=false]").waitFor();
    await once(spawn(scratch.path(".vesper"), ["session", "launch", "--", "./phases"], { ...scratch.options, stdio: "ignore" }), "exit");
    await page.getByRole("grid").getByText("lookup", { exact: true }).waitFor();
    await page.getByText("Live", { exact: true }).waitFor();
  } finally {
    scratch.vesper("session", "stop");
  }
});
