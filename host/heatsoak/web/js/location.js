// The view lives in the URL's fragment, so that any of it can be bookmarked or sent to a colleague.
import { path, queryString } from "./api.js";

export function current() {
  const [route, query] = location.hash.slice(1).split("?");
  return { route: route || "/", query: new URLSearchParams(query) };
}

/** Change some of the view's parameters without leaving the page. Null removes one. */
export function remember(changes) {
  const { route, query } = current();
  const kept = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  history.replaceState(history.state, "", `#${route}${queryString({ ...kept, ...changes })}`);
}

/** Show a page afresh, even if it is the one in view. */
export function go(link) {
  if (location.hash === link) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link;
}

export const runLink = (id, query = {}) => path`#/runs/${id}` + queryString(query);
export const deviceLink = (id) => path`#/devices/${id}`;
export const buildLink = (query) => `#/builds${queryString(query)}`;
export const compareLink = (ids) => `#/compare${queryString({ run: ids })}`;
