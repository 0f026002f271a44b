// The page's state lives in the address, after the `#`, so that Back and links work.

/** @typedef {Record<string, string | undefined>} State */
/** @typedef {Record<string, string | number | null | undefined>} Changes A null or empty value removes its key. */

/** @returns {State} */
export function state() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * The address of a whole state, for an `href`.
 * @param {Changes} whole
 */
export function address(whole) {
  const pairs = Object.entries(whole).map(([key, value]) => [key, String(value ?? "")]);
  return `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/**
 * The address of the present state with some changes.
 * @param {Changes} changes
 */
export function link(changes) {
  return address({ ...state(), ...changes });
}

/**
 * @param {Changes} changes
 * @param {{replace?: boolean}} [how] With `replace`, Back skips the present state.
 */
export function go(changes, { replace = false } = {}) {
  if (replace) location.replace(link(changes));
  else location.assign(link(changes));
}
