// Choosing other runs and captures from the whole store: to place a capture in, or to compare one with.
import { get, path, send } from "../api.js";
import { picker } from "../controls.js";
import { fill, h } from "../dom.js";
import { clock } from "../format.js";
import { compareLink, go, runLink } from "../location.js";
import { ask, toast } from "../widgets.js";
import { timeField } from "./times.js";

/** @import {Run} from "./replies.js" */

const MOST_FOUND = 50;

/** @param {Run} run */
export const tagText = ({ tags }) =>
  Object.entries(tags)
    .map((pair) => pair.join("="))
    .join(" ");

/**
 * @param {object} query
 * @returns {Promise<Run[]>}
 */
export const findRuns = (query) => get("runs", { limit: MOST_FOUND, ...query });

/**
 * The other captures of its own run come first.
 * @param {{id: string, parent: string | null}} capture
 */
export function capturePicker({ id, parent }) {
  /** @type {Map<string | null, Promise<string>>} */
  const runs = new Map([[parent, Promise.resolve("the same run")]]);
  /** @param {Run} one */
  const placeOf = async (one) => {
    if (!one.parent) return "In no run";
    if (!runs.has(one.parent))
      runs.set(
        one.parent,
        get(path`runs/${one.parent}`).then((run) => run.label),
      );
    return `At ${clock(one.offset_s ?? 0)} of ${await runs.get(one.parent)}`;
  };
  /** @param {string} q */
  const options = async (q) => {
    const found = await Promise.all([parent ? findRuns({ q, parent }) : [], findRuns({ q, kind: "capture" })]);
    const others = [...new Map(found.flat().map((one) => [one.id, one])).values()].filter((one) => one.id !== id);
    return Promise.all(others.map(async (one) => ({ value: one.id, text: one.label, detail: await placeOf(one) })));
  };
  return picker("Compare with", options, (other) => go(compareLink([id, other])));
}

/**
 * NX statistics become a part of their run, and `placed` is then that run.
 * @param {Run & {warnings: string[]}} placed
 */
function showPlaced(placed) {
  if (!placed.parent) toast("The capture was attached", placed.warnings);
  go(placed.parent ? runLink(placed.parent, { capture: placed.id }) : runLink(placed.id));
}

/**
 * @param {{id: string, parent: string | null, offset_s: number | null}} capture
 * @param {{id: string, label: string} | null} suggested The run that it is in now, or that it may belong in.
 */
export function placeCapture(capture, suggested, done = showPlaced) {
  const { parent } = capture;
  let chosen = suggested?.id;
  /** @type {Run[]} */
  let offered = [];
  const named = h("strong.grow", suggested?.label ?? "No run is chosen");
  /** @param {string} q */
  const options = async (q) => {
    const runs = await findRuns({ q });
    offered = [...runs, ...offered];
    return runs.map((run) => ({ value: run.id, text: run.label, detail: tagText(run) }));
  };
  const runs = picker("Choose a run", options, (id) => {
    chosen = id;
    fill(named, offered.find((run) => run.id === id)?.label);
  });
  const start = timeField("Its start in the run", parent ? capture.offset_s : null);
  const hint = h("p.quiet.small", "Leave the start empty to place it by its clocks or its counters.");
  /** @type {HTMLDialogElement} */
  const dialog = ask(
    parent ? "Move the capture" : "Place the capture",
    [h(".row", named, runs), start.element, hint],
    parent ? "Move" : "Place",
    async () => {
      if (!chosen) throw new Error("Choose the run in which it was taken.");
      const placed = await send("PUT", path`runs/${capture.id}/placement`, { run: chosen, offset_s: start.read() });
      if (dialog.open) done(placed);
    },
  );
}
