// Light or dark: the system's choice, until the user makes one.

const root = document.documentElement;
const systemDark = matchMedia("(prefers-color-scheme: dark)");
const resolved = new Map();
if (localStorage.theme) root.dataset.theme = localStorage.theme;

/** A theme colour as "rgba(…)", which a canvas understands. */
export function colour(name, opacity = 1) {
  if (!resolved.has(name)) {
    const probe = root.appendChild(document.createElement("span"));
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color.match(/\d+/g).slice(0, 3).join());
    probe.remove();
  }
  return `rgba(${resolved.get(name)},${opacity})`;
}

export const PALETTE = ["blue", "orange", "green", "pink", "red", "sky", "grey"];

function changed() {
  resolved.clear();
  dispatchEvent(new Event("themechange"));
}

export function startTheme(button) {
  systemDark.addEventListener("change", changed);
  button.addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
    root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
    changed();
  });
}
