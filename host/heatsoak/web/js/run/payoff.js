// "Does it pay?" on a run's own page: against its twin, if it has one, or a run that the user picks.
import { picker } from "../controls.js";
import { fill, h } from "../dom.js";
import { compareLink, remember } from "../location.js";
import { bullets } from "../widgets.js";
import { findRuns, tagText } from "./placing.js";

/** @import {Page, Run, Summary} from "./replies.js" */
/** @typedef {{on: string, off: string, run?: string}} Question */

const SWITCH = /\b(on|off)$/i;

/** @param {string} text */
const switched = (text) => text.replace(SWITCH, (word) => (word.toLowerCase() === "on" ? "off" : "on")).toLowerCase();

export class Payoff {
  /** @type {HTMLElement} */
  #answer = h(".stack.tight");
  #asked = 0;

  /**
   * @param {Page} page
   * @param {Run} run
   */
  constructor(page, run) {
    this.page = page;
    this.run = run;
    /** @type {string | null} */
    this.against = page.query.get("against");
    /** @param {string} q */
    const options = async (q) =>
      (await findRuns({ q, device: q ? null : run.device }))
        .filter(({ id }) => id !== run.id)
        .map((other) => ({ value: other.id, text: other.label, detail: tagText(other) }));
    const choose = picker("Against", options, (id) => {
      this.against = id;
      remember({ against: id });
      page.attempt(() => this.show([]));
    });
    /** @type {HTMLElement} */
    this.element = h(".stack.tight.pays", h(".row", h("h2.grow", "Does it pay?"), choose), this.#answer);
  }

  /** @param {Summary["scenes"]} scenes */
  async show(scenes) {
    const asked = ++this.#asked;
    const question = this.against
      ? { on: this.run.id, off: this.against }
      : (this.#markers(scenes) ?? (await this.#twin()));
    const content = question
      ? await this.#answerTo(question)
      : h("p.quiet", "Choose a run of the same scene with the feature switched the other way.");
    if (asked === this.#asked) fill(this.#answer, content);
  }

  /**
   * Two of its markers that differ only in ending with "on" and "off".
   * @param {Summary["scenes"]} scenes
   */
  #markers(scenes) {
    const names = scenes.map(({ id }) => id);
    for (const on of names.filter((name) => /\bon$/i.test(name))) {
      const off = names.find((name) => name.toLowerCase() === switched(on));
      if (off) return { on, off, run: this.run.id };
    }
    return null;
  }

  /** The phone's newest finished run whose tags are the same but for one, which is "on" in one run and "off" in the other. */
  async #twin() {
    const { id, device, tags } = this.run;
    for (const key of Object.keys(tags).filter((one) => SWITCH.test(tags[one]))) {
      /** @param {Run} other */
      const isTwin = (other) =>
        Object.keys({ ...tags, ...other.tags }).every((one) =>
          one === key ? other.tags[one]?.toLowerCase() === switched(tags[one]) : other.tags[one] === tags[one],
        );
      const twin = (await findRuns({ device, state: "finished" })).find(isTwin);
      if (twin) return { on: id, off: twin.id };
    }
    return null;
  }

  /** @param {Question} question */
  async #answerTo(question) {
    try {
      const found = await this.page.get("nx/payoff", question);
      const link =
        !question.run && h("a", { href: compareLink([found.off.runs[0].id, found.on.runs[0].id]) }, "See every figure");
      return [
        found.nx_use_differs && [h("p", h("strong", found.sentence)), h("p", found.details.join(" "))],
        h(".warn.small", bullets(found.warnings)),
        h("p.quiet.small", `${found.on.name} against ${found.off.name}. `, link),
      ];
    } catch (error) {
      return h("p.quiet", /** @type {Error} */ (error).message);
    }
  }
}
