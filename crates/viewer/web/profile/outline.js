// The shape of a tree whose rows come depth first, and which of them are open.

/**
 * A program's id changes as a live profile gains functions, but its name does not.
 * @param {import("./types.js").Table} table
 * @param {number} row
 */
function rootKey({ ids, functions }, row) {
  const named = functions[ids[row]];
  if (named?.kind !== "program") return ids[row] ?? row;
  return [...named.name].reduce((hash, letter) => Math.imul(hash, 31) ^ letter.charCodeAt(0), 0);
}

export class Outline {
  /**
   * @param {import("./types.js").Table} table A flat one is a tree of roots.
   * @param {Map<number, boolean>} [openPaths] Outlives the table, so that a new filter keeps what was open.
   */
  constructor(table, openPaths = new Map()) {
    const count = (this.count = table.rows);
    /** @type {ArrayLike<number>} */
    this.depth = table.data.depth ?? new Uint8Array(count);
    this.parent = new Int32Array(count);
    /** For each row, the first one after its subtree. */
    this.end = new Int32Array(count).fill(count);
    this.pathHash = new Int32Array(count);
    this.open = new Uint8Array(count);
    this.openPaths = openPaths;
    /** @type {number[]} */
    const stack = [];
    for (let row = 0; row < count; row++) {
      while (stack.length > this.depth[row]) this.end[stack.pop() ?? 0] = row;
      const parent = (this.parent[row] = stack.at(-1) ?? -1);
      const mixed = Math.imul((this.pathHash[parent] ?? 1) ^ (parent < 0 ? rootKey(table, row) : (table.ids[row] ?? row)), 0x9e3779b1);
      this.pathHash[row] = (mixed << 13) | (mixed >>> 19);
      this.open[row] = Number(openPaths.get(this.pathHash[row]) ?? (this.depth[row] < 2 || !table.ids.length));
      stack.push(row);
    }
  }

  /** @param {number} row The roots are the children of -1. */
  children(row) {
    const children = [];
    for (let child = row + 1; child < (this.end[row] ?? this.count); child = this.end[child]) children.push(child);
    return children;
  }

  /** @param {number} row */
  hasChildren(row) {
    return this.end[row] > row + 1;
  }

  /**
   * @param {number} row
   * @param {boolean} isOpen
   */
  setOpen(row, isOpen) {
    this.open[row] = Number(isOpen);
    this.openPaths.set(this.pathHash[row], isOpen);
  }

  /** @param {number} row */
  openAbove(row) {
    for (let above = this.parent[row]; above >= 0; above = this.parent[above]) this.setOpen(above, true);
  }

  /**
   * Opens the way to each row that matches.
   * @param {(row: number) => boolean} matches
   * @returns {Uint8Array} For each row, whether it is on such a way.
   */
  openTo(matches) {
    const kept = new Uint8Array(this.count);
    for (let row = this.count - 1; row >= 0; row--) {
      kept[row] ||= Number(matches(row));
      if (kept[row] && this.parent[row] >= 0) kept[this.parent[row]] = this.open[this.parent[row]] = 1;
    }
    return kept;
  }

  /**
   * The rows to show, in order.
   * @param {(row: number) => unknown} isKept
   * @param {(a: number, b: number) => number} [compare] Sorts siblings.
   */
  visible(isKept, compare) {
    const [rows, pending] = [/** @type {number[]} */ ([]), [-1]];
    for (let row; (row = pending.pop()) !== undefined; ) {
      if (row >= 0) rows.push(row);
      if (row >= 0 && !(this.open[row] && this.hasChildren(row))) continue;
      const children = this.children(row).filter(isKept);
      if (compare) children.sort(compare);
      for (let index = children.length - 1; index >= 0; index--) pending.push(children[index]);
    }
    return rows;
  }
}
