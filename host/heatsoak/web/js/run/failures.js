// The app's crashes and hangs, each with the log that was kept around it.
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { clock, counted } from "../format.js";
import { badge } from "../widgets.js";

/** @import {Excerpt, Failure, ShowStretch} from "./replies.js" */

const NAMES = { crash: "Crash", hang: "Hang", anr: "ANR" };
const AROUND_S = 20;
const SHOWN_FIRST = 3;

/** @param {Failure} failure */
const endOf = ({ t_s, duration_s }) => t_s + (duration_s ?? 0);

/** @param {Failure[]} failures */
export const failureItems = (failures) =>
  failures.map((one) => ({
    track: "Crashes and hangs",
    from: one.t_s,
    to: one.duration_s ? endOf(one) : null,
    text: NAMES[one.kind],
    colour: "red",
    spelled: true,
  }));

/**
 * @param {Failure[]} failures
 * @param {Excerpt[]} excerpts
 * @param {ShowStretch} showStretch
 */
export function failureList(failures, excerpts, showStretch) {
  /** @type {(failure: Failure, excerpt: Excerpt) => number} */
  const distance = (failure, { t_s }) => Math.max(0, failure.t_s - t_s, t_s - endOf(failure));
  const owners = excerpts.map((excerpt) =>
    failures.reduce((a, b) => (distance(b, excerpt) < distance(a, excerpt) ? b : a)),
  );
  /** @param {Excerpt} excerpt */
  const log = ({ t_s, kind, lines }) =>
    disclosure(
      `log ${kind} ${t_s}`,
      `The log at ${clock(t_s)} (${counted(lines.length, "line")})`,
      h("pre.log", { tabindex: 0 }, lines.join("\n")),
    );
  /** @param {Failure} failure */
  const entry = (failure) => {
    const [from, to] = [failure.t_s - AROUND_S, endOf(failure) + AROUND_S];
    const when = h(
      "button.link",
      { "data-stretch": [from, to], onclick: () => showStretch(from, to) },
      `at ${clock(failure.t_s)}`,
    );
    const logs = excerpts.filter((_, index) => owners[index] === failure);
    return h(
      ".stack.tight",
      h(
        ".row",
        badge(NAMES[failure.kind], "bad"),
        when,
        h("span", failure.text),
        !logs.length && h("span.quiet.small", "No log was kept."),
      ),
      logs.map(log),
    );
  };
  const rest = failures.slice(SHOWN_FIRST);
  return [
    h("h2", "Crashes and hangs"),
    failures.slice(0, SHOWN_FIRST).map(entry),
    rest.length > 0 && disclosure("failures", `${rest.length} more`, h(".stack", rest.map(entry))),
  ];
}
