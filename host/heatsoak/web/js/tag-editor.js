import { h } from "./dom.js";

/**
 * A row for each tag, so that a value can hold any character. `read()` gives the tags, and `change()` the part of a
 * PATCH that sets those that changed.
 * @param {Record<string, string>} tags
 */
export function tagEditor(tags) {
  /** @type {HTMLElement} */
  const list = h(".stack.tight");
  /** @type {(key?: string, value?: string) => HTMLElement} */
  const addRow = (key = "", value = "") => {
    const remove = h(
      "button",
      { type: "button", "aria-label": `Remove the tag ${key}`, onclick: () => row.remove() },
      "✕",
    );
    /** @type {HTMLElement} */
    const row = h(
      ".tag",
      h("input", { value: key, "aria-label": "Tag", placeholder: "build" }),
      "=",
      h("input", { value, "aria-label": "Value" }),
      remove,
    );
    return list.appendChild(row);
  };
  const rows = () =>
    [...list.children].map((row) => [...row.querySelectorAll("input")].map((input) => input.value.trim()));
  for (const [key, value] of Object.entries(tags)) addRow(key, value);
  if (!list.children.length) addRow();
  const before = new Map(rows().map(([key, value]) => [key, value]));

  function read() {
    /** @type {Map<string, string>} */
    const now = new Map();
    for (const [key, value] of rows().filter((pair) => pair.some(Boolean))) {
      if (!key) throw new Error(`The value "${value}" needs a tag's name.`);
      if (now.has(key)) throw new Error(`The tag "${key}" is given twice.`);
      now.set(key, value);
    }
    return now;
  }

  function change() {
    const now = read();
    const keys = [...new Set([...before.keys(), ...now.keys()])].filter(
      (key) => key && before.get(key) !== now.get(key),
    );
    return keys.length ? { set_tags: Object.fromEntries(keys.map((key) => [key, now.get(key) ?? null])) } : {};
  }

  const add = h(
    "button.link",
    { type: "button", onclick: () => addRow().querySelector("input")?.focus() },
    "Add a tag",
  );
  return { element: h(".stack.tight", h(".row", h("span.grow", "Tags"), add), list), read, change };
}
