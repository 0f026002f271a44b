// Numbers as people read them.

const LONGEST_BRIEF = 28;

const grouped = new Intl.NumberFormat("en-US");

/** @param {number} value */
export function count(value) {
  return grouped.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * To three digits, in the largest unit that fits.
 * @param {number} value
 * @param {string[]} units Each is a thousand of the one before.
 */
function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${unit === 0 || value >= 99.95 ? count(Math.round(value)) : value.toPrecision(3)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
  return scaled(ns, ["ns", "µs", "ms", "s"]);
}

/** @param {number} value */
export function bytes(value) {
  return scaled(value, ["B", "KB", "MB", "GB"]);
}

/** @param {number} ns */
export function moment(ns) {
  return `${(ns / 1e9).toFixed(3)} s`;
}

/**
 * A function's name without its arguments, in parts that end with their separators: `Shop::`, `Cart::`, `add`.
 * @param {string} name
 */
export function scopesOf(name) {
  let [bare, nesting] = ["", 0];
  for (const character of name) {
    if ("<(".includes(character)) nesting++;
    else if (nesting > 0 && ">)".includes(character)) nesting--;
    else if (nesting === 0) bare += character;
  }
  // The brackets of an operator are its name, and the dots of `libc.so.6+0x10` part no scopes.
  if (!bare || nesting > 0 || /\boperator\b|\+0x/.test(bare)) return [name];
  return bare.replace(/(::)+/g, "::").replace(/^::|::$/g, "").split(bare.includes("::") ? /(?<=::)/ : /(?<=\.)/);
}

/** @param {string} name */
export function briefName(name) {
  return name.length > LONGEST_BRIEF ? scopesOf(name).slice(-2).join("") : name;
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {import("./types.js").Column} column
 * @param {any} value
 * @returns {string}
 */
export function formatted({ format, whole, scale }, value) {
  if (value === null || value === undefined) return "";
  if (format === "share") {
    const percent = (100 * value) / (whole || 1);
    return value > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
  }
  // Samples of a clock are no finer than their period.
  if (scale && scale >= 9e5 && value * scale < 9.995e8) return `${Math.round((value * scale) / 1e6)} ms`;
  if (format === "duration") return duration(value * (scale ?? 1));
  if (format === "moment") return moment(value);
  if (format === "bytes") return bytes(value);
  return format === "count" ? count(value) : String(value);
}
