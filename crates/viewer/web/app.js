// The shell: the bar at the top, and the page that the address names.

import { errorNotice, fill, h } from "./dom.js";
import { onChange, state } from "./router.js";
import { themeButton } from "./theme.js";

/**
 * @typedef {object} Page
 * @property {(state: import("./router.js").State) => unknown} update Is called at first, and at each change.
 * @property {() => void} [close]
 */

const isOneFile = Boolean(document.getElementById("report"));
const main = h("main");
const heading = h("div", { class: "heading" });
const explorer = !isOneFile && h("a", { class: "button quiet", href: "#" }, "Explorer");
const baselines = h("div", { class: "baselines" });
const bar = h("header", { class: "bar" }, h("span", { class: "brand" }, "Vesper"), heading, baselines, explorer, themeButton());
document.body.append(bar, main);

/** @type {{profile?: string, base?: string, page: Promise<Page>} | undefined} */
let shown;

/**
 * @param {string | undefined} profile
 * @param {string | undefined} base
 */
async function open(profile, base) {
  const container = h("div", { class: profile ? "profile" : "explorer" });
  fill(main, container);
  fill(heading);
  document.title = "Vesper";
  if (!isOneFile) await (await import("./compare/picker.js")).offerBaselines(baselines, profile, base);
  if (profile && base) return (await import("./compare/index.js")).open(container, heading, profile, base);
  if (profile) return (await import("./profile/index.js")).open(container, heading, profile);
  return (await import("./explorer/index.js")).open(container);
}

async function route() {
  const { profile, base } = isOneFile ? { profile: "0" } : state();
  if (!shown || shown.profile !== profile || shown.base !== base) {
    shown?.page.then((page) => page.close?.(), () => {});
    shown = { profile, base, page: open(profile, base) };
  }
  const mine = shown;
  try {
    const page = await mine.page;
    if (shown === mine) await page.update(state());
  } catch (error) {
    if (shown !== mine) return;
    mine.page.then((page) => page.close?.(), () => {});
    shown = undefined;
    fill(main, errorNotice(error));
  }
}

onChange(route);
route();
