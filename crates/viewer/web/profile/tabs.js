import { h } from "../dom.js";
import { go } from "../router.js";

/** @param {import("./types.js").Overview["views"]} views */
export function tabList(views) {
  const tabs = views.map(({ name, title }, index) => {
    const key = index < 10 && String((index + 1) % 10);
    return h("button", { role: "tab", "data-key": key, onclick: () => go({ view: name, sort: null }) }, title);
  });
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const at = tabs.findIndex((tab) => tab === event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    tabs.at(to)?.focus();
    tabs.at(to)?.click();
  };
  return {
    element: h("div", { class: "tabs", role: "tablist", "aria-label": "Views", onkeydown }, tabs),
    update(/** @type {string} */ view) {
      tabs.forEach((tab, index) => {
        const isShown = views[index].name === view;
        if (isShown && tab.tabIndex < 0) tab.scrollIntoView({ block: "nearest", inline: "nearest" });
        tab.setAttribute("aria-selected", String(isShown));
        tab.tabIndex = isShown ? 0 : -1;
      });
    },
  };
}
