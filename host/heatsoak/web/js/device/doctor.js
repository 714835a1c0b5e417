// What can be read on the device, what cannot, and what to do about it.
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { UNKNOWN, number } from "../format.js";
import { badge, bullets, card, sourceBadge, table } from "../widgets.js";
import { absences, signalsCard } from "./signals.js";

export function doctor(device) {
  const { doctor: report, health } = device;
  const absent = absences(device);
  const stopped = absent.filter((one) => one.stopped).map((one) => one.id);
  const sources = Object.entries(health ?? {}).map(([id, source]) => ({ id, ...source }));
  const awaited = device.live_run ? "Its report is on its way: an agent sends it in its first seconds." : "Its agent ended before it sent a report.";
  const noReport = card("Doctor", h("p.quiet", device.last_seen == null ? "No agent has reported from this device; its runs were imported." : awaited));
  if (!report && !sources.length) return [signalsCard(absent), noReport];
  const answer = ({ supported }) => (!supported ? badge("✕ no", "warn") : stopped.length ? badge("at the start") : badge("✓ yes", "good"));
  const explained = (source) => [source.reason, source.remedy && h("small", source.remedy)];
  const listed = sources.length ? sources : report.sources;
  const counts = [...Map.groupBy(listed, ({ state }) => state)].map(([state, alike]) => `${alike.length} ${state}`).join(", ");
  return [signalsCard(absent), h(
    ".columns",
    !report ? noReport : card(
      "Doctor: what this device can answer",
      stopped.length > 0 && h("p.bad", `These answers are from the start of the run. Since then, ${stopped.join(", ")} stopped.`),
      table([["Question", (one) => [one.question, !one.supported && h("small", one.reason)]], ["", answer, "number"]], report.answers, "compact"),
      bullets(report.findings.map((finding) => finding.text)),
    ),
    card(
      "Sources",
      disclosure("sources", counts, table(
        [["Source", (one) => one.id, "whole"], ["State", (one) => sourceBadge(one.state)], ["Cost", (one) => (one.cost_ms ? `${number(one.cost_ms)} ms` : UNKNOWN), "number"], ["Why, and what to do", explained, "prose"]],
        listed,
        "compact.cards",
      ), listed.some(({ state }) => !["working", "absent"].includes(state))),
    ),
  )];
}
