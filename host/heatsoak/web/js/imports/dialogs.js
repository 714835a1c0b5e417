// What the import queue asks the user.
import { h } from "../dom.js";
import { counted } from "../format.js";
import { deviceField, valueIn } from "../run/edit.js";
import { tagEditor } from "../tag-editor.js";
import { ask, field, table } from "../widgets.js";
import { mayBeLog } from "./queue.js";

/** @import {Choice, Entry, Queue} from "./queue.js" */

/**
 * Shows the file's first rows, and asks the one thing that would let it be read.
 * @param {Queue} queue
 * @param {Entry} entry
 */
export function askQuestion(queue, entry) {
  const { question, preview } = entry.refusal ?? {};
  if (!question) return;
  const alike = queue.entries.filter(
    (other) => other !== entry && JSON.stringify(other.refusal?.question) === JSON.stringify(question),
  );
  /** @type {(choice: Choice, index: number) => HTMLElement} */
  const option = ({ label, value }, index) => {
    /** @type {HTMLInputElement} */
    const radio = h("input", { type: "radio", name: "choice", value: index, required: true });
    const typed = { name: `typed${index}`, type: "number", step: "any", "aria-label": label };
    const number = value == null && h("input", { ...typed, oninput: () => radio.click() });
    return h(".row", h("label.tick", radio, label), number);
  };
  const columns = preview?.columns.map((title, index) => [title, (/** @type {string[]} */ row) => row[index]]);
  const others = `Also for ${counted(alike.length, "other file")} with the same question`;
  const fields = [
    preview && h(".preview", table(columns, preview.rows, "compact")),
    h("fieldset.stack.tight", h("legend", h("strong", question.text)), question.choices.map(option)),
    alike.length > 0 && h("label.tick", h("input", { type: "checkbox", name: "alike" }), others),
  ];
  ask(entry.file.name, fields, "Import", (/** @type {Record<string, string>} */ form) => {
    const { option, value } = question.choices[Number(form.choice)];
    const answer = value ?? form[`typed${form.choice}`];
    if (!answer) throw new Error("Type the number too.");
    for (const one of "alike" in form ? [entry, ...alike] : [entry]) {
      const { answers } = one;
      queue.sendAgain(one, {
        ...answers,
        [option]: option === "column" ? [...(answers.column ?? []), answer] : answer,
      });
    }
  });
}

/**
 * One phone, date, room and set of tags for several logs. Those that were described before are not ticked.
 * @param {Queue} queue
 */
export function askDetails(queue) {
  const tags = tagEditor({});
  const logs = queue.entries.filter(mayBeLog);
  /** @type {HTMLInputElement[]} */
  const boxes = logs.map((entry) => h("input", { type: "checkbox", checked: !entry.details }));
  const names = logs.map((entry, index) => h("label.tick", boxes[index], entry.file.name));
  const fields = [
    h(".chosen-files", names),
    h("p.quiet", "What is left empty stays as it is."),
    deviceField({ device_name: "", simulated: false }),
    field("Started", "started_at", "", { type: "datetime-local" }),
    field("Room, in °C", "ambient_c", "", { type: "number", step: "any", min: -40, max: 80 }),
    tags.element,
  ];
  /** @type {HTMLDialogElement} */
  const dialog = ask("Describe the logs", fields, "Save", () => {
    const given = inputs.filter((input) => input.value).map((input) => [input.name, valueIn(input)]);
    const chosen = logs.filter((_, index) => boxes[index].checked);
    if (!chosen.length) throw new Error("Tick the logs to describe.");
    return queue.describeLogs(chosen, { ...Object.fromEntries(given), ...tags.change() });
  });
  const inputs = /** @type {HTMLInputElement[]} */ ([...dialog.querySelectorAll("input[name]")]);
  for (const input of inputs) input.required = false;
}
