// The answers that `render/src/data/page/` and `viewer/src/answers.rs` write, and what a view is.

/**
 * @typedef {object} Overview
 * @property {string} name
 * @property {string} version Changes when the file does.
 * @property {boolean} is_unfinished
 * @property {string} command
 * @property {string} method
 * @property {{name: string, title: string}[]} metrics
 * @property {{name: string, title: string}[]} views
 * @property {{trim: number, fold: number}} usual
 * @property {string[]} flags The filters that a one-file report was made with.
 * @property {boolean} just_my_code
 */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} field
 * @property {string} title
 * @property {string} format
 * @property {boolean} shown
 * @property {boolean} [is_figure]
 * @property {number} [whole] What a share is of.
 * @property {number} [scale] The nanoseconds that one unit stands for.
 * @property {{least: number, grows?: number}} [width] For a column that the page adds, as is `draw`.
 * @property {(row: number) => HTMLElement} [draw]
 */

/**
 * @typedef {object} Named A function.
 * @property {string} name
 * @property {"mine" | "library" | "program" | "marker"} kind
 * @property {string | null} module
 * @property {string | null} file
 * @property {number | null} line
 * @property {number} inlined_at
 */

/**
 * @typedef {object} Table
 * @property {number} rows
 * @property {Column[]} columns
 * @property {Record<string, any[]>} data By field, a value for each row.
 * @property {Record<string, number[]>} estimated By field, the rows in which it is an estimate.
 * @property {number[]} ids Each row's function; empty if the rows have none.
 * @property {Record<number, Named>} functions
 * @property {string} own The leading metric's two fields.
 * @property {string} total
 * @property {[number, number] | null} range What the time filter came to.
 * @property {Record<number, number[]>} folded By row, the functions that were joined with it.
 * @property {number} trimmed
 * @property {number | null} trim The threshold that was used, in percent.
 * @property {number} omitted
 * @property {string[]} warnings
 * @property {string[]} notes
 */

/** @typedef {{start_ns: number, end_ns: number, is_lock: boolean, resource: number, text: string}} Wait */

/**
 * @typedef {object} Timeline
 * @property {string} title
 * @property {string} unit
 * @property {boolean} is_estimate
 * @property {number} end_ns
 * @property {number[]} values
 * @property {number[]} heap Its size in bytes; empty unless the profile is of memory.
 * @property {{name: string, pid: number, tid: number | null, total: string, values: number[], waits: Wait[]}[]} lanes
 * @property {number} omitted
 * @property {{name: string, text: string, time_ns: number}[]} marks
 */

/** @typedef {import("../router.js").State} State */

/**
 * @typedef {object} Context
 * @property {string} view
 * @property {Overview} overview
 * @property {(view: string, more?: State) => Promise<any>} ask With the filters in force.
 * @property {Map<number, boolean>} openPaths The tree rows that the user has opened or closed.
 */

/**
 * @typedef {object} Shown A view on the page.
 * @property {HTMLElement} element
 * @property {HTMLElement[]} [tools]
 * @property {[number, number] | null} [range]
 * @property {(state: State) => unknown} [update] Is called once it is in the page, and at each change of state.
 */

/**
 * @typedef {object} View
 * @property {string[]} [needs] The keys of the state, besides the filters, whose change makes it anew.
 * @property {(context: Context, state: State) => Promise<Shown>} open
 */

export {};
