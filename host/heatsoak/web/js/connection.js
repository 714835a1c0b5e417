// The banner that says that the host is not answering, and the trying again that it promises.

const RETRY_MS = 1000;
/** What a proxy answers for a host that is down, and the host for a store that is. */
export const DOWN_STATUSES = [502, 503, 504];

/** @type {Promise<void> | null} */
let waiting = null;

const hostAnswers = () =>
  fetch("static/icon.svg", { cache: "no-store" }).then(
    (response) => !DOWN_STATUSES.includes(response.status),
    () => false,
  );

/** Shows the banner until the host answers again. All who wait share one series of tries. */
export function hostReturns() {
  waiting ??= keepTrying();
  return waiting;
}

/**
 * A browser never asks again for a module that it failed to fetch, so the page is reloaded when the host is back.
 * @param {Error} error Why an `import()` failed.
 */
export async function reloadOnReturn(error) {
  if (await hostAnswers()) throw error;
  await hostReturns();
  location.reload();
  return new Promise(() => {});
}

async function keepTrying() {
  const banner = /** @type {HTMLElement} */ (document.getElementById("offline"));
  banner.hidden = false;
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (!(await hostAnswers()));
  banner.hidden = true;
  waiting = null;
}
