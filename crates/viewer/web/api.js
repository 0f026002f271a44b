// Requests to `vesper view`. Paths are relative, as in `api/profiles`, and so carry the token.

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
export function get(path, query = {}) {
  return request(`${path}?${new URLSearchParams(query)}`, {});
}

/**
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export function post(path, body = {}) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The viewer has stopped. Run `vesper view` again, and open the address that it prints.");
  });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = isJson ? await response.json() : await response.text();
  if (!response.ok) throw new Error(isJson ? answer.error : answer || response.statusText);
  return answer;
}
