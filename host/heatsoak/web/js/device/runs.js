// The device's runs, each with its part in the profile and the button that changes it.
import { h } from "../dom.js";
import { runTable } from "../run-table.js";
import { badge } from "../widgets.js";

/** `choose(run, included)` is called when a button is pressed. */
export function runsCard(runs, profile, choose) {
  const parts = new Map(profile.runs.map((part) => [part.id, part]));

  function cell(run) {
    const part = parts.get(run.id);
    if (!part) return null;
    const action = part.used ? "Exclude" : "Include";
    const possible = part.used || (part.choice !== "included" && run.simulated === (profile.provenance === "simulated"));
    const button = h("button", { "aria-label": `${action} ${run.label}`, value: run.id, onclick: () => choose(run, !part.used) }, action);
    return [h(".row", part.used ? badge("✓ used", "good") : badge("left out"), possible && button), h("small", part.note)];
  }

  return [h("h2", "Runs"), h(".card.flush", runTable(runs, { first: ["In the profile", cell, "name"], ofOneDevice: true }))];
}
