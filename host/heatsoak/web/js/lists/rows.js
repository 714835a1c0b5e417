// A long table that is refreshed often. Rows stay where they are and take new contents, a few in each task:
// moving them would have the browser style and lay out all that moved in one long frame.
import { h, refill } from "../dom.js";

const SLICE_MS = 8;
/** Changed rows cost their style and layout later, where the clock above cannot see it. */
const ROWS_PER_SLICE = 20;

/** @template {{id: string}} Item */
export class Rows {
  /** @type {Map<string, number>} */
  #places = new Map();
  /** @type {HTMLElement} */
  #body = h("tbody");
  #columns;

  /** @param {[string, (item: Item) => unknown, string][]} columns Each one's title, cell and class. */
  constructor(columns) {
    this.#columns = columns;
    const titles = columns.map(([title]) => h("th", { scope: "col" }, title));
    this.element = h("table.cards", h("thead", h("tr", titles)), this.#body);
  }

  /** @param {Item[]} items */
  async show(items) {
    // Rows would change under a pointer that is about to click, or under the keyboard's focus.
    const held = this.#body.querySelector("a:hover, :focus-visible");
    /** @param {Item} item */
    const place = ({ id }) => this.#places.get(id) ?? this.#places.size;
    const ordered = held ? items.toSorted((a, b) => place(a) - place(b)) : items;
    this.#places = new Map(ordered.map(({ id }, index) => [id, index]));
    const rows = [...this.#body.children];
    for (const row of rows.splice(ordered.length)) row.remove();
    let began = performance.now();
    for (const [index, item] of ordered.entries()) {
      const cells = this.#columns.map(([title, cell, kind]) => h(`td.${kind}`, { "data-title": title }, cell(item)));
      refill(rows[index] ?? this.#body.appendChild(h("tr")), cells);
      if (performance.now() - began > SLICE_MS || (index + 1) % ROWS_PER_SLICE === 0) {
        await new Promise((resolve) => setTimeout(resolve));
        began = performance.now();
      }
    }
  }
}
