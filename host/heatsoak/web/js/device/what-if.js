// One run's content in another room, for less time, or with other GPU work. The question lives in the URL.
import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { choice } from "../lists/choice.js";
import { current, remember } from "../location.js";
import { bullets, tiles } from "../widgets.js";
import { provenanceBadge } from "./profile.js";

const LENGTHS = [["", "endless"], ...[5, 10, 20, 30, 60].map((minutes) => [String(minutes), `${minutes} min`])];

/** `runs` are the device's, newest first, and `used` the ids of those in its profile. */
export function whatIfCard(runs, used, page) {
  const { query } = current();
  const usual = runs.find((run) => used.has(run.id) && run.state !== "live") ?? runs[0];
  const run = choice("run", runs.map((one) => [one.id, one.label]), query.get("run") ?? usual.id);
  const minutes = choice("minutes", LENGTHS, query.get("minutes") ?? "", `${query.get("minutes")} min`);
  const warmer = slider("warmer_c", -15, 20, 1, +query.get("warmer_c") || 0);
  const work = slider("gpu_work", 0.4, 1.5, 0.05, +query.get("gpu_work") || 1);
  const [room, share] = [h("span"), h("span")];
  const result = h(".stack", { "aria-live": "polite" });
  let asked = 0;

  function label() {
    const statedC = runs.find((one) => one.id === run.value)?.meta.ambient_c;
    const change = +warmer.value ? `${Math.abs(warmer.value)} °C ${warmer.value > 0 ? "warmer" : "cooler"}` : "as in the run";
    fill(room, `Room: ${statedC == null ? change : `${number(statedC + +warmer.value)} °C`}`);
    fill(share, `GPU work: ${Math.round(100 * work.value)}%`);
  }

  async function answer() {
    const turn = ++asked;
    const question = { warmer_c: warmer.value, minutes: minutes.value, gpu_work: work.value };
    result.ariaBusy = true;
    const content = await page.get(path`runs/${run.value}`).then(async (about) => {
      if (about.device !== usual.device) throw new Error(`${about.label} is a run of another device.`);
      return shown(await page.get(path`runs/${about.id}/what-if`, question), about);
    }).catch((error) => h("p.bad", error.message));
    if (turn === asked) fill(result, content).ariaBusy = null;
  }

  const onchange = ({ target }) => (remember({ [target.name]: target.value }), answer());
  const control = (title, input) => h("label.control.grow", { style: { flexBasis: "40%" } }, title, input);
  label();
  answer();
  return h(
    "section.card.stack.what-if",
    h("h2", "What if"),
    h(".row", { oninput: label, onchange, style: { gap: "10px 16px" } }, control("Content of", run), control("Session", minutes), control(room, warmer), control(share, work)),
    result,
  );
}

function slider(name, min, max, step, value) {
  const onStep = Math.abs(value / step - Math.round(value / step)) < 1e-6;
  return h("input", { type: "range", name, min: Math.min(min, value), max: Math.max(max, value), step: onStep ? step : "any", value });
}

function shown(result, run) {
  const tile = ({ label, text, interval, unchanged }) => ({ label, text, detail: [interval, unchanged && h("div", `unchanged: ${unchanged.text}`)] });
  return [
    h("p.verdict", result.sentence, " ", provenanceBadge(result)),
    tiles(result.figures.map(tile)),
    run.summary && h("p.quiet", `The run itself: ${run.summary.verdict}`),
    h(".quiet", bullets(result.caveats)),
  ];
}
