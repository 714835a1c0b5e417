// What each entry of the browser's history keeps, so that Back finds a page as it was left.

/**
 * @typedef {object} Visit
 * @property {number} scrollY
 * @property {Map<string, boolean>} open Which sections the user opened or closed.
 * @property {Record<string, unknown>} kept Whatever the page wants to find again.
 */

const MOST_VISITS = 100;
/** @type {Map<number, Visit>} */
const visits = new Map();

/** @returns {Visit} */
export function currentVisit() {
  if (history.state?.visit == null) history.replaceState({ visit: Math.random() }, "");
  const visit = visits.get(history.state.visit) ?? { scrollY: 0, open: new Map(), kept: {} };
  visits.set(history.state.visit, visit);
  if (visits.size > MOST_VISITS) visits.delete([...visits.keys()][0]);
  return visit;
}
