// One device: what it can hold, what can be read on it, and its runs.
import { path, queryString, send } from "../api.js";
import { benchCard } from "../device/bench.js";
import { doctor } from "../device/doctor.js";
import { nowCard } from "../device/now.js";
import { profileCard } from "../device/profile.js";
import { runsCard } from "../device/runs.js";
import { whatIfCard } from "../device/what-if.js";
import { fill, h, refill } from "../dom.js";
import { counted } from "../format.js";
import { runLink } from "../location.js";
import { ask, card, emptyState, simulatedBadge, stateBadge } from "../widgets.js";

const RECENT_RUNS = 20;
const SHORTEST_ASKED_S = 120;
const NO_PROFILE = { runs: [] };
const EVERY_S = 2;
const REFIT_S = 60;

export async function render(root, page, id) {
  let [device, found, profile, fittedFor, offered] = [null, null, NO_PROFILE, null, null];
  const [top, listed, health, bench] = [h(".stack"), h(".stack"), h(".stack"), h(".stack")];
  const [fitted, whatIf] = [h(".stack", card("Profile", h("p.quiet", "Fitting…"))), h(".stack", { hidden: true })];
  const address = () => path`devices/${device.id}/profile`;

  async function refresh() {
    [device, found] = await Promise.all([page.get(path`devices/${id}`), page.get("search", { device: id, limit: RECENT_RUNS })]);
    page.title = device.name;
    refill(top, heading(device, remove), nowCard(device));
    refill(health, doctor(device));
    list();
  }

  async function refit() {
    const stamp = JSON.stringify(found.runs.map((run) => [run.id, run.state, run.meta.ambient_c, run.state === "live" && Math.floor(run.duration_s / REFIT_S)]));
    if (stamp === fittedFor) return;
    fittedFor = stamp;
    await page.get(path`devices/${device.id}/benches`).then(
      (benches) => refill(bench, benchCard(benches)),
      (error) => fill(bench, card("Bench", h("p.bad", error.message))),
    );
    await page.get(address()).then(show, (error) => fill(fitted, card("Profile", h("p.bad", error.message))));
  }

  function show(fresh) {
    if (JSON.stringify(fresh) !== JSON.stringify(profile)) fill(fitted, profileCard(fresh, page, reset));
    profile = fresh;
    const used = new Set(profile.runs.filter((run) => run.used).map((run) => run.id));
    const askable = found.runs.filter((run) => !run.meta.bench).filter((run) => used.has(run.id) || (run.summary?.analysed_s >= SHORTEST_ASKED_S && run.summary.temperature.max_c != null));
    const offer = JSON.stringify([askable.map((run) => run.id), [...used]]);
    if (offer !== offered) fill(whatIf, askable.length > 0 && whatIfCard(askable, used, page)).hidden = !askable.length;
    offered = offer;
    list();
  }

  function list() {
    const all = found.total > RECENT_RUNS && h("a", { href: `#/runs${queryString({ device: device.id })}` }, `All ${counted(found.total, "run")}`);
    refill(listed, found.total > 0 && [runsCard(found.runs, profile, choose), all]);
  }

  const choose = (run, included) => page.attempt(async () => show(await send("PUT", path`runs/${run.id}/profile`, { included })));
  const warning = "Its runs so far are kept but no longer count, and its agent forgets what it has learned. You can include any of them again.";
  const reset = () => ask(`Reset the profile of ${device.name}?`, h("p", warning), "Reset", async () => show(await send("DELETE", address())));

  function remove() {
    const runs = found.total > 0 && h("label.tick", h("input", { type: "checkbox", name: "with_runs", required: true }), `Also delete its ${counted(found.total, "run")}, with any captures, for good`);
    ask(`Remove ${device.name}?`, [h("p", "Its profile and its tokens go with it."), runs], "Remove", async (form) => {
      await send("DELETE", path`devices/${device.id}` + queryString({ with_runs: "with_runs" in form }));
      if (!page.signal.aborted) location.hash = "#/";
    });
  }

  await refresh();
  id = device.id;
  fill(root, top, h(".columns", fitted, h(".stack", whatIf, bench)), health, listed);
  let gone = false;
  page.every(EVERY_S, () => gone || refresh().catch((error) => {
    if (error.status !== 404) throw error;
    gone = fill(root, emptyState(`${device.name} has been removed`, h("a", { href: "#/" }, "Back to the fleet")));
  }));
  // A first fit can take many seconds, and the readings must go on meanwhile.
  await refit();
  page.every(EVERY_S, () => gone || refit());
}

function heading(device, remove) {
  const { maker, soc, gpu, android, route } = device.facts;
  const about = [maker, device.model !== device.name && device.model, soc, gpu, android && `Android ${android}`, route !== "other" && route].filter(Boolean).join(" · ");
  return h(
    ".row",
    h(".grow.stack.tight", h(".row", h("h1", device.name), !(device.live_run && device.stale) && stateBadge(device.state), simulatedBadge(device)), h("p.quiet", about)),
    device.live_run && h("a.button", { href: runLink(device.live_run) }, "Live run"),
    h("button", { name: "remove", onclick: remove }, "Remove…"),
  );
}
