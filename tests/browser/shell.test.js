import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage, Scratch } from "./support.js";

test("the theme follows the system until the user chooses one", async (t) => {
  const page = await openPage(t, await new Scratch().view(), { colorScheme: "dark" });
  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  assert.equal(await scheme(), "dark");
  await page.getByRole("button", { name: "Light or dark" }).click();
  await page.reload();
  assert.equal(await scheme(), "light");
});
