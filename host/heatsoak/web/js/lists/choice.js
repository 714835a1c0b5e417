import { h } from "../dom.js";

/**
 * A <select> that shows `chosen` even if it is not one of the options, so that a link never seems to ask something else.
 * @param {string} name
 * @param {string[][]} options Each one's value and text.
 * @param {string} chosen
 * @returns {HTMLSelectElement}
 */
export function choice(name, options, chosen, otherText = chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, otherText]];
  return h(
    "select",
    { name },
    all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/**
 * The options of a filter: everything, then each different name.
 * @param {string} everything
 * @param {string[]} names
 */
export function anyOr(everything, names) {
  const sorted = [...new Set(names)].filter(Boolean).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return [["", everything], ...sorted.map((name) => [name, name])];
}

/** @type {(title: string, control: HTMLElement) => HTMLElement} */
export const labelled = (title, control) => h("label.filter", h("span", title), control);
