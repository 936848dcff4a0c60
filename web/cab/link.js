// Contact with the machine: its newest status, and whether that can still be believed.

import { HttpError, pause, request } from "../shared/http.js";

/**
 * @typedef {{focus: number, extra_latency_ms: number, extra_height: number, problem: ?string}} Camera
 * @typedef {{x_mm: number, on: boolean, starts: number}} Tool
 * @typedef {{name: string, text: string, remedy: string}} Notice
 * @typedef {object} Status
 * @property {number} time_s
 * @property {number} changes
 * @property {"disarmed" | "armed" | "testing" | "fault"} state
 * @property {boolean} dry_run
 * @property {boolean} has_setup
 * @property {string} mode
 * @property {string} crop
 * @property {?string} fault
 * @property {?string} not_ready
 * @property {?string} latch_problem
 * @property {?string} log_problem
 * @property {Notice[]} holds
 * @property {Notice[]} warnings
 * @property {number} speed_mm_s
 * @property {number} wheel_slip
 * @property {number} sensitivity
 * @property {Camera[]} cameras
 * @property {Tool[]} tools
 * @property {?import("./teaching.js").Teaching} teaching
 * @property {{distance_m: number, missed_m2: number, weeds: number, weeds_treated: number, litres: number}} pass
 */

export const STALE_MS = 1500;
const ASK_EVERY_MS = 200;
const FORBIDDEN = 403;

/**
 * Gives up on an answer that would be too old to show.
 * @param {string} address
 * @param {RequestInit} [options]
 */
export function ask(address, options) {
    const patience = new AbortController();
    setTimeout(() => patience.abort(), STALE_MS);
    return request(address, { ...options, signal: patience.signal });
}

export class Link {
    /** @param {() => void} changed */
    constructor(changed) {
        this.changed = changed;
        /** @type {?Status} */
        this.status = null;
        // By the date, which unlike the page's own clock goes on while a phone sleeps.
        this.askedAt = Date.now();
        this.sent = 0;
        this.newestAnswered = 0;
        this.shutOut = false;
    }

    get silentMs() {
        return Math.abs(Date.now() - this.askedAt);
    }

    get lost() {
        return this.silentMs > STALE_MS;
    }

    /**
     * Every command is answered with the status.
     * @param {string} name
     * @param {object} [command]
     */
    async exchange(name, command) {
        const number = ++this.sent, askedAt = Date.now();
        const answer = await ask(`/api/${name}`, command && { method: "POST", body: JSON.stringify(command) });
        const status = JSON.parse(await answer.text());
        if (number < this.newestAnswered) return;
        Object.assign(this, { status, askedAt, newestAnswered: number });
        this.changed();
    }

    async keepUp() {
        for (;;) {
            this.shutOut = await this.exchange("status").then(
                () => false, error => error instanceof HttpError && error.code === FORBIDDEN);
            await pause(ASK_EVERY_MS);
        }
    }
}
