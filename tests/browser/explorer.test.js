import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { openPage, Scratch } from "./support.js";

async function explorer(t, toml) {
  const scratch = new Scratch();
  scratch.compile("projects/till.c", "till");
  const write = (text) => writeFileSync(scratch.path("vesper.toml"), text);
  if (toml) write(toml);
  if (toml && scratch.options.uid) chownSync(scratch.path("vesper.toml"), scratch.options.uid, scratch.options.gid);
  const page = await openPage(t, await scratch.view());
  const card = page.getByRole("article", { name: /^Recording of/ }).first();
  return { scratch, page, card, write, saved: () => readFileSync(scratch.path("vesper.toml"), "utf8") };
}

const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const see = (scope, text) => scope.getByText(text, { exact: true }).first().waitFor();
const isAlive = (pid) => existsSync(`/proc/${pid}`);

test("a newcomer gets from the wizard to a source line", async (t) => {
  const { page, card, saved } = await explorer(t);
  await press(page, "Start the wizard");
  await page.getByRole("radio", { name: /^A program/ }).check();
  await press(page, "Next");
  // Until this step is drawn, "Program" also matches the last one's choices.
  await page.getByLabel("Arguments").fill("'<img src=x>' $(date)");
  await page.getByLabel("Program").fill("till.c");
  await press(page, "Next");
  await page.getByRole("alert").getByText("till.c is not executable").waitFor();
  await page.getByLabel("Program").fill("till");
  await page.keyboard.press("Enter");
  await page.getByRole("radio", { name: /^sample.*Start here/, checked: true }).waitFor();
  await press(page, "Back");
  await page.getByLabel("Arguments").waitFor();
  assert.equal(await page.getByLabel("Program").inputValue(), "till");
  await press(page, "Next");
  await see(page, "How should Vesper measure it?");
  await press(page, "Next");
  await press(page, "Save and launch");

  await see(card, "Saved");
  assert.equal(saved(), '[[target]]\nname = "till"\ncommand = ["./till", "<img src=x>", "$(date)"]\nmethod = "sample"\n');
  assert.match(await card.getByRole("log").textContent(), /argument \[<img src=x>\]\nargument \[\$\(date\)\]/);
  await card.getByRole("link", { name: "Open profile" }).click();
  await page.getByRole("link", { name: "count_coins", exact: true }).first().click();
  await page.getByRole("row", { name: /sum \+= coin; \/\* costly/ }).waitFor();
});

test("a launched target is paused, marked, resumed and stopped, and then detached", async (t) => {
  const { scratch, page, card } = await explorer(t, "[[target]]\nname = 'till'\ncommand = ['./till', 'serve']\n");
  const launch = async () => {
    await press(page, "Launch");
    await see(card, "Recording");
    await see(card, "count_coins");
    return (await card.getByRole("log").textContent()).match(/process (\d+)/)[1];
  };
  const first = await launch();
  await press(card, "Pause");
  await see(card, "Paused");
  await card.getByLabel("Text of the mark").fill("<b>rush</b> hour");
  await press(card, "Mark");
  await card.getByText("1 mark").waitFor();
  await press(card, "Resume");
  await see(card, "Recording");
  await press(card, "Stop");
  await see(card, "Saved");
  assert.ok(!isAlive(first));
  const marks = JSON.parse(scratch.vesper("report", "--view", "marks", "--format", "json")).rows;
  assert.ok(marks.some(({ id, text }) => id === 1 && text === "<b>rush</b> hour"));

  const second = await launch();
  await press(card, "Detach");
  await see(card, "Saved, still running");
  assert.ok(isAlive(second));
  await press(card, "End the program");
  await press(card, "Dismiss");
  await card.waitFor({ state: "detached" });
  const links = page.getByRole("article", { name: "Target till" }).getByRole("link");
  assert.deepEqual(await links.allTextContents(), ["till-2.vsp", "till-1.vsp"]);
});

test("processes are picked from a list, and run on after they are detached", async (t) => {
  const { scratch, page, card } = await explorer(t);
  const tills = ["first", "second"].map((word) => spawn("./till", ["serve", scratch.path(word)], { ...scratch.options, stdio: "ignore" }));
  t.after(() => tills.forEach((till) => till.kill()));
  for (const [scope, button, word] of [[page, "Attach to a process…", "first"], [card, "Attach…", "second"]]) {
    await press(scope, button);
    await page.getByRole("searchbox").fill(scratch.path(word));
    await press(page.getByRole("dialog"), "Attach");
  }
  await card.getByRole("row").nth(1).waitFor();
  await see(card, "count_coins");
  for (const till of tills) {
    const row = card.getByRole("row", { name: `till ${till.pid}` });
    await press(row, "Detach");
    await row.waitFor({ state: "hidden" });
  }
  await see(card, "Saved");
  await page.getByRole("region", { name: "Other profiles" }).getByRole("link", { name: "till-1.vsp" }).waitFor();
  writeFileSync(scratch.path("closing"), "");
  assert.deepEqual(await Promise.all(tills.map((till) => once(till, "exit"))), [[0, null], [0, null]]);
});

test("the method and the properties are saved among the user's comments", async (t) => {
  const toml = "# Ours.\r\n[[target]]\r\nname = 'till'\r\ncommand = ['./gone'] # for now\r\nfrequency = 500\r\n";
  const { page, card, saved, write } = await explorer(t, toml);
  await press(page, "Launch");
  await card.getByRole("alert").getByText("Cannot run ./gone").waitFor();

  await page.getByLabel("Method").selectOption("instrument");
  await see(page, "Kept for other methods: frequency");
  await press(page, "Properties…");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("command").fill("./till");
  await dialog.getByLabel("env").fill("SHOP=corner shop");
  await dialog.getByLabel("frequency").fill("often");
  await press(dialog, "Save");
  await dialog.getByRole("alert").getByText('frequency cannot be "often"').waitFor();
  await dialog.getByLabel("frequency").fill("500");
  write(`${saved()}# Typed meanwhile.\r\n`);
  await press(dialog, "Save");
  await dialog.waitFor({ state: "detached" });
  const added = 'method = "instrument"\r\nenv = { SHOP = "corner shop" }\r\n# Typed meanwhile.\r\n';
  assert.equal(saved(), toml.replace("'./gone'", '"./till"') + added);

  await press(page, "Launch");
  await card.getByRole("log").getByText("shop corner shop").waitFor();
  await page.getByRole("row", { name: "till-1.vsp instrument" }).waitFor();
  await see(card, "Saved");
  await press(page, "Properties…");
  await press(page, "Remove…");
  await press(page, "Remove");
  await page.getByRole("region", { name: "Other profiles" }).getByRole("link", { name: "till-1.vsp" }).waitFor();
  assert.equal(saved(), "# Ours.\r\n# Typed meanwhile.\r\n");
  write(toml.replace("frequency", "frequncy"));
  await page.getByRole("alert").getByText("line 5: a target has no key frequncy. Did you mean frequency?").waitFor();
});
