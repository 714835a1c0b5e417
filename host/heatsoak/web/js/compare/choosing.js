// Choosing what to compare, from the whole store.
import { path } from "../api.js";
import { picker } from "../controls.js";
import { h } from "../dom.js";
import { clock } from "../format.js";
import { choice, labelled } from "../lists/choice.js";
import { compareLink } from "../location.js";
import { card } from "../widgets.js";

/** @typedef {import("../lists/replies.js").Page} Page */
/** @typedef {import("../lists/replies.js").Run} Run */

/** The host's limit. */
export const MOST_COMPARED = 12;
const MOST_OFFERED = 20;

/** @param {string[]} ids */
function compare(ids) {
  location.hash = compareLink(ids);
}

/**
 * Null if it is not in the store.
 * @param {Page} page
 * @param {string} id
 * @returns {Promise<Run | null>}
 */
export function storedRun(page, id) {
  return page.get(path`runs/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/**
 * @param {Page} page
 * @param {Run} capture
 */
export async function whereTaken(page, { parent, offset_s }) {
  const run = parent && (await storedRun(page, parent));
  return run ? `At ${clock(offset_s)} in ${run.label}` : "Not placed in a run";
}

/**
 * Runs are compared with runs and a capture with a capture, so only what would fit is offered.
 * @param {Page} page
 * @param {Run[]} chosen
 */
export function choosers(page, chosen) {
  const ids = chosen.map((run) => run.id);
  const captures = chosen.filter((run) => run.kind === "capture").length;
  /** @param {Run} run */
  const option = async (run) =>
    run.kind === "capture"
      ? { value: run.id, text: run.title, detail: await whereTaken(page, run) }
      : { value: run.id, text: run.label, detail: run.summary?.verdict };
  /** @type {(label: string, kind?: string) => HTMLElement} */
  const chooser = (label, kind) =>
    picker(
      label,
      async (q) => {
        /** @type {Run[]} */
        const found = await page.get("runs", { q, kind, limit: MOST_OFFERED + ids.length });
        return Promise.all(found.filter((run) => !ids.includes(run.id)).map(option));
      },
      (id) => compare([...ids, id]),
    );
  return [
    !captures && ids.length < MOST_COMPARED && chooser("Add a run"),
    captures === ids.length && captures < 2 && chooser("Add a capture", "capture"),
  ];
}

/**
 * Offers any two of the captures that were chosen, or taken in the chosen runs. Nothing if there are not two.
 * @param {Page} page
 * @param {Run[]} chosen
 * @param {string[]} names
 */
export async function captureChooser(page, chosen, names) {
  /** @type {(run: Run, index: number) => Promise<string[][]>} */
  const optionsOf = async (run, index) => {
    if (run.kind === "capture") return [[run.id, run.label]];
    /** @type {Run[]} */
    const found = await page.get("runs", { parent: run.id, descending: false });
    return found.map((one) => [one.id, `${one.title}, at ${clock(one.offset_s)} in ${names[index]}`]);
  };
  const groups = (await Promise.all(chosen.map(optionsOf))).filter((group) => group.length);
  const options = groups.flat();
  if (options.length < 2) return null;
  // Each run's last capture is its hottest.
  const [first, second] = groups.length > 1 ? groups.map((group) => group.at(-1)) : [options[0], options.at(-1)];
  const [a, b] = [choice("a", options, first?.[0] ?? ""), choice("b", options, second?.[0] ?? "")];
  const button = h("button", { onclick: () => compare([a.value, b.value]) }, "Compare captures");
  return card("Captures", h(".filters.wide", labelled("Baseline capture", a), labelled("Other capture", b), button));
}
