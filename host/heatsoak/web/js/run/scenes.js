// The figures of each scene that the app marked.
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { counted, UNKNOWN } from "../format.js";
import { table } from "../widgets.js";

/** @import {Summary} from "./replies.js" */

/**
 * @param {Summary} summary
 * @param {(from: number) => unknown} showScene Zooms to the scene that begins then.
 */
export function sceneTable({ scenes, scene_rows: rows }, showScene) {
  if (!rows.length) return null;
  /** @typedef {Summary["scene_rows"][number]} Row */
  /** @param {Row} row */
  const name = (row) => {
    const { from_s, visits } = scenes[rows.indexOf(row)];
    const zoom = h(
      "button.link",
      { title: "Zoom to its first visit", "data-from": from_s, onclick: () => showScene(from_s) },
      row.id,
    );
    return [zoom, visits > 1 && h("span.quiet", ` ${counted(visits, "visit")}`)];
  };
  const figures = rows[0].cells.map(({ label }, index) => [
    label,
    (/** @type {Row} */ row) => row.cells[index].text || UNKNOWN,
    "number",
  ]);
  return disclosure(
    "scenes",
    `Figures for ${counted(rows.length, "scene")}`,
    h(".scenes", table([["Scene", name, "name"], ...figures], rows)),
  );
}
