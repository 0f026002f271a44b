import { h } from "../dom.js";
import { outcome, part } from "./parts.js";
import { profileTable } from "./profiles.js";
import { openProperties } from "./properties.js";

/** @typedef {import("./types.js").Target & {isRunning: boolean}} Target */

/**
 * @param {import("./types.js").Key[]} keys
 * @param {import("./types.js").Send} send
 */
export function targetCard(keys, send) {
  const methods = keys.find((key) => key.name === "method")?.choices ?? [];
  const [result, profiles] = [outcome(), profileTable()];

  const head = part(h("div"), (/** @type {Target} */ target) => {
    const { name, properties, left_out } = target;
    const changeMethod = async () => {
      const change = { key: "method", from: properties.method ?? "", to: method.value };
      await result.run(() => send("change", { target: name, changes: [change] }));
      // If the change was saved, this element has been replaced.
      method.value = target.method;
    };
    const method = h("select", { onchange: changeMethod },
      methods.map(({ value, label, detail }) => h("option", { value, title: detail, selected: value === target.method }, label)));
    const launch = () => result.run(() => send("launch", { target: name }));
    return [
      h("div", { class: "row" },
        h("div", { class: "grow" }, h("h3", {}, name), h("p", { class: "muted path" }, subject(properties))),
        h("label", { class: "row" }, h("span", { class: "muted" }, "Method"), method),
        h("button", { onclick: () => openProperties(target, keys, send) }, "Properties…"),
        h("button", { class: "primary", disabled: target.isRunning, onclick: launch }, target.attaches ? "Attach" : "Launch")),
      left_out.length > 0 && h("p", { class: "muted" }, `Kept for other methods: ${left_out.join(", ")}`),
    ];
  });

  const element = h("article", { class: "card target" }, head.element, result.element, profiles.element);
  /** @param {Target} target */
  const show = (target) => {
    element.setAttribute("aria-label", `Target ${target.name}`);
    head.show({ ...target, profiles: [] });
    profiles.show(target.profiles);
  };
  return { element, show };
}

/** @param {Target["properties"]} properties */
function subject({ command, library, process, pid }) {
  if (!command) return `process ${process ?? pid}`;
  return library ? `${library}, in ${command}` : command;
}
