// The runs that are ticked for comparison. A bar shows them all, whatever the filters hide.
import { MOST_COMPARED } from "../compare/choosing.js";
import { fill, h } from "../dom.js";
import { compareLink } from "../location.js";

/** @typedef {import("./replies.js").Run} Run */

export class Ticks {
  /** @type {HTMLElement} */
  bar = h(".card.ticks.row", { role: "region", "aria-label": "Ticked for comparison" });
  /** @type {Map<string, Run>} */
  #ticked;
  #changed;

  /**
   * @param {{ticked?: Map<string, Run>}} kept What survives Back.
   * @param {() => void} changed
   */
  constructor(kept, changed) {
    kept.ticked ??= new Map();
    this.#ticked = kept.ticked;
    this.#changed = changed;
    this.#show();
  }

  /** @param {Run} run */
  box(run) {
    /** @param {{target: HTMLInputElement}} event */
    const onchange = ({ target }) => {
      // With the attribute in step, the next refresh keeps this box and its focus.
      target.toggleAttribute("checked", target.checked);
      this.#change(() => (target.checked ? this.#ticked.set(run.id, run) : this.#ticked.delete(run.id)));
    };
    const checked = this.#ticked.has(run.id);
    return h("input", { type: "checkbox", value: run.id, checked, "aria-label": `Pick ${run.label}`, onchange });
  }

  /** @param {() => unknown} change */
  #change(change) {
    change();
    this.#show();
    this.#changed();
  }

  #show() {
    const runs = [...this.#ticked.values()];
    const why = whyNot(runs);
    /** @type {(run: Run, index: number) => HTMLElement} */
    const chip = (run, index) => {
      const onclick = () => this.#change(() => this.#ticked.delete(run.id));
      const remove = h("button", { "aria-label": `Untick ${run.label}`, onclick }, "×");
      return h("span.chip", !index && h("b", "Baseline "), run.label, remove);
    };
    const compare = () => {
      location.hash = compareLink([...this.#ticked.keys()]);
    };
    fill(
      this.bar,
      h("strong", `${runs.length} ticked`),
      h(".row.grow.chips", runs.map(chip)),
      why && h("span.quiet", why),
      h("button", { onclick: () => this.#change(() => this.#ticked.clear()) }, "Clear"),
      h("button.primary", { disabled: Boolean(why), onclick: compare }, "Compare"),
    ).hidden = !runs.length;
  }
}

/** @param {Run[]} runs */
function whyNot(runs) {
  const captures = runs.filter((run) => run.kind === "capture").length;
  if (runs.length < 2) return "Tick another.";
  if (captures && (captures !== 2 || runs.length !== 2)) return "Tick runs alone, or just two captures.";
  return runs.length > MOST_COMPARED ? `At most ${MOST_COMPARED} can be compared.` : "";
}
