// Every device, worst first.
import { disclosure, matching } from "../controls.js";
import { READINGS, TROUBLES, adviceOrTrouble } from "../device/now.js";
import { fill, h, refill } from "../dom.js";
import { counted } from "../format.js";
import { Rows } from "../lists/rows.js";
import { deviceLink, remember, runLink } from "../location.js";
import { runTable } from "../run-table.js";
import { badge, emptyState, healthBadge, simulatedBadge, stateBadge } from "../widgets.js";

const EVERY_S = 2;
const RECENT_RUNS = 8;
const SEARCHED_FROM_PHONES = 6;

export async function render(root, page) {
  page.title = "Fleet";
  const [top, recent] = [h(".stack.grow"), h(".stack")];
  const rows = new Rows([
    ["Device", identity, "name"],
    ...READINGS.map((column) => [...column, "reading"]),
    ["Advice (estimated)", adviceOrTrouble, "prose"],
    ["Sources", (device) => h("a", { href: deviceLink(device.id) }, (device.live_run && !device.stale && healthBadge(device.health)) || "Details"), "whole"],
  ]);
  const fleet = h(".card.flush.fleet", { hidden: true }, rows.element);
  let [phones, showing] = [[], Promise.resolve()];
  const search = h("input", { type: "search", placeholder: "Find a phone", title: "By name, model or trouble", "aria-label": "Find a phone", value: page.query.get("q"), hidden: true });
  const none = h("p.quiet", { hidden: true }, "No phone matches.");
  const showRows = () => (showing = showing.then(() => {
    const options = phones.map((device) => ({ device, text: device.name, detail: `${device.model} ${TROUBLES[device.trouble.level]?.[0] ?? device.trouble.level}` }));
    const found = matching(options, search.value).map(({ device }) => device);
    fleet.hidden = !found.length;
    none.hidden = found.length > 0 || !phones.length;
    return rows.show(found);
  }));
  search.addEventListener("input", () => (remember({ q: search.value }), showRows()));
  const refresh = async () => {
    const [devices, runs] = await Promise.all([page.get("devices", { order: "trouble" }), page.get("runs", { limit: RECENT_RUNS, state: "finished" })]);
    const { true: reporting = [], false: imported = [] } = Object.groupBy(devices, (device) => device.last_seen != null);
    phones = reporting;
    search.hidden = phones.length < SEARCHED_FROM_PHONES && !search.value;
    refill(top, phones.length ? heading(phones) : howToAddPhones(imported.length ? "No agent has reported yet" : "No phones yet"));
    if (!fleet.parentNode) fill(root, h(".row", top, search), fleet, none, recent);
    await showRows();
    refill(recent, importedPhones(imported), runs.length > 0 && [h(".row", h("h2.grow", "Latest finished runs"), h("a", { href: "#/runs" }, "All runs")), h(".card.flush", runTable(runs))]);
  };
  await refresh();
  page.every(EVERY_S, refresh);
}

function heading(devices) {
  const live = devices.filter((device) => device.live_run && !device.stale);
  const troubled = Object.entries(TROUBLES).map(([level, [words, tone]]) => {
    const count = devices.filter((device) => device.trouble.level === level).length;
    return count > 0 && badge(`${count} ${words}`, tone);
  });
  return h(".row", h("h1", "Fleet"), h("span.quiet", `${counted(devices.length, "device")} · ${live.length} live`), troubled);
}

function identity(device) {
  const link = h("a", { href: device.run ? runLink(device.live_run ?? device.run) : deviceLink(device.id) }, h("strong", device.name));
  const model = h("a.quiet", { href: deviceLink(device.id) }, device.model || "Device page");
  const { level } = device.trouble;
  const state = ["silent", "not_recording"].includes(level) ? badge(...TROUBLES[level]) : stateBadge(device.state);
  return [link, " ", state, h("small", model, " ", simulatedBadge(device))];
}

function importedPhones(devices) {
  const links = devices.map((device) => h("a", { href: deviceLink(device.id) }, device.name));
  return devices.length > 0 && h(".card", disclosure("imported", `${counted(devices.length, "phone")} known from imported runs`, h(".row.links", links), devices.length <= RECENT_RUNS));
}

function howToAddPhones(title) {
  const needsToken = !document.getElementById("sign-out").hidden;
  const step = (title, ...how) => h(".stack.tight", h("h3", title), h("p", how));
  return emptyState(
    title,
    step("An Android phone", "Turn on USB debugging, plug it in and run ", h("code", "heatsoak deploy"), ". Under ", h("code", "heatsoak up"), " that happens by itself."),
    step("A Linux board", "Download ", h("a", { href: "agent.pyz" }, "agent.pyz"), " and run ", h("code", `python3 agent.pyz run --host ${new URL(".", location).href.slice(0, -1)}${needsToken ? " --token-file agent.token" : ""}`), ", with an address that the board can reach.", needsToken && " The host printed where agent.token is when it started; copy it to the board."),
    step("No hardware to hand", "Run ", h("code", "heatsoak up --demo"), " for simulated phones, or drop a temperature log on this page."),
  );
}
