// Small pieces that several pages share.
import { h } from "./dom.js";
import { counted } from "./format.js";

export const badge = (text, tone = "quiet", title = null) => h(`span.badge.${tone}`, { title }, text);
export const simulatedBadge = (thing) => thing.simulated && badge("simulated", "warn", "No real phone produced these numbers.");
export const tagBadges = (tags) => Object.entries(tags).map(([key, value]) => badge(`${key}=${value}`));
export const card = (title, ...body) => h("section.card.stack", h("h2", title), ...body);
export const emptyState = (title, ...body) => h("section.card.empty.stack", h("h2", title), ...body);
export const bullets = (sentences) => sentences?.length > 0 && h("ul", sentences.map((text) => h("li", text)));
export const notice = (title, sentences) => sentences?.length > 0 && h("section.card.notice.stack.tight", h("h3", title), bullets(sentences));

export function stateBadge(state) {
  if (state === "live") return badge("● live", "good");
  return state === "lost" && badge("agent lost", "bad", "The agent vanished. The run reopens if it returns.");
}

/** `items` have a label, a text and perhaps a detail. */
export const tiles = (items) =>
  h("dl.tiles", items.map(({ label, text, detail }) => h("div", h("dt", label), h("dd", text, detail && h("small", detail)))));

/** Each column is `[title, cell(row), class]`. */
export function table(columns, rows, style = "cards") {
  const tag = (name, kind) => (kind ? `${name}.${kind}` : name);
  const line = (row) => h("tr", columns.map(([title, cell, kind]) => h(tag("td", kind), { "data-title": title }, cell(row))));
  const head = h("tr", columns.map(([title, , kind]) => h(tag("th", kind), { scope: "col" }, title)));
  return h(".scroller", h(`table.${style}`, h("thead", head), h("tbody", rows.map(line))));
}

export function meter(share, { mark = null, hot = false } = {}) {
  const along = (value) => `${Math.round(100 * Math.min(1, Math.max(0, value)))}%`;
  return h(hot ? ".meter.hot" : ".meter", h("span", { style: { width: along(share) } }), mark != null && h("i", { style: { left: along(mark) } }));
}

const STATE_TONES = { working: "good", slow: "warn", denied: "warn", broken: "bad" };
export const sourceBadge = (state) => badge(state, STATE_TONES[state]);

const DIFFERENCES = { better: ["better", "good"], worse: ["worse", "bad"], differs: ["differs", "warn"], same: ["no clear change"], unknown: ["noise unknown"] };
export const differenceBadge = (verdict) => badge(...DIFFERENCES[verdict]);

export function healthBadge(health) {
  if (!health) return null;
  const named = (...states) => Object.keys(health).filter((name) => states.includes(health[name].state));
  const [failing, denied] = [named("broken", "slow"), named("denied")];
  const reasons = (names) => names.map((name) => `${name}: ${health[name].reason}`).join("\n");
  if (failing.length) return badge(`${failing.length} failing`, "bad", reasons(failing));
  if (denied.length) return badge(`${denied.length} denied`, "warn", reasons(denied));
  return badge(counted(named("working").length, "source"), "good", named("working").join(", "));
}

const GOOD_NEWS_MS = 6000;

export function toast(title, sentences = [], tone = "good") {
  const close = h("button", { "aria-label": "Dismiss", onclick: () => box.remove() }, "×");
  const box = h(".card.stack.tight", h(".row", h(`strong.grow.${tone}`, { style: { flexBasis: 0 } }, title), close), bullets(sentences));
  document.getElementById("toasts").append(box);
  box.scrollIntoView({ block: "nearest" });
  if (tone === "good" && !sentences?.length) setTimeout(() => box.remove(), GOOD_NEWS_MS);
  return box;
}

export const field = (label, name, value, more = {}) => h("label", label, h("input", { name, value, ...more }));

/** In a dialog for one of these, a stray Enter cancels. */
const DESTRUCTIVE = ["Delete", "Remove", "Reset"];

/** A dialog with `fields` and one action. It stays open, with the cause, if `submit(values, form)` fails. */
export function ask(title, fields, action, submit) {
  const problem = h("p.bad", { role: "alert" });
  const destroys = DESTRUCTIVE.includes(action);
  const confirm = action && h(destroys ? "button.primary.danger" : "button.primary", action);
  let saving = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (saving || !confirm) return;
    confirm.ariaDisabled = saving = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)), event.target);
      dialog.close();
    } catch (error) {
      if (dialog.open) problem.textContent = error.message;
      else if (error.name !== "AbortError") toast(`${title}: not done`, [error.message], "bad");
      confirm.ariaDisabled = saving = false;
    }
  };
  const buttons = h(".row", confirm, h("button", { type: "button", autofocus: destroys, onclick: () => dialog.close() }, action ? "Cancel" : "Close"));
  const dialog = h("dialog.card", { onclose: () => dialog.remove() }, h("form.stack", { onsubmit }, h("h2", title), fields, problem, buttons));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
