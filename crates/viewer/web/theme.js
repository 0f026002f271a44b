import { h } from "./dom.js";

/** Switches between light and dark. Until it is pressed, the system's choice holds. */
export function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    root.dataset.theme = localStorage.getItem("vesper-theme") ?? (system.matches ? "dark" : "light");
    dispatchEvent(new Event("themechange"));
  };
  system.addEventListener("change", apply);
  apply();
  const onclick = () => {
    localStorage.setItem("vesper-theme", root.dataset.theme === "dark" ? "light" : "dark");
    apply();
  };
  return h("button", { class: "quiet", "aria-label": "Light or dark", title: "Light or dark", onclick }, "◐");
}
