// Shows a status.

import { byId, make, sentence, write } from "../shared/dom.js";

/** @typedef {import("./link.js").Status} Status */

const LIT_MS = 250; // most pulses are too short to see
const BEST_FOCUS_MS = 15000;
const MOST_NUMBERED_TOOLS = 24;

/** @param {import("./link.js").Notice} notice */
export function advice({ text, remedy }) {
    return `${text} ${remedy}`;
}

/** @param {string} look @param {string} title @param {string} reason */
export function showBanner(look, title, reason) {
    document.body.dataset.state = look;
    write("state", title);
    write("reason", reason);
}

/** @param {Status} status */
function showState(status) {
    const work = `${status.mode}${status.crop ? `, ${status.crop}` : ""}`;
    const setting = sentence(work) + (status.dry_run ? " Dry run: no tool is driven." : "");
    if (status.fault) showBanner("fault", "Fault: tools off", sentence(status.fault));
    else if (status.state === "disarmed") showBanner("disarmed", "Disarmed", setting);
    else if (status.holds.length > 0) showBanner("holding", "Armed, holding", advice(status.holds[0]));
    else showBanner("armed", "Armed", setting);
}

/**
 * What the machine has measured of itself, where that is worth a line.
 * @param {Status} status
 */
function findingsOf(status) {
    const signed = (/** @type {number} */ value) => `${value > 0 ? "+" : "−"}${Math.abs(Math.round(value))}`;
    return [
        ...status.cameras.flatMap(({ extra_latency_ms: ms, extra_height: share }, i) => [
            Math.abs(ms) >= 5 && `Camera ${i + 1}: latency corrected by ${signed(ms)} ms`,
            Math.abs(share) >= 0.02 && `Camera ${i + 1}: height corrected by ${signed(100 * share)}%`,
        ]),
        Math.abs(status.wheel_slip) >= 0.05 && `Wheel or GNSS against the cameras: ${signed(100 * status.wheel_slip)}%`,
    ];
}

/**
 * All that the banner has no room for.
 * @param {Status} status
 */
function problemsOf(status) {
    const missed = status.pass.missed_m2;
    return [
        status.not_ready && status.not_ready !== status.fault && `Not ready: ${status.not_ready}`,
        ...status.cameras.map(({ problem }, i) => problem && `Camera ${i + 1}: ${problem}`),
        ...status.holds.slice(status.state === "armed" ? 1 : 0).map(advice),
        ...status.warnings.map(advice),
        ...findingsOf(status),
        missed >= 0.05 && `${missed.toFixed(1)} m² of ground passed unseen`,
        status.latch_problem,
        status.log_problem,
    ].flatMap(text => text ? [sentence(text)] : []);
}

/** @param {Status} status */
function showFigures(status) {
    const { weeds, weeds_treated: treated, litres, distance_m: metres } = status.pass;
    const speedIsKnown = !status.holds.some(hold => ["no_odometry", "lifted", "too_slow"].includes(hold.name));
    write("speed", !speedIsKnown ? "–" : (Math.round(status.speed_mm_s * 0.036) / 10).toFixed(1));
    write("sensitivity", `${Math.round(100 * status.sensitivity)}%`);
    write("weeds", weeds.toLocaleString());
    write("treated", weeds > 0 ? `${Math.round(100 * treated / weeds)}%` : "–");
    write("litres", litres.toFixed(2));
    write("metres", Math.round(metres).toLocaleString());
}

export class Readings {
    constructor() {
        /** @type {{starts: number, at: number}[]} */
        this.fired = [];
        this.best = { camera: 0, focus: 0, at: 0 };
    }

    /** @param {Status} status @param {number} camera */
    show(status, camera) {
        showState(status);
        showFigures(status);
        byId("problems").replaceChildren(...problemsOf(status).map(text => make("li", {}, text)));
        this.showTools(status.tools);
        this.showFocus(status.cameras[camera].focus, camera);
    }

    /** @param {import("./link.js").Tool[]} tools */
    showTools(tools) {
        const now = Date.now();
        this.fired = tools.map(({ starts }, i) => {
            const before = this.fired[i] ?? { starts, at: 0 };
            return { starts, at: starts > before.starts ? now : before.at };
        });
        const lit = (/** @type {number} */ i) => tools[i].on || now - this.fired[i].at < LIT_MS;
        const leftToRight = [...tools.keys()].sort((a, b) => tools[a].x_mm - tools[b].x_mm);
        const strip = byId("tools");
        strip.classList.toggle("many", tools.length > MOST_NUMBERED_TOOLS);
        strip.replaceChildren(...leftToRight.map(i => make("li", { className: lit(i) ? "on" : "" }, `${i + 1}`)));
    }

    /**
     * A mark stays at the best of late, to turn the lens back to.
     * @param {number} focus
     * @param {number} camera
     */
    showFocus(focus, camera) {
        const now = Date.now(), figure = `${Math.round(100 * focus)}`;
        if (focus >= this.best.focus || camera !== this.best.camera || now - this.best.at > BEST_FOCUS_MS)
            this.best = { camera, focus, at: now };
        byId("focus-now").style.width = `${100 * focus}%`;
        byId("focus-best").style.left = `${100 * this.best.focus}%`;
        byId("focus").setAttribute("aria-valuenow", figure);
        write("focus-figure", figure);
    }
}
