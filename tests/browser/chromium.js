import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("There is no chromium on PATH. Run scripts/web-tools.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
