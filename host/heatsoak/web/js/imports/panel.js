// The import queue as the user sees it. It stays through changes of page, with what needs the user at the top.
import { get, path } from "../api.js";
import { once } from "../controls.js";
import { h, refill } from "../dom.js";
import { clock, counted, date } from "../format.js";
import { current, go, runLink } from "../location.js";
import { editRun } from "../run/edit.js";
import { placeCapture } from "../run/placing.js";
import { badge, bullets, toast } from "../widgets.js";
import { askDetails, askQuestion } from "./dialogs.js";
import { isUnplaced, mayBeLog, Queue } from "./queue.js";

/** @import {Entry, Imported} from "./queue.js" */

/** In the order of the list. */
const STATES = {
  failed: ["not imported", "bad"],
  asking: ["to answer", "warn"],
  unplaced: ["not placed", "warn"],
  sending: ["importing…", "quiet"],
  repeated: ["already stored", "quiet"],
  stored: ["imported", "good"],
  waiting: ["waiting", "quiet"],
};

const queue = new Queue(show);
/** @type {HTMLElement} */
const panel = h("aside.card.stack.tight.imports", { "aria-label": "Imports" });
/** @type {WeakMap<Entry, number>} */
const numbers = new WeakMap();
let [added, folded] = [0, false];

addEventListener("beforeunload", (event) => queue.working && event.preventDefault());

/**
 * A lone file's run or question is opened, if the user has stayed to wait for it.
 * @param {File[]} files
 * @param {string} from The link to the page on which they were chosen.
 */
export async function importFiles(files, from) {
  const [, onRun] = /^#\/runs\/([^/?]+)/.exec(from) ?? [];
  const droppedOn = onRun ? decodeURIComponent(onRun) : null;
  /** @type {Entry[]} */
  const entries = files.map((file) => ({ file, state: "waiting", answers: {}, droppedOn }));
  for (const entry of entries) numbers.set(entry, added++);
  const batch = added;
  const alone = entries.length === 1 && !queue.working;
  folded = false;
  await queue.add(entries);
  if (!alone || added !== batch || location.hash !== from || document.querySelector("dialog[open]")) return;
  const [entry] = entries;
  if (entry.state === "asking") askQuestion(queue, entry);
  else if (entry.run && entry.state === "stored") go(linkTo(entry.run));
}

/** @param {Imported} run */
const linkTo = ({ id, parent }) => (parent ? runLink(parent, { capture: id }) : runLink(id));

/** @type {(entry: Entry) => keyof typeof STATES} */
const stateOf = (entry) => (entry.state === "stored" && isUnplaced(entry) ? "unplaced" : entry.state);

function show() {
  if (!queue.entries.length) return panel.remove();
  const groups = Map.groupBy(queue.entries, stateOf);
  const states = /** @type {(keyof typeof STATES)[]} */ (Object.keys(STATES)).filter((state) => groups.has(state));
  const counts = states.map((state) => badge(`${groups.get(state)?.length} ${STATES[state][0]}`, STATES[state][1]));
  const fold = () => {
    folded = !folded;
    show();
  };
  const describe = button("Give the logs a phone, date, room or tags…", () => askDetails(queue));
  const body = [
    h(
      "ul.files",
      states.flatMap((state) => groups.get(state)?.map(row)),
    ),
    queue.entries.filter(mayBeLog).length > 1 && h(".row", describe),
  ];
  const heading = h(
    ".row",
    h("h2", "Imports"),
    h(".row.grow", { role: "status" }, counts),
    button(folded ? "Show" : "Hide", fold),
    groups.has("waiting")
      ? button("Stop", () => queue.forget((entry) => entry.state === "waiting"))
      : button("Close", () => queue.forget((entry) => entry.state !== "sending")),
  );
  refill(panel, heading, !folded && body);
  if (!panel.isConnected) document.body.append(panel);
}

/**
 * The name tells `refill` that a button with another job is another button.
 * @param {string} text
 * @param {() => unknown} act
 */
function button(text, act) {
  const attempt = async () => act();
  return h(
    "button",
    { name: text, onclick: once(() => attempt().catch(({ message }) => toast(message, [], "bad"))) },
    text,
  );
}

/** @param {Entry} entry */
function row(entry) {
  const { file, state, run, refusal } = entry;
  const stored = ["stored", "repeated"].includes(state) ? run : undefined;
  const name = h(stored ? "a.grow" : "span.grow", { href: stored && linkTo(stored) }, file.name);
  const notes = state === "stored" && !isUnplaced(entry) ? (run?.warnings ?? []) : [];
  return h(
    "li.stack.tight",
    { "data-entry": numbers.get(entry) },
    h(".row", name, badge(...STATES[stateOf(entry)]), actions(entry)),
    refusal && h(refusal.question ? "p" : "p.bad", refusal.question?.text ?? refusal.detail),
    stored && h("p.quiet.small", whereStored(stored)),
    notes.length > 0 &&
      h(
        "details.quiet.small",
        { open: queue.entries.length === 1 },
        h("summary", counted(notes.length, "note")),
        bullets(notes),
      ),
  );
}

/** @param {Imported} run */
function whereStored(run) {
  if (run.attached) return `Added to ${run.label}.`;
  if (run.kind !== "capture") return `Phone: ${run.device_name} · ${date(run.started_at)}`;
  return run.parent ? `Placed at ${clock(run.offset_s)} in its run.` : "It is stored, but its clocks fit no run.";
}

/** @param {Entry} entry */
function actions(entry) {
  const { state, answers } = entry;
  if (state === "asking") return button("Answer…", () => askQuestion(queue, entry));
  if (state === "failed") return button("Try again", () => queue.sendAgain(entry, {}));
  const place = isUnplaced(entry) && button("Place…", () => offerPlace(entry));
  if (state !== "repeated")
    return state === "stored" && (place || (mayBeLog(entry) && button("Describe…", () => edit(entry))));
  return [place, button("Store a copy", () => queue.sendAgain(entry, { ...answers, skip_repeated: false }))];
}

/** @param {Entry} entry */
async function offerPlace(entry) {
  const beside = entry.droppedOn && (await get(path`runs/${entry.droppedOn}`).catch(() => null));
  placeCapture(
    await get(path`runs/${entry.run?.id}`),
    beside && beside.kind !== "capture" ? beside : null,
    (placed) => {
      const shown = [entry.run?.id, placed.parent].some((id) => isInView(id));
      entry.run = /** @type {Imported} */ (placed);
      show();
      if (shown) go(linkTo(entry.run));
    },
  );
}

/** @param {Entry} entry */
async function edit(entry) {
  const address = path`runs/${entry.run?.id}`;
  editRun(await get(address), async () => {
    Object.assign(entry, { run: { ...entry.run, ...(await get(address)) }, details: {} });
    show();
    if (isInView(entry.run?.id)) go(location.hash);
  });
}

/** @param {string | null | undefined} id */
const isInView = (id) => `#${current().route}` === runLink(id);
