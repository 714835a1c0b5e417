// The dialogs that change a run and delete it.
import { get, path, send } from "../api.js";
import { fill, h } from "../dom.js";
import { runLink } from "../location.js";
import { tagEditor } from "../tag-editor.js";
import { ask, field } from "../widgets.js";

/** @import {Run} from "./replies.js" */

/**
 * Only what the user changed is sent, so that what others have changed meanwhile stays.
 * @param {Run} run
 * @param {() => unknown} changed
 */
export function editRun(run, changed) {
  const tags = tagEditor(run.tags);
  const room = field("Room, in °C", "ambient_c", run.meta.ambient_c, {
    type: "number",
    step: "any",
    min: -40,
    max: 80,
  });
  const fields = [
    field("Name", "name", run.name, { placeholder: run.name ? null : run.title }),
    run.kind !== "agent" &&
      !run.parent && [
        deviceField(run),
        field("Started", "started_at", localTime(run.started_at), { type: "datetime-local", step: 1, required: true }),
      ],
    run.kind !== "capture" && room,
    tags.element,
    h(
      "label.tick",
      h("input", { type: "checkbox", name: "pinned", checked: run.pinned }),
      "Pinned: it is never trimmed or deleted",
    ),
  ];
  /** @type {HTMLDialogElement} */
  const dialog = ask("Edit run", fields, "Save", async () => {
    const change = Object.fromEntries(
      inputs.flatMap((input, index) => (valueIn(input) === before[index] ? [] : [[input.name, valueIn(input)]])),
    );
    await send("PATCH", path`runs/${run.id}`, { ...change, ...tags.change() });
    changed();
  });
  const inputs = /** @type {HTMLInputElement[]} */ ([...dialog.querySelectorAll("input[name]")]);
  const before = inputs.map(valueIn);
}

/** @param {HTMLInputElement} input */
export function valueIn({ type, value, checked }) {
  if (type === "checkbox") return checked;
  if (type === "number") return value ? Number(value) : null;
  return type === "datetime-local" ? new Date(value).getTime() / 1000 : value;
}

/** @param {number} unix */
function localTime(unix) {
  const minutesBehind = new Date(unix * 1000).getTimezoneOffset();
  return new Date((unix - 60 * minutesBehind) * 1000).toISOString().slice(0, 19);
}

/** @param {Pick<Run, "device_name" | "simulated">} run */
export function deviceField(run) {
  const known = h("datalist", { id: "known-devices" });
  /** @param {{name: string, simulated: boolean}[]} devices */
  const offer = (devices) =>
    fill(
      known,
      devices.filter((one) => one.simulated === run.simulated).map(({ name }) => h("option", { value: name })),
    );
  get("devices").then(offer);
  return [field("Phone", "device", run.device_name, { list: known.id, required: true, autocomplete: "off" }), known];
}

/** @param {Run} run As it is now: it may have been pinned, or have ended, since the page was drawn. */
export function deleteRun(run) {
  if (run.pinned) {
    ask("This run is pinned", h("p", `${run.title} cannot be deleted until it is unpinned, under Edit.`), null);
    return;
  }
  const warning = {
    live: "It is still being recorded. The host will refuse the agent's further readings, and nothing is recorded until the agent is started again.",
    lost: "Its agent may yet return. The host would then refuse the readings that it has kept.",
    finished: null,
  }[run.state];
  const what = run.kind === "capture" ? run.label : `${run.label}, with its notes and captures,`;
  const body = [h("p", `${what} will be gone for good.`), warning && h("p.bad", warning)];
  const title =
    run.state === "live" ? "Delete this live run?" : `Delete this ${run.kind === "capture" ? "capture" : "run"}?`;
  /** @type {HTMLDialogElement} */
  const dialog = ask(title, body, "Delete", async () => {
    await send("DELETE", path`runs/${run.id}?unless_pinned=true`);
    if (dialog.open) location.replace(run.parent ? runLink(run.parent) : "#/runs");
  });
}
