// What can be done to a run: the buttons beside its name.
import { path, url } from "../api.js";
import { menu, once } from "../controls.js";
import { h } from "../dom.js";
import { downloadLink } from "../download.js";
import { compareLink } from "../location.js";
import { deleteRun, editRun } from "./edit.js";
import { capturePicker, placeCapture } from "./placing.js";

/** @import {Page, Run} from "./replies.js" */

/**
 * Each dialog starts from the run as it is now, not as the page last saw it.
 * @param {Page} page
 * @param {Run} run
 * @param {{hasFrames: boolean, addNote: () => unknown, changed: () => unknown}} options `changed` reloads the run.
 */
export function actions(page, run, { hasFrames, addNote, changed }) {
  /** @type {(id: string) => Promise<Run>} */
  const fetched = (id) => page.get(path`runs/${id}`);
  /** @type {(label: string, act: (now: Run) => unknown) => HTMLElement} */
  const button = (label, act) =>
    h("button", { onclick: once(() => page.attempt(async () => act(await fetched(run.id)))) }, label);
  const isCapture = run.kind === "capture";
  return [
    isCapture &&
      button(run.parent ? "Move…" : "Place in a run…", async (now) =>
        placeCapture(now, now.parent ? await fetched(now.parent) : null),
      ),
    button("Edit", (now) => editRun(now, changed)),
    h("button", { onclick: addNote }, "Add note"),
    isCapture ? capturePicker(run) : h("a.button", { href: compareLink([run.id]) }, "Compare"),
    downloadMenu(run, hasFrames),
    button("Delete", deleteRun),
  ];
}

/**
 * @param {Run} run
 * @param {boolean} hasFrames
 */
function downloadMenu(run, hasFrames) {
  /** @type {(label: string, detail: string, part: string, query?: object) => HTMLElement} */
  const link = (label, detail, part, query) =>
    downloadLink(url(path`runs/${run.id}/${part}`, query), label, `${run.id}-${part}.json`, detail);
  const table = hasFrames ? "Every series but frame times; no notes" : "Every series; no notes";
  return menu("Download", [
    run.kind !== "capture" && [
      link("Report (HTML)", "The verdict, charts and notes in one file", "report", { format: "html" }),
      link("Report (Markdown)", "The verdict, figures and notes", "report", { format: "md" }),
    ],
    link("CSV", table, "export", { format: "csv" }),
    link("Parquet", table, "export", { format: "parquet" }),
    hasFrames && link("Frame times (CSV)", "A row for each frame", "export", { format: "csv", names: "frame_ms" }),
    link("Notes (JSON)", "Each note with its times", "notes"),
    link("Perfetto trace", "For ui.perfetto.dev", "export", { format: "perfetto" }),
    link("Archive", "Everything, for another host", "export", { format: "archive" }),
  ]);
}
