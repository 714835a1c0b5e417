// The fields of the host's replies that the run page's checked files read. /openapi.json describes them all.

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {"agent" | "log" | "capture"} kind
 * @property {"live" | "finished" | "lost"} state
 * @property {string} name
 * @property {string} title
 * @property {string} label
 * @property {string} device
 * @property {string} device_name
 * @property {boolean} simulated
 * @property {boolean} pinned
 * @property {number} started_at
 * @property {number} duration_s
 * @property {Record<string, string>} tags
 * @property {string | null} parent
 * @property {number | null} offset_s
 * @property {{ambient_c?: number}} meta
 *
 * @typedef {{id: number, t_s: number, end_s: number | null, text: string}} Note
 * @typedef {{kind: "crash" | "hang" | "anr", t_s: number, duration_s: number | null, text: string}} Failure
 * @typedef {{kind: string, t_s: number, lines: string[]}} Excerpt
 *
 * @typedef {object} Summary
 * @property {Failure[]} failures
 * @property {{id: string, from_s: number, visits: number}[]} scenes
 * @property {{id: string, cells: {label: string, text: string}[]}[]} scene_rows
 *
 * @typedef {import("../page.js").Page} Page
 * @typedef {(from: number, to: number) => unknown} ShowStretch
 */

export {};
