import assert from "node:assert/strict";
import { test } from "node:test";

import { equalSoon, eventually, HOSTILE, namesOf, number, openProfile, openTab, reported, rowNamed, rowsOf } from "./phases.js";

const SAMPLES = "&columns=exclusive_samples,inclusive_samples";
const figures = (rows) => rows.map((row) => [row.name, number(row["Own samples"]), number(row["Total samples"])]);
const expected = ({ rows }) => rows.map((row) => [row.function, row.exclusive_samples, row.inclusive_samples]);

test("the summary leads to the hot line, and Back returns", async (t) => {
  const page = await openProfile(t, "sampled.vsp", SAMPLES);
  const path = page.getByRole("region", { name: "Hot path" }).getByRole("link");
  assert.deepEqual(await path.allTextContents(), reported("sampled.vsp", "summary").hot_path.map((row) => row.function));
  assert.match(await page.getByRole("region", { name: "About the data" }).innerText(), /\d samples.*none lost/);

  await page.getByRole("link", { name: "hash", exact: true }).first().click();
  const [hottest] = reported("sampled.vsp", "lines", "--function", "hash").rows;
  const [line] = (await rowsOf(page, "Source")).filter((row) => row.isSelected);
  assert.deepEqual([number(line.Line), number(line["Own samples"])], [hottest.line, hottest.exclusive_samples]);
  assert.match(line.Source, /hashing/);
  await page.goBack();
  await path.first().waitFor();
});

test("tables have the figures of vesper report, and sort, search and choose columns", async (t) => {
  const page = await openProfile(t, "sampled.vsp", `&view=functions${SAMPLES}`);
  assert.deepEqual(figures(await rowsOf(page, "Functions")), expected(reported("sampled.vsp", "functions")));
  await page.getByRole("button", { name: "Total samples" }).click();
  const totals = reported("sampled.vsp", "functions", "--metric", "inclusive_samples").rows.map((row) => row.inclusive_samples);
  await equalSoon(async () => figures(await rowsOf(page, "Functions")).map((row) => row[2]), totals);

  await page.getByRole("searchbox").fill("LOOK");
  // A stray sample may fall in the loader's look-ups.
  await equalSoon(() => namesOf(page, "Functions", (row) => !row.Module.startsWith("ld-linux")), ["lookup"]);
  await page.getByRole("button", { name: "Columns…" }).click();
  await page.getByRole("checkbox", { name: "Module" }).uncheck();
  await page.keyboard.press("Escape");
  await equalSoon(async () => "Module" in (await rowsOf(page, "Functions"))[0], false);

  await page.getByRole("searchbox").fill("");
  // It is off there anyway, and turning it off here must not turn it on.
  await openTab(page, "Disassembly");
  assert.ok(!("Module" in (await rowsOf(page, "Disassembly"))[0]));
  await openTab(page, "Functions");
  await page.getByRole("checkbox", { name: "Just My Code" }).check();
  const mine = expected(reported("sampled.vsp", "functions", "--just-my-code")).sort();
  await equalSoon(async () => figures(await rowsOf(page, "Functions")).sort(), mine);
});

test("modules, lines, disassembly and processes agree with vesper report", async (t) => {
  const page = await openProfile(t, "sampled.vsp", `&view=modules${SAMPLES}`);
  const own = async (label, key) => (await rowsOf(page, label)).map((row) => [row[key], number(row["Own samples"])]);
  const ownOf = (key, ...words) => reported("sampled.vsp", ...words).rows.map((row) => [String(row[key] ?? ""), row.exclusive_samples]);
  assert.deepEqual(await own("Modules", "Module"), ownOf("module", "modules"));
  await openTab(page, "Lines");
  assert.deepEqual(await own("Lines", "Line"), ownOf("line", "lines"));
  await openTab(page, "Disassembly");
  assert.deepEqual((await own("Disassembly", "Address")).sort(), ownOf("address", "instructions", "--function", "hash").sort());
  await openTab(page, "Processes");
  const [{ name, exclusive_samples: samples, threads }] = reported("sampled.vsp", "processes").rows;
  assert.deepEqual(await own("Processes", "Name"), [[name, samples], ...threads.map((thread) => [thread.name, thread.samples])]);
});

test("the tree expands its hot path, takes a root, inverts, and reduces noise", async (t) => {
  const page = await openProfile(t, "sampled.vsp", `&view=call-tree&trim=off&fold=off${SAMPLES}`);
  await page.getByRole("button", { name: "Hot path" }).click();
  const hotPath = (...flags) => reported("sampled.vsp", "hot-path", ...flags).rows.map((row) => row.function);
  const hot = () => namesOf(page, "Call tree", (row) => row.isHot);
  assert.deepEqual(await hot(), hotPath());
  await rowNamed(page, "load").click();
  await page.getByRole("button", { name: "Hot path" }).click();
  assert.deepEqual(await hot(), hotPath("--root", "load"));

  const whole = async (...flags) => {
    await page.keyboard.press("Home");
    await page.keyboard.press("*");
    assert.deepEqual(figures(await rowsOf(page, "Call tree")), expected(reported("sampled.vsp", "call-tree", ...flags)));
  };
  await rowNamed(page, "hash").click();
  await page.getByRole("button", { name: "Set root" }).click();
  await eventually(() => whole("--root", "hash"));
  await page.getByRole("button", { name: "Invert" }).click();
  await eventually(() => whole("--root", "hash", "--invert"));
  await page.goBack();
  await page.locator("button[aria-pressed=false]", { hasText: "Invert" }).waitFor();
  await page.getByRole("button", { name: "Reset root" }).click();

  await page.getByRole("button", { name: "Noise reduction…" }).click();
  for (const [name, threshold] of [["Trim", "20"], ["Fold", "3"]]) {
    await page.getByRole("checkbox", { name }).check();
    await page.getByRole("group", { name }).getByLabel("Threshold").fill(threshold);
  }
  await page.getByRole("button", { name: "Apply" }).click();
  await page.getByText(/hides \d+ subtrees under 20%/).waitFor();
  await page.getByRole("treegrid").focus();
  await eventually(() => whole("--trim", "20", "--fold", "3"));
});

test("the hot path and the keyboard reach a folded function", async (t) => {
  const page = await openProfile(t, "sampled.vsp", "&view=call-tree");
  const status = page.locator(".status strong");
  await page.keyboard.press("h");
  await equalSoon(() => status.textContent(), "hash");
  const row = page.locator(".row[aria-selected]");
  const [first, second] = [await row.locator(".name").textContent(), (await row.locator(".folded").getAttribute("title")).split("\n")[0]];
  await row.locator(".name").click();
  await equalSoon(() => status.textContent(), first);
  await page.keyboard.press("ArrowRight");
  await equalSoon(() => status.textContent(), second);
});

test("the timeline and the marks filter every view, and a link keeps that", async (t) => {
  const page = await openProfile(t, "sampled.vsp", `&view=functions&lanes=on${SAMPLES}`);
  const agrees = (...flags) => equalSoon(async () => figures(await rowsOf(page, "Functions")), expected(reported("sampled.vsp", "functions", ...flags)));
  const box = await page.locator(".lane.all svg").boundingBox();
  await page.mouse.move(box.x + box.width * 0.05, box.y + 30);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.3, box.y + 30);
  await page.mouse.up();
  await page.waitForURL(/to=/);
  const [from, to] = ["from", "to"].map((key) => new URLSearchParams(page.url()).get(key));
  assert.ok(Math.abs(to / reported("sampled.vsp", "summary").run.duration_ns - 0.3) < 0.02);
  await agrees("--from", `${from}ns`, "--to", `${to}ns`);
  await page.reload();
  await agrees("--from", `${from}ns`, "--to", `${to}ns`);
  await page.getByTitle("Remove this filter").click();

  await page.getByRole("button", { name: /auditor/ }).click();
  await agrees("--thread", "*auditor*");
  await page.goBack();
  await openTab(page, "Marks");
  await rowNamed(page, "<i>loaded</i>").getByRole("button", { name: "From here" }).click();
  await openTab(page, "Functions");
  await agrees("--from", "mark:1");
  assert.ok(!(await namesOf(page, "Functions")).includes("parse"));
});

test("the keyboard reaches the views, and a selected function stays selected", async (t) => {
  const page = await openProfile(t, "sampled.vsp", SAMPLES);
  const status = page.locator(".status strong");
  await page.keyboard.press("5");
  await page.getByRole("grid", { name: "Functions" }).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("hash");
  await page.keyboard.press("Enter");
  await page.keyboard.press("ArrowDown");
  await equalSoon(() => status.textContent(), "hash");
  await page.getByRole("searchbox").fill("");
  await page.keyboard.press("Enter");

  await page.keyboard.press("4");
  const calls = reported("sampled.vsp", "caller-callee", "--function", "hash");
  assert.deepEqual(figures(await rowsOf(page, "Called by")), expected({ rows: calls.rows.filter((row) => row.role === "caller") }));
  await page.keyboard.press("3");
  assert.match((await rowsOf(page, "Call tree")).find((row) => row.isSelected).Function, /hash$/);

  await page.keyboard.press("2");
  await page.getByRole("application").waitFor();
  await page.keyboard.press("ArrowUp");
  await equalSoon(() => status.textContent(), "lookup");
  await page.keyboard.press("Enter");
  await page.waitForURL(/zoom=/);
  await page.keyboard.press("8");
  await page.getByRole("heading", { name: "lookup", exact: true }).waitFor();
});

test("a flame graph's box is as wide as its share, and zooms", async (t) => {
  const page = await openProfile(t, "sampled.vsp", "&view=flame");
  const { rows, totals } = reported("sampled.vsp", "call-tree");
  const serve = rows.find((row) => row.function === "serve");
  const box = await page.locator("canvas").boundingBox();
  const [edge, y] = [box.x + (box.width * serve.inclusive_samples) / totals.samples, box.y + serve.depth * 20 + 10];
  const nameAt = async (x) => (await page.mouse.move(x, y), page.locator(".tip strong").textContent());
  assert.deepEqual([await nameAt(edge - 3), await nameAt(edge + 3)], ["serve", "load"]);
  await page.mouse.dblclick(edge + 3, y);
  await equalSoon(() => nameAt(box.x + 5), "load");
});

test("an instrumented run has its own lists and columns, with estimates marked", async (t) => {
  const page = await openProfile(t, "calls.vsp");
  await page.getByRole("region", { name: "Most Called Functions" }).waitFor();
  await openTab(page, "Functions");
  const rows = await rowsOf(page, "Functions");
  const isEstimate = (row) => row.application_exclusive_ns > 0 && row.estimated.includes("application_exclusive_ns");
  const all = reported("calls.vsp", "functions").rows;
  assert.ok(all.some(isEstimate));
  assert.deepEqual(
    rows.map((row) => [row.name, number(row.Calls), row["Own application"].startsWith("~")]),
    all.map((row) => [row.function, row.calls, isEstimate(row)]),
  );
  await page.getByLabel("Metric").selectOption("calls");
  await equalSoon(() => namesOf(page, "Functions"), reported("calls.vsp", "functions", "--metric", "calls").rows.map((row) => row.function));
});

test("names, marks and source stay text in every view", async (t) => {
  for (const file of ["renamed.vsp", "sampled.vsp"]) {
    const page = await openProfile(t, file);
    for (const name of await page.getByRole("tab").allTextContents()) {
      await openTab(page, name);
      assert.equal(await page.locator("img, b, i, .notice.error").count(), 0, name);
    }
    await openTab(page, file === "renamed.vsp" ? "Functions" : "Source");
    await page.getByText(file === "renamed.vsp" ? HOSTILE : "</script><!-- <img").first().waitFor();
  }
});

test("an address that makes no sense gets a reason, and the page goes on", async (t) => {
  const page = await openProfile(t, "sampled.vsp", "&view=functions&from=List`1");
  assert.match(await page.getByRole("alert").textContent(), /from=List`1,/);
  await page.getByTitle("Remove this filter").click();
  assert.ok((await namesOf(page, "Functions")).includes("hash"));
});
