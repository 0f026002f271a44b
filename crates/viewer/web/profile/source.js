// A function's source file, with the cost of each line.

import { h, sentence } from "../dom.js";
import { go } from "../router.js";
import { cell } from "./cells.js";
import { report } from "./client.js";
import { columnsButton, shownColumns, widthOf } from "./columns.js";
import { ofOneFunction } from "./details.js";
import { Grid } from "./grid.js";
import { explained } from "./notes.js";
import { spot, spotOf } from "./spot.js";

/** @typedef {import("./types.js").Table & {text: string[] | null}} Source */

const CHARACTER_WIDTH = 7.3;
const LONGEST_LINE = 2000;

/** A comment, a string, or a keyword of C or a language like it. Each line is coloured by itself. */
const TOKENS =
  /(\/\/.*|\/\*.*?(?:\*\/|$))|("(?:\\.|[^"\\])*")|\b(break|case|class|const|continue|do|else|enum|fn|for|foreach|func|if|impl|let|loop|match|mut|namespace|new|private|pub|public|return|static|struct|switch|template|typedef|use|using|var|void|while)\b/;

/** @param {string} text */
function coloured(text) {
  if (text.length > LONGEST_LINE) return [text];
  const kinds = ["", "comment", "string", "keyword"];
  return text.split(TOKENS).map((part, index) => (part && index % 4 ? h("span", { class: kinds[index % 4] }, part) : part));
}

export const source = ofOneFunction(async ({ ask, overview }, id, named, opening) => {
  const file = spotOf(opening, id)?.file ?? named.file;
  if (!file) {
    const why = named.module
      ? "The profile has no lines for this function. Build its module with debug information, or install that and run `vesper symbolize`."
      : "This stands for work outside the program's code, so it has no source.";
    return { element: h("p", { class: "notice" }, sentence(why)) };
  }
  /** @type {Source} */
  const answer = await ask("source", { file });
  // The text needs the room, so fewer columns show at first.
  const isUsual = (/** @type {import("./types.js").Column} */ { field, format, shown }) => shown && (format === "share" || field === answer.own);
  const table = { ...answer, columns: answer.columns.map((column) => ({ ...column, shown: isUsual(column) })) };
  /** @type {number[]} */
  const costly = table.data.line;
  const rowOfLine = new Map(costly.map((line, row) => [line, row]));
  const { text } = table;
  // A file that has been edited may end before a line that has a cost.
  const numbers = [...(text ?? []).map((_, index) => index + 1), ...costly.filter((line) => line > (text?.length ?? 0))];
  const [own, total] = [table.data[table.own], table.data[table.total]];
  // The instances of a generic function share their lines, and each row is named after one of them.
  const isAlike = (/** @type {import("./types.js").Named} */ other) => other.line && other.line === named.line && other.file === named.file;
  const isOwn = (/** @type {number} */ row) => table.ids[row] === id || isAlike(table.functions[table.ids[row]]);
  const heaviestFirst = [...costly.keys()].filter(isOwn).sort((a, b) => total[b] - total[a]);
  const mostOwn = own.reduce((most, value) => Math.max(most, value), 1);
  const figures = () => shownColumns(table).filter((column) => column.is_figure);
  let columns = figures();

  const grid = new Grid({
    label: "Source",
    onChoose: (index) => go(spot(id, numbers[index], file), { replace: true }),
    row(index) {
      const [number, row] = [numbers[index], rowOfLine.get(numbers[index])];
      return h(
        "div",
        { class: "row line", role: "row", style: row !== undefined && { "--heat": own[row] / mostOwn } },
        columns.map((column) => (row === undefined ? h("div", { role: "gridcell" }) : cell(table, column, row))),
        h("div", { role: "rowheader", class: "number line-number" }, number),
        h("div", { role: "gridcell", class: "code" }, coloured(text?.[number - 1] ?? "")),
      );
    },
  });
  const next = () => {
    const rank = heaviestFirst.findIndex((row) => costly[row] === numbers[grid.cursor]);
    go(spot(id, costly[heaviestFirst[(rank + 1) % heaviestFirst.length]], file), { replace: true });
  };
  const longest = (text ?? []).reduce((most, line) => Math.max(most, line.length), 20);
  const remedy = report ? "make the report again with" : "start `vesper view` with";
  const missing = `${file} is not under the working folder, so only its lines' costs are shown. For the text, ${remedy} \`--source-path DIR\`.`;
  const hint =
    overview.method === "instrument"
      ? "Probes measure whole functions, so each one's figures stand at its first line."
      : "A line's figures are those of all the functions that have code on it, such as a template's instances.";
  /** @type {string | undefined | null} */
  let drawnColumns = null;
  return {
    element: explained(table, [!text && h("p", { class: "caption" }, sentence(missing)), grid.element], { rows: numbers.length, hint }),
    tools: [
      h("button", { "data-key": "h", disabled: heaviestFirst.length < 2, onclick: next }, h("span", { class: "flame-icon" }), "Next hot line"),
      columnsButton(() => table.columns.filter((column) => column.is_figure)),
    ],
    update(state) {
      if (drawnColumns !== state.columns) {
        [drawnColumns, columns] = [state.columns, figures()];
        const titles = [...columns.map(({ title }) => title), "Line"].map((title) => h("div", { role: "columnheader", class: "number" }, title));
        const code = { least: Math.min(longest, LONGEST_LINE) * CHARACTER_WIDTH + 20, grows: 1 };
        grid.setColumns([...titles, h("div", { role: "columnheader" }, "Source")], [...columns.map((column) => widthOf(table, column)), { least: 60 }, code]);
        grid.setRows(numbers.length, -1);
      }
      grid.point(numbers.indexOf(spotOf(state, id)?.line ?? costly[heaviestFirst[0]] ?? named.line));
      grid.reveal();
    },
  };
});
