// The Download menu. Files are fetched by the page, since a browser drops the reason why a plain link failed.
import { path, url } from "../api.js";
import { menu } from "../controls.js";
import { h } from "../dom.js";
import { toast } from "../widgets.js";

/** @import {Run} from "./replies.js" */

/**
 * @param {Run} run
 * @param {boolean} hasFrames
 */
export function downloadMenu(run, hasFrames) {
  /** @type {(label: string, detail: string, part: string, query?: object) => HTMLElement} */
  const link = (label, detail, part, query) => {
    const href = url(path`runs/${run.id}/${part}`, query);
    /** @param {Event} event */
    const onclick = (event) => {
      event.preventDefault();
      download(href, label, `${run.id}-${part}.json`);
    };
    return h("a", { href, onclick }, label, h("small", detail));
  };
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

/**
 * @param {string} href
 * @param {string} label
 * @param {string} fallbackName For a reply that names no file.
 */
async function download(href, label, fallbackName) {
  const waiting = toast(`Preparing ${label}…`, [], "quiet");
  try {
    const response = await fetch(href);
    if (!response.ok) throw new Error((await response.json()).detail);
    const name = /filename="(.+)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
    const file = URL.createObjectURL(await response.blob());
    h("a", { href: file, download: name ?? fallbackName }).click();
    setTimeout(() => URL.revokeObjectURL(file), 60_000);
  } catch (error) {
    toast(`${label} was not downloaded`, [/** @type {Error} */ (error).message], "bad");
  } finally {
    waiting.remove();
  }
}
