// The views of one function, beside a list from which to choose it.

import { errorNotice, fill, h } from "../dom.js";
import { go, link } from "../router.js";
import { placeOf, shareAndAmount } from "./cells.js";
import { columnsButton, mainColumn, optionalColumns } from "./columns.js";
import { focusContent } from "./keys.js";
import { Listing } from "./listing.js";
import { explained } from "./notes.js";
import { openLine, spotOf } from "./spot.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").State} State */
/** @typedef {import("./types.js").Shown} Shown */
/** @typedef {(context: import("./types.js").Context, id: number, named: import("./types.js").Named, state: State) => Promise<Shown>} OpenDetail */

/**
 * With no function selected, it shows the one that does the most work.
 * @param {OpenDetail} openDetail
 * @returns {import("./types.js").View}
 */
export function ofOneFunction(openDetail) {
  return {
    async open(context) {
      /** @type {Table} */
      const all = await context.ask("functions");
      const columns = [shareAndAmount(all, all.own)[0], mainColumn(all) ?? []].flat();
      const picker = new Listing(all, { label: "Choose a function", columns });
      const [detail, tools] = [h("div", { class: "detail" }), h("span", { class: "tools" })];
      const first = all.ids.find((id) => all.functions[id].file && all.functions[id].kind === "mine") ?? all.ids[0];
      /** @type {{key: string, shown?: Shown} | undefined} */
      let latest;

      const show = async (/** @type {number} */ id, /** @type {State} */ state) => {
        const named = all.functions[id];
        if (!named) throw new Error("The selected function has no row under these filters. Choose another from the list.");
        const shown = await openDetail(context, id, named, state);
        const place = [named.module, placeOf(named)].filter(Boolean).join(" · ");
        return { shown, title: h("div", { class: "title" }, h("h2", {}, named.name), h("span", { class: "muted" }, place)) };
      };
      const update = async (/** @type {State} */ state) => {
        const id = state.function && all.functions[Number(state.function)]?.kind !== "program" ? Number(state.function) : first;
        picker.update({ ...state, function: String(id) });
        const key = `${id} ${spotOf(state, id)?.file}`;
        if (key === latest?.key) return latest.shown?.update?.(state);
        /** @type {typeof latest} */
        const mine = (latest = { key });
        try {
          const { shown, title } = await show(id, state);
          if (latest !== mine) return;
          const hadFocus = detail.contains(document.activeElement);
          fill(detail, title, shown.element);
          fill(tools, shown.tools ?? []);
          mine.shown = shown;
          shown.update?.(state);
          if (hadFocus) focusContent(detail);
        } catch (error) {
          if (latest !== mine) return;
          fill(detail, all.rows ? errorNotice(error) : explained(all, []));
          fill(tools);
        }
      };
      return { element: h("div", { class: "split" }, h("div", { class: "picker" }, picker.element), detail), tools: [tools], range: all.range, update };
    },
  };
}

const ROLES = { caller: "Called by", function: "This function", callee: "Calls" };

export const callerCallee = ofOneFunction(async ({ ask }, id) => {
  /** @type {Table} */
  const table = await ask("caller-callee", { function: String(id) });
  const changes = (/** @type {number} */ row) => ({ function: table.ids[row] });
  const isCode = (/** @type {number} */ row) => table.functions[table.ids[row]].kind !== "program";
  const parts = Object.entries(ROLES).map(([role, label]) => {
    const listing = new Listing(table, {
      label,
      sort: `-${table.total}_share`,
      only: (row) => table.data.role[row] === role,
      isAside: true,
      href: (row) => (role !== "function" && isCode(row) ? link(changes(row)) : ""),
      onOpen: (row) => isCode(row) && go(changes(row)),
    });
    return { listing, element: h("section", { class: `role ${role}` }, h("h3", {}, label), listing.element) };
  });
  const hint = "A caller's row has the part of this function's cost that is due to that caller.";
  return {
    element: explained(table, parts.map(({ element }) => element), { hint }),
    tools: [columnsButton(() => optionalColumns(table))],
    update: (state) => parts.forEach(({ listing }) => listing.update({ ...state, search: undefined })),
  };
});

export const disassembly = ofOneFunction(async ({ ask }, id) => {
  /** @type {Table} */
  const table = await ask("instructions", { function: String(id) });
  const listing = new Listing(table, {
    label: "Disassembly",
    sort: "address",
    isAside: true,
    onOpen: (row) => openLine(table, row, id),
  });
  const hint = "These are the instructions that samples found. A sample often lands just after the one that was slow.";
  return {
    element: explained(table, [listing.element], { hint }),
    tools: [columnsButton(() => optionalColumns(table))],
    update: (state) => listing.update({ ...state, search: undefined }),
  };
});
