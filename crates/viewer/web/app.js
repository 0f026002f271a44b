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
const bar = h("header", { class: "bar" }, h("span", { class: "brand" }, "Vesper"), heading, explorer, themeButton());
document.body.append(bar, main);

/** @type {{profile: string | undefined, page: Promise<Page>} | undefined} */
let shown;

/** @param {string | undefined} profile */
async function open(profile) {
  const container = h("div", { class: profile ? "profile" : "explorer" });
  fill(main, container);
  fill(heading);
  document.title = "Vesper";
  if (profile) return (await import("./profile/index.js")).open(container, heading, profile);
  return (await import("./explorer/index.js")).open(container);
}

async function route() {
  const profile = isOneFile ? "0" : state().profile;
  if (!shown || shown.profile !== profile) {
    shown?.page.then((page) => page.close?.(), () => {});
    shown = { profile, page: open(profile) };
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
