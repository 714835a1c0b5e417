// A run's notes: the list, and the dialogs that add, edit and remove one.
import { path, send } from "../api.js";
import { h, refill } from "../dom.js";
import { clock } from "../format.js";
import { ask, field } from "../widgets.js";
import { timeField } from "./times.js";

/** @import {Note, Page, ShowStretch} from "./replies.js" */

const AROUND_S = 15;

export class Notes {
  /** @type {HTMLElement} */
  element = h("section.card.stack.notes", { hidden: true });
  /** @type {Note[]} */
  #notes = [];

  /**
   * @param {Page} page
   * @param {string} runId
   * @param {ShowStretch} showStretch
   * @param {() => unknown} redraw Shows a change on the charts.
   */
  constructor(page, runId, showStretch, redraw) {
    this.page = page;
    this.route = path`runs/${runId}`;
    this.showStretch = showStretch;
    this.redraw = redraw;
  }

  async load() {
    this.#notes = await this.page.get(`${this.route}/notes`);
    refill(
      this.element,
      h("h2", "Notes"),
      this.#notes.map((note) => this.#entry(note)),
    );
    this.element.hidden = !this.#notes.length;
  }

  /** @param {Pick<Note, "t_s" | "end_s">} where */
  add(where) {
    this.#ask("Add a note", "Add", { ...where, text: "" }, (note) => send("POST", `${this.route}/events`, note));
  }

  /** @param {Note} note */
  #entry({ id, t_s, end_s, text }) {
    // A button outlives a refill, so it finds its note when it is pressed.
    /** @type {(label: string, act: (note: Note) => unknown, style?: string) => HTMLElement} */
    const button = (label, act, style = "button.link.small") =>
      h(style, { "data-note": id, onclick: () => this.#notes.filter((one) => one.id === id).forEach(act) }, label);
    const when = end_s == null ? clock(t_s) : `${clock(t_s)} – ${clock(end_s)}`;
    /** @param {Note} note */
    const show = ({ t_s, end_s }) =>
      end_s == null ? this.showStretch(t_s - AROUND_S, t_s + AROUND_S) : this.showStretch(t_s, end_s);
    return h(
      ".stack.tight.note",
      h(
        ".row",
        button(when, show, "button.link"),
        h(".grow"),
        button("Change", (note) => this.#edit(note)),
        button("Remove", (note) => this.#remove(note)),
      ),
      h("p", text),
    );
  }

  /** @param {Note} note */
  #edit(note) {
    this.#ask("Change the note", "Save", note, (now) => {
      const changed = Object.entries(now).filter(([name, value]) => value !== note[/** @type {keyof Note} */ (name)]);
      return send("PATCH", `${this.route}/notes/${note.id}`, Object.fromEntries(changed));
    });
  }

  /** @param {Note} note */
  #remove(note) {
    ask("Remove this note?", h("p", note.text), "Remove", async () => {
      await send("DELETE", `${this.route}/notes/${note.id}`);
      this.#changed();
    });
  }

  /**
   * @param {string} title
   * @param {string} action
   * @param {Omit<Note, "id">} note
   * @param {(note: object) => Promise<unknown>} save
   */
  #ask(title, action, note, save) {
    const [from, to] = [timeField("From", note.t_s, true), timeField("To, if it lasts", note.end_s)];
    const fields = [
      field("Note", "text", note.text, { required: true, autocomplete: "off" }),
      h(".pair", from.element, to.element),
    ];
    ask(title, fields, action, async (/** @type {{text: string}} */ { text }) => {
      await save({ text, t_s: from.read(), end_s: to.read() });
      this.#changed();
    });
  }

  #changed() {
    this.page.attempt(() => Promise.all([this.load(), this.redraw()]));
  }
}
