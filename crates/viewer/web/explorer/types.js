// What the server says. `src/explorer/overview.rs` and the `project` crate write it.

/** @typedef {{value: string, label: string, detail: string}} Choice */

/**
 * @typedef {object} Key
 * @property {string} name
 * @property {string} help
 * @property {"text" | "path" | "flag" | "list" | "command" | "commands" | "variables"} kind
 * @property {Choice[]} choices
 * @property {string | null} default
 * @property {string[]} methods Empty means all.
 * @property {string | null} option As `record` spells it.
 */

/**
 * @typedef {object} PastProfile
 * @property {number} id
 * @property {string} name
 * @property {number} modified_ms
 * @property {number} bytes
 * @property {string | null} method Null if the file cannot be read.
 * @property {number | null} duration_ns Null while it is being written.
 */

/**
 * @typedef {object} Target
 * @property {string} name
 * @property {string} method
 * @property {boolean} attaches
 * @property {Record<string, string | undefined>} properties
 * @property {string[]} left_out
 * @property {PastProfile[]} profiles
 */

/** @typedef {{pid: number, name: string, state: string, threads: unknown[]}} Member */

/**
 * @typedef {object} Recording
 * @property {number} id
 * @property {string} title
 * @property {"launched" | "attached" | "found"} origin
 * @property {string | null} target
 * @property {"starting" | "recording" | "paused" | "saving" | "runs_on" | "ended"} stage
 * @property {{method: string, elapsed_ns: number, marks: number, processes: Member[], warnings: string[]} | null} status
 * @property {number | null} exit_code
 * @property {string | null} output
 * @property {number | null} profile
 * @property {string | null} file
 * @property {{function: string, share: number, is_estimate: boolean}[]} leaders
 */

/**
 * @typedef {object} Overview
 * @property {string} folder
 * @property {boolean} has_file
 * @property {string | null} mistake
 * @property {Target[]} targets
 * @property {PastProfile[]} loose
 * @property {Recording[]} recordings
 */

/** @typedef {(route: string, body: object) => Promise<any>} Send Posts a command, and brings the page up to date. */

export {};
