// One visit to a page. Leaving it cancels its requests and timers and frees its charts, so a tab never grows.
import { get } from "./api.js";
import { toast } from "./widgets.js";

export class Page {
  drawn = false;
  #leaving = new AbortController();
  #problem = null;

  constructor(query, kept) {
    this.query = query;
    this.kept = kept;
    this.signal = this.#leaving.signal;
  }

  set title(text) {
    document.title = `${text} · heatsoak`;
  }

  get(route, query) {
    return get(route, query, this.signal);
  }

  onLeave(cleanUp) {
    this.signal.addEventListener("abort", cleanUp);
  }

  /** Run `work`, and show its failure unless the page was left. */
  async attempt(work) {
    try {
      await work();
    } catch (error) {
      if (error.name === "AbortError" || this.signal.aborted) return;
      this.#problem?.remove();
      this.#problem = toast(error.message, [], "bad");
    }
  }

  /** The next round starts only when the last has ended, and none runs in a hidden tab. */
  async every(seconds, work) {
    while (true) {
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      if (this.signal.aborted) return;
      if (!document.hidden) await this.attempt(work);
    }
  }

  leave() {
    this.#problem?.remove();
    this.#leaving.abort();
  }
}
