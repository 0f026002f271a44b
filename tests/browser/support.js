import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, copyFileSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

import { launchChromium } from "./chromium.js";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
const built = resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "debug/vesper");
const nobody = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

const cleanups = [];
after(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

/** A folder to build and record in. Under root, Vesper runs as `nobody`, since users are not root. */
export class Scratch {
  constructor() {
    this.folder = realpathSync(mkdtempSync(join(tmpdir(), "vesper-")));
    chmodSync(this.folder, 0o755);
    if (nobody.uid) chownSync(this.folder, nobody.uid, nobody.gid);
    copyFileSync(built, this.path(".vesper"));
    const env = { PATH: process.env.PATH, HOME: this.folder, VESPER_SESSION: basename(this.folder) };
    for (const name of ["VESPER_WEB_DIR", "DOTNET_ROOT"]) if (process.env[name]) env[name] = process.env[name];
    /** For `spawn`, to run a program as the ordinary user. */
    this.options = { cwd: this.folder, env, ...nobody };
    cleanups.push(() => rmSync(this.folder, { recursive: true }));
  }

  path(name) {
    return join(this.folder, name);
  }

  /** Copies a file of `tests/programs` here, so that its source may be shown, and builds it. */
  compile(source, output, flags = []) {
    copyFileSync(join(repository, "tests/programs", source), this.path(basename(source)));
    execFileSync("cc", [basename(source), "-o", output, "-O2", "-g", "-pthread", ...flags], { cwd: this.folder });
  }

  /** Runs a command, which must succeed, and returns its output. */
  vesper(...words) {
    return execFileSync(this.path(".vesper"), words, { ...this.options, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
  }

  /** Starts `vesper view`, which runs until the tests end, and returns its address. */
  async view(...words) {
    const options = { ...this.options, stdio: ["ignore", "pipe", "pipe"] };
    const server = spawn(this.path(".vesper"), ["view", "--no-browser", ...words], options);
    let errors = "";
    server.stderr.on("data", (text) => (errors += text));
    const ended = once(server, "exit");
    cleanups.push(() => (server.kill("SIGTERM"), ended));
    const [address] = await Promise.race([once(createInterface(server.stdout), "line"), ended]);
    assert.match(String(address), /^http:/, errors);
    return address;
  }
}

let browser;

/** A page for one test, which fails if the page throws or breaks its security policy. */
export async function openPage(test, address, options = {}) {
  browser ??= launchChromium().then((launched) => (cleanups.push(() => launched.close()), launched));
  const context = await (await browser).newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}
