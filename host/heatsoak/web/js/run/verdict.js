// What the run showed, and for a live one what the model advises now.
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { badge, bullets, tiles } from "../widgets.js";

/** A live run is not judged yet. */
export const isInvalid = (summary) => summary?.valid === false && !summary.live;

export const figureTiles = (figures) => tiles(figures.map((one) => ({ label: one.label, text: one.text, detail: one.interval })));

/** `scenes` is the section of each scene's figures. `modelled` says that the charts show what is sustainable. */
export function verdict(summary, scenes, modelled) {
  const { true: first = [], false: rest = [] } = Object.groupBy(summary.figures, ({ headline }) => headline);
  const invalid = isInvalid(summary);
  const words = [
    summary.sustained_window && (summary.settled ? "“Sustained” is what this run held at its end." : "“Latest” is where this run had got to; it has not settled."),
    modelled && "The “sustainable” clock on the chart is the model's estimate of what a fully busy GPU could hold.",
  ].filter(Boolean);
  return [
    h("p.verdict", summary.verdict, " ", badge(summary.provenance, summary.provenance !== "measured" ? "warn" : invalid ? "quiet" : "good")),
    invalid && h(".invalid", h("strong.bad", "This run is invalid, so its figures count in no baseline or trend."), bullets(summary.invalid)),
    first.length > 0 && figureTiles(first),
    h(".quiet.small", bullets([...summary.caveats, ...(words.length ? [words.join(" ")] : [])])),
    (rest.length > 0 || scenes) && h(".more", rest.length > 0 && disclosure("figures", `${rest.length} more figures`, h(".panel", figureTiles(rest))), scenes),
  ];
}

/** `stale` says how old the advice is, once the agent has fallen silent. */
export function adviceNow({ advice, advice_figures: figures }, stale) {
  const { budget, sustainable } = advice;
  return [
    h(".row", h("h2.grow", stale ? "The last advice" : "Advice now"), badge(`estimated · ${advice.basis}`), budget.calibrating && badge("calibrating", "warn")),
    stale && h("p.warn", `The last reading came ${stale}.`),
    h("p", budget.reason),
    figureTiles(figures),
    sustainable?.gpu_mhz && h("p.quiet.small", "The sustainable clock is what a fully busy GPU could hold. With less work, a higher clock can last."),
  ];
}

/** The forecast beyond the last reading, as a band for the temperature chart. */
export function forecastAhead(run) {
  const known = Object.entries((run.state === "live" && run.advice?.forecast_c) || {}).filter(([ahead, band]) => band && ahead >= 60);
  const pick = (end) => known.map(([, band]) => band[end]);
  return known.length ? [{ mean: pick("value"), x: known.map(([ahead]) => run.duration_s + +ahead), low: pick("low"), high: pick("high") }] : [];
}
