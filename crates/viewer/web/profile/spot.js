// A source line in the address, as `at=FUNCTION:LINE:FILE`. It holds only while that function is selected.

import { go } from "../router.js";

/**
 * @param {number} id
 * @param {number} line
 * @param {string} file
 */
export function spot(id, line, file) {
  return { function: id, at: `${id}:${line}:${file}` };
}

/**
 * @param {import("./types.js").State} state
 * @param {number} id
 */
export function spotOf(state, id) {
  const [, of, line, file] = /^(\d+):(\d+):(.*)$/.exec(state.at ?? "") ?? [];
  return Number(of) === id ? { line: Number(line), file } : undefined;
}

/**
 * @param {import("./types.js").Table} table
 * @param {number} row It may have a file and a line.
 * @param {number} id
 */
export function openLine({ data }, row, id) {
  const [file, line] = [data.file[row], data.line[row]];
  go({ view: "source", sort: null, function: id, ...(file && line && spot(id, line, file)) });
}
