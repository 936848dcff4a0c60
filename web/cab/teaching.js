// The way from an unfamiliar field to a lesson, whose page then takes this one's place.

import { byId, find, sentence, write } from "../shared/dom.js";

/**
 * @typedef {object} Teaching
 * @property {number} frames
 * @property {number} least_frames
 * @property {number} most_frames
 * @property {boolean} lesson_waits
 * @property {string} news
 */

/** @param {import("./link.js").Status} status @param {Teaching} teaching */
function adviceOn(status, { frames, least_frames: least, most_frames: most }) {
    const have = `It has ${frames} of ${most} pictures to learn from.`;
    if (frames < least) return `To teach it, drive on along the crop. ${have}`;
    return status.state === "armed" ? `${have} Press Stop to teach it.` : have;
}

export class TeachingOffer {
    /** @param {import("./link.js").Link} link @param {import("./controls.js").Controls} controls */
    constructor(link, controls) {
        this.link = link;
        byId("teach").onclick = () => controls.send("teach", { go_on: false });
        byId("teach-on").onclick = () => controls.send("teach", { go_on: true });
    }

    show() {
        const { status } = this.link, teaching = status?.teaching;
        byId("teaching").hidden = true;
        if (!status || !teaching) return;
        const armed = status.state === "armed", enough = teaching.frames >= teaching.least_frames;
        const offered = status.dry_run || status.holds.some(hold => hold.name === "unfamiliar") || (enough && !armed);
        const news = !armed && teaching.news ? sentence(teaching.news) : "";
        byId("teach").hidden = !offered;
        byId("teach-on").hidden = armed || !teaching.lesson_waits;
        byId("teaching").hidden = !offered && !news && byId("teach-on").hidden;
        find("teach", HTMLButtonElement).disabled = armed || !enough;
        write("teaching-advice", `${news} ${offered ? adviceOn(status, teaching) : ""}`.trim());
    }
}
