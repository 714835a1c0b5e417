// Files wait here and are sent one at a time. A file that fails holds up no other.
import { path, send, upload } from "../api.js";
import { waitIfAway } from "../connection.js";

/**
 * @typedef {import("../lists/replies.js").Run & {warnings: string[], attached: boolean, repeats: string | null}} Imported
 * @typedef {{label: string, option: string, value: string | null}} Choice
 *
 * @typedef {object} Refusal
 * @property {string} detail
 * @property {{text: string, choices: Choice[]} | null} [question]
 * @property {{columns: string[], rows: string[][]} | null} [preview]
 *
 * @typedef {object} Entry
 * @property {File} file
 * @property {"waiting" | "sending" | "stored" | "repeated" | "asking" | "failed"} state
 * @property {Record<string, unknown> & {column?: string[]}} answers Parameters of the upload that the user has chosen.
 * @property {string | null} droppedOn The run whose page was in view.
 * @property {object} [details] What the user has said of it, which is set once it is stored as a log.
 * @property {Imported} [run]
 * @property {Refusal} [refusal]
 */

/** A browser does not say why an upload broke off. */
const UNSENT = "It could not be sent. If it has changed or moved since you chose it, choose it again.";

export class Queue {
  /** @type {Entry[]} */
  entries = [];
  working = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {Entry[]} entries */
  add(entries) {
    this.entries.push(...entries);
    return this.#work();
  }

  /**
   * @param {Entry} entry
   * @param {Entry["answers"]} answers
   */
  sendAgain(entry, answers) {
    Object.assign(entry, { state: "waiting", answers, refusal: undefined });
    return this.#work();
  }

  /** @param {(entry: Entry) => boolean} unwanted */
  forget(unwanted) {
    this.entries = this.entries.filter((entry) => !unwanted(entry));
    this.#changed();
  }

  /**
   * Changes logs that are stored, and those still to come.
   * @param {Entry[]} entries
   * @param {object} details
   */
  async describeLogs(entries, details) {
    try {
      for (const entry of entries.filter(mayBeLog)) {
        if (entry.state === "stored") await describe(entry, details);
        entry.details = { ...entry.details, ...details };
      }
    } finally {
      this.#changed();
    }
  }

  async #work() {
    this.#changed();
    if (this.working) return;
    this.working = true;
    for (let entry = this.#next(); entry; entry = this.#next()) {
      entry.state = "sending";
      this.#changed();
      await store(entry);
    }
    this.working = false;
    this.#changed();
  }

  #next() {
    return this.entries.find((entry) => entry.state === "waiting");
  }
}

/** @param {Entry} entry */
export const mayBeLog = ({ state, run }) =>
  state === "stored" ? run?.kind === "log" && !run.attached : !["repeated", "failed"].includes(state);

/** @param {Entry} entry */
export const isUnplaced = ({ run }) => run?.kind === "capture" && !run.parent;

/** @param {Entry} entry */
async function store(entry) {
  const { file, answers } = entry;
  try {
    /** @type {Imported} */
    const run = await upload(file, { modified_at: file.lastModified / 1000, skip_repeated: true, ...answers });
    Object.assign(entry, { run, state: run.repeats === run.id ? "repeated" : "stored" });
  } catch (error) {
    const { message, reply, cause } = /** @type {Error & {reply?: Refusal}} */ (error);
    // If the file did arrive, the host will notice that it is repeated.
    if (!reply && (await waitIfAway())) return store(entry);
    const detail = cause ? UNSENT : message;
    Object.assign(entry, { refusal: { ...reply, detail }, state: reply?.question ? "asking" : "failed" });
  }
  if (entry.details && entry.state === "stored" && mayBeLog(entry)) {
    await describe(entry, entry.details).catch((error) => {
      entry.refusal = { detail: `Its details were not set: ${error.message}` };
    });
  }
}

/**
 * @param {Entry} entry
 * @param {object} details
 */
async function describe(entry, details) {
  entry.run = { ...entry.run, ...(await send("PATCH", path`runs/${entry.run?.id}`, details)) };
}
