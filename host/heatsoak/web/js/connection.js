// The banner that says that the host is not answering, and the trying again that it promises.

const RETRY_MS = 1000;
const PATIENCE_MS = 5000;
/** What a proxy answers for a host that is down, and the host for a store that is. */
export const DOWN_STATUSES = [502, 503, 504];

/** @type {Promise<void> | null} */
let waiting = null;

const hostAnswers = () =>
  fetch("static/icon.svg", { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) }).then(
    (response) => !DOWN_STATUSES.includes(response.status),
    () => false,
  );

/** Shows the banner until the host answers again. All who wait share one series of tries. */
export function hostReturns() {
  waiting ??= keepTrying();
  return waiting;
}

/** Waits for the host if it is not answering, and tells whether it had to. */
export async function waitIfAway() {
  const away = !(await hostAnswers());
  if (away) await hostReturns();
  return away;
}

/**
 * A host that is asleep or cut off fails no request, and a live page would stand still with nothing to say so.
 * @template T
 * @param {Promise<T>} reply
 */
export function watched(reply) {
  const timer = setInterval(() => waiting ?? waitIfAway(), PATIENCE_MS);
  return reply.finally(() => clearInterval(timer));
}

async function keepTrying() {
  const banner = /** @type {HTMLElement} */ (document.getElementById("offline"));
  banner.hidden = false;
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (!(await hostAnswers()));
  banner.hidden = true;
  waiting = null;
}
