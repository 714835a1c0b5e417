// The series that a device does not give, each with its cause and remedy.
import { h } from "../dom.js";
import { badge, card, table } from "../widgets.js";

/**
 * @typedef {object} Device
 * @property {Record<string, string>} missing "Cause. Remedy.", by series, from the newest run.
 * @property {Record<string, number>} latest
 * @property {{signals?: {id: string, value: number | null, reason: string, remedy?: string}[]} | null} doctor
 *
 * @typedef {{id: string, reason: string, remedy: string, stopped: boolean}} Absence
 */

/**
 * The doctor reports once, when a run begins, so what the run has said since comes first.
 * @param {Device} device
 * @returns {Absence[]}
 */
export function absences({ missing, latest, doctor }) {
  const signals = doctor?.signals ?? [];
  const now = Object.entries(missing).map(([id, text]) => {
    const [reason, ...rest] = text.split(". ");
    const then = signals.find((signal) => signal.id === id);
    return { id, reason, remedy: rest.join(". ") || (then?.remedy ?? ""), stopped: then?.value != null };
  });
  const atStart = signals
    .filter(({ id, value }) => value == null && !(id in missing) && !(id in latest))
    .map(({ id, reason, remedy = "" }) => ({ id, reason, remedy, stopped: false }));
  return [...now, ...atStart].sort((a, b) => Number(b.stopped) - Number(a.stopped));
}

/** @param {Absence[]} absent */
export function signalsCard(absent) {
  const alike = [...Map.groupBy(absent, ({ reason, remedy, stopped }) => `${stopped} ${reason} ${remedy}`).values()];
  /** @type {[string, (group: Absence[]) => unknown, string][]} */
  const columns = [
    [
      "Signal",
      (group) => [group.map(({ id }) => id).join(", "), " ", group[0].stopped && badge("stopped", "bad")],
      "name",
    ],
    ["Why", ([one]) => one.reason, "prose"],
    ["What to do", ([one]) => one.remedy, "prose"],
  ];
  return absent.length > 0 && card("Missing signals", h(".signals", table(columns, alike)));
}
