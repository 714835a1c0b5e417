// Files are fetched by the page, since a browser drops the reason why a plain link failed.
import { h } from "./dom.js";
import { toast } from "./widgets.js";

/**
 * @param {string} href
 * @param {string} label
 * @param {string} fallbackName For a reply that names no file.
 * @param {string} [detail]
 * @returns {HTMLElement}
 */
export function downloadLink(href, label, fallbackName, detail) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    download(href, label, fallbackName);
  };
  return h("a", { href, onclick }, label, detail && h("small", detail));
}

/**
 * @param {string} href
 * @param {string} label
 * @param {string} fallbackName
 */
async function download(href, label, fallbackName) {
  const waiting = toast(`Preparing ${label}…`, [], "quiet");
  try {
    const response = await fetch(href);
    if (!response.ok) throw new Error((await response.json()).detail);
    const name = /filename="(.+)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
    const file = URL.createObjectURL(await response.blob());
    h("a", { href: file, download: name ?? fallbackName }).click();
    setTimeout(() => URL.revokeObjectURL(file), 60_000);
  } catch (error) {
    toast(`${label} was not downloaded`, [/** @type {Error} */ (error).message], "bad");
  } finally {
    waiting.remove();
  }
}
