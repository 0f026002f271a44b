// The page's state lives in the address, after the `#`, so that Back and links work.

/** @typedef {Record<string, string | undefined>} State */
/** @typedef {Record<string, string | number | null | undefined>} Changes A null or empty value removes its key. */

/** Browsers ignore a page that rewrites its address as often as a held key repeats. */
const PAUSE_MS = 100;

/** @type {string | undefined} An address that holds already, but is not yet written. */
let unwritten;
let isPausing = false;

function write() {
  if (unwritten) history.replaceState(null, "", unwritten);
  unwritten = undefined;
}

/** @param {() => void} listener */
export function onChange(listener) {
  addEventListener("hashchange", () => {
    unwritten = undefined;
    listener();
  });
  addEventListener("statechange", listener);
}

/** @returns {State} */
export function state() {
  return Object.fromEntries(new URLSearchParams((unwritten ?? location.hash).slice(1)));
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
  if (!replace) {
    write();
    return location.assign(link(changes));
  }
  unwritten = link(changes);
  if (!isPausing) {
    write();
    isPausing = true;
    setTimeout(() => {
      isPausing = false;
      write();
    }, PAUSE_MS);
  }
  dispatchEvent(new Event("statechange"));
}
