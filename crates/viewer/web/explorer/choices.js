import { h } from "../dom.js";

const MOST_SHOWN = 200;

/**
 * Radio buttons, each with its line of explanation.
 * @param {string} name
 * @param {import("./types.js").Choice[]} choices
 * @param {string} chosen
 */
export function choiceList(name, choices, chosen) {
  return h("div", { class: "choices" }, choices.map(({ value, label, detail }) => h("label", {},
    h("input", { type: "radio", name, value, checked: value === chosen }),
    h("strong", {}, label),
    h("span", { class: "muted", title: detail }, detail))));
}

/**
 * The same for a long list, with a filter. A choice that is left alone is the chosen one.
 * @param {string} name
 * @param {import("./types.js").Choice[]} choices
 * @param {string} chosen
 * @param {string} label
 */
export function searchableList(name, choices, chosen, label) {
  const draw = (/** @type {string} */ wanted) => {
    const matching = choices.filter((choice) => Object.values(choice).join(" ").toLowerCase().includes(wanted.trim().toLowerCase()));
    const shown = matching.slice(0, MOST_SHOWN).map((choice) => ({ ...choice, detail: `${choice.value}  ${choice.detail}` }));
    const list = choiceList(name, shown, shown.length === 1 ? shown[0].value : chosen);
    list.classList.add("long");
    if (!shown.length) list.append(h("p", { class: "muted" }, "None of your processes matches."));
    return list;
  };
  const filter = h("input", { type: "search", "aria-label": label, placeholder: label, oninput: () => element.lastChild?.replaceWith(draw(filter.value)) });
  const element = h("div", { class: "searchable" }, filter, draw(""));
  return element;
}
