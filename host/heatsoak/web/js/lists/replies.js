// The fields of the host's replies that the lists read. /openapi.json describes them all.
/// <reference lib="es2024" />

/**
 * @typedef {import("../run/replies.js").Page} Page
 * @typedef {import("../run/replies.js").Run & {summary: {verdict: string} | null}} Run
 * @typedef {{id: string, name: string, model: string}} Device
 */

export {};
