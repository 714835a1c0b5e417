// Controls that hold a state: menus, lists to pick from, sections that open, and buttons that save.
import { fill, h } from "./dom.js";
import { currentVisit } from "./visits.js";

/** @typedef {{value: string, text: string, detail?: string}} Option */

const SCREEN_MARGIN_PX = 8;
const MOST_OPTIONS = 200;

/**
 * A handler that ignores its event while it is still at work on the last one, and the second click of a double click.
 * @param {(event: UIEvent) => unknown} handle
 */
export function once(handle) {
  let working = false;
  return async (/** @type {UIEvent} */ event) => {
    if (working || event.detail > 1) return;
    working = true;
    try {
      await handle(event);
    } finally {
      working = false;
    }
  };
}

/**
 * A section that stays as the user left it, when it is built again and after Back.
 * @param {string} key Tells it from the page's other sections.
 * @param {unknown} summary
 * @param {unknown} body
 * @returns {HTMLElement}
 */
export function disclosure(key, summary, body, open = false) {
  const chosen = currentVisit().open;
  /** @param {MouseEvent} event */
  const onclick = ({ currentTarget }) =>
    chosen.set(key, !(/** @type {Element} */ (currentTarget).closest("details")?.open));
  return h(
    "details",
    { open: chosen.get(key) ?? open, "data-key": key },
    h("summary.quiet", { onclick }, summary),
    body,
  );
}

/**
 * A button that opens `items`, which are links or buttons. Esc, a choice or a click elsewhere closes it.
 * @param {string} label
 * @param {unknown} items
 * @param {() => unknown} [onOpen]
 * @returns {HTMLElement}
 */
export function menu(label, items, onOpen) {
  /** @type {HTMLElement} */
  const list = h(".card.popup", { popover: "auto" }, items);
  /** @type {HTMLButtonElement} */
  const button = h("button", { type: "button", "aria-label": label, "aria-haspopup": "true" }, `${label} ▾`);
  button.popoverTargetElement = list;
  const place = () => placeBeside(list, button);
  const sizes = new ResizeObserver(place);
  list.addEventListener("toggle", () => {
    if (list.matches(":popover-open")) {
      sizes.observe(list);
      addEventListener("scroll", place);
      addEventListener("resize", place);
      onOpen?.();
    } else {
      sizes.disconnect();
      removeEventListener("scroll", place);
      removeEventListener("resize", place);
    }
  });
  list.addEventListener("beforetoggle", () => requestAnimationFrame(place));
  list.addEventListener(
    "click",
    ({ target }) => target instanceof Element && target.closest("a, button") && list.hidePopover(),
  );
  /** @type {HTMLElement} */
  const element = h("span.menu", button, list);
  element.addEventListener("keydown", (event) => moveFocus(event, list));
  return element;
}

/**
 * A list to search and pick from. Unlike a <select>, it does nothing until a click or Enter.
 * @param {string} label
 * @param {Option[] | ((typed: string) => Promise<Option[]> | Option[])} options A function does its own searching.
 * @param {(value: string) => unknown} choose
 */
export function picker(label, options, choose) {
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search the list",
    autofocus: true,
  });
  /** @type {HTMLElement} */
  const found = h(".options");
  /** @param {Option} option */
  const entry = ({ value, text, detail }) =>
    h("button", { type: "button", onclick: () => choose(value) }, text, detail && h("small", detail));
  let latest = Promise.resolve();

  async function list() {
    const typed = search.value;
    let content;
    try {
      const matches = typeof options === "function" ? await options(typed) : matching(options, typed);
      const more = matches.length > MOST_OPTIONS && h("p.quiet.small", "Type to find the rest.");
      content = matches.length ? [matches.slice(0, MOST_OPTIONS).map(entry), more] : h("p.quiet", "Nothing matches.");
    } catch (error) {
      content = h("p.bad", /** @type {Error} */ (error).message);
    }
    if (typed === search.value) fill(found, content);
  }

  const update = () => {
    latest = list();
  };
  search.addEventListener("input", update);
  search.addEventListener("keydown", async (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    await latest;
    if (search.value) found.querySelector("button")?.click();
  });
  return menu(label, [search, found], update);
}

/**
 * The options that hold every word typed.
 * @param {Option[]} options
 * @param {string} typed
 */
export function matching(options, typed) {
  const words = typed.toLowerCase().split(/\s+/);
  return options.filter(({ text, detail = "" }) =>
    words.every((word) => `${text} ${detail}`.toLowerCase().includes(word)),
  );
}

/**
 * Under the button if there is room, and always on screen.
 * @param {HTMLElement} list
 * @param {HTMLElement} button
 */
function placeBeside(list, button) {
  const { right, bottom } = button.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  /** @type {(wanted: number, room: number) => string} */
  const within = (wanted, room) => `${Math.max(SCREEN_MARGIN_PX, Math.min(wanted, room - SCREEN_MARGIN_PX))}px`;
  list.style.left = within(right - list.offsetWidth, clientWidth - list.offsetWidth);
  list.style.top = within(bottom + 4, clientHeight - list.offsetHeight);
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} list
 */
function moveFocus(event, list) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !list.matches(":popover-open")) return;
  event.preventDefault();
  const stops = /** @type {HTMLElement[]} */ ([...list.querySelectorAll("input, a, button")]);
  stops.at((stops.indexOf(/** @type {HTMLElement} */ (event.target)) + step) % stops.length)?.focus();
}
