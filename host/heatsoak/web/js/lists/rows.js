// A long table that is refreshed often. Each row keeps its element, and the work is cut into short tasks.
import { h, refill } from "../dom.js";

const SLICE_MS = 8;
/** New rows cost their style and layout later, where the clock above cannot see it. */
const NEW_ROWS_PER_SLICE = 20;

/** @template {{id: string}} Item */
export class Rows {
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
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
    const ids = new Set(items.map((item) => item.id));
    for (const [id, row] of this.#rows) if (!ids.has(id) && this.#rows.delete(id)) row.remove();
    let [began, added] = [performance.now(), 0];
    for (const item of items) {
      const row = this.#rows.get(item.id) ?? this.#body.appendChild(h("tr"));
      if (!this.#rows.has(item.id)) added++;
      this.#rows.set(item.id, row);
      const cells = this.#columns.map(([title, cell, kind]) => h(`td.${kind}`, { "data-title": title }, cell(item)));
      refill(row, cells);
      if (performance.now() - began > SLICE_MS || added >= NEW_ROWS_PER_SLICE) {
        await new Promise((resolve) => setTimeout(resolve));
        [began, added] = [performance.now(), 0];
      }
    }
    // Rows would move from under a pointer that is about to click, or lose the keyboard's focus.
    if (!this.#body.querySelector("a:hover, :focus-visible")) this.#order(items);
  }

  /** @param {Item[]} items */
  #order(items) {
    const wanted = items.flatMap((item) => this.#rows.get(item.id) ?? []);
    let next = this.#body.firstElementChild;
    for (const row of wanted) {
      // One row that has fallen far is moved once, and not overtaken by each of the others.
      if (next && row !== next && row === next.nextElementSibling) {
        next.remove();
        next = row;
      }
      if (row === next) next = row.nextElementSibling;
      else this.#body.insertBefore(row, next);
    }
  }
}
