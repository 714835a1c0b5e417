// Numbers as text. What is not known is a dash, never 0.

export const UNKNOWN = "–";
const PREFIXES = [[1e12, "T"], [1e9, "G"], [1e6, "M"]];
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const DATE = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export function number(value) {
  if (value == null) return UNKNOWN;
  const size = Math.abs(value);
  const [factor, prefix] = PREFIXES.find(([least]) => size >= least) ?? [];
  return factor ? THREE_DIGITS.format(value / factor) + prefix : (size >= 100 ? WHOLE : THREE_DIGITS).format(value);
}

export const percent = (share) => (share == null ? UNKNOWN : `${number(+(share * 100).toFixed(1))}%`);

export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  if (seconds < 0) return `−${duration(-seconds)}`;
  if (seconds > 0 && seconds < 1) return `${number(seconds * 1000)} ms`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 10 ? number(seconds) : whole} s`;
  const pair = (large, largeUnit, small, smallUnit) => `${large} ${largeUnit}${small ? ` ${small} ${smallUnit}` : ""}`;
  if (whole < 3600) return pair(Math.floor(whole / 60), "min", whole % 60, "s");
  const minutes = Math.round(whole / 60);
  return pair(Math.floor(minutes / 60), "h", minutes % 60, "min");
}

/** A time in a run, as h:mm:ss, with as many decimals as `step` needs. */
export function clock(seconds, step = 1) {
  const decimals = Math.max(0, Math.min(6, Math.ceil(-Math.log10(step) - 1e-9)));
  const size = +Math.abs(seconds).toFixed(decimals);
  const [hours, minutes] = [Math.floor(size / 3600), Math.floor(size / 60) % 60];
  const rest = (size % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 && size ? "−" : ""}${hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes}:${rest}`;
}

export const date = (unix) => (unix ? DATE.format(unix * 1000) : UNKNOWN);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const runName = (run) => run.title;
