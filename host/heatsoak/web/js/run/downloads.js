// A run's Download menu.
import { path, url } from "../api.js";
import { menu } from "../controls.js";
import { downloadLink } from "../download.js";

/** @import {Run} from "./replies.js" */

/**
 * @param {Run} run
 * @param {boolean} hasFrames
 */
export function downloadMenu(run, hasFrames) {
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
