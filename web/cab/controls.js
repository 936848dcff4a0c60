// Arm, stop and sensitivity. Arming takes two taps; stopping takes a touch.

import { byId, find, sentence, write } from "../shared/dom.js";
import { HttpError, pause } from "../shared/http.js";

const BOUNCE_MS = 300; // a jolt makes two taps of one
const CONFIRM_MS = 4000;
const NOTICE_MS = 6000;
const STOP_AGAIN_MS = 200;
const SENSITIVITY_STEPS = 20;

export class Controls {
    /** @param {import("./link.js").Link} link */
    constructor(link) {
        this.link = link;
        this.armButton = find("arm", HTMLButtonElement);
        /** @type {?{at: number, changes: number}} */
        this.firstTap = null;
        this.stopping = false;
        this.notice = { text: "", until: 0 };
        this.adjusting = Promise.resolve();

        this.armButton.onclick = () => this.tapArm();
        byId("stop").onpointerdown = byId("stop").onclick = () => this.stop();
        document.onkeydown = event => event.key === "Escape" ? this.stop() : undefined;
        byId("less").onclick = () => this.adjust(-1);
        byId("more").onclick = () => this.adjust(1);
    }

    show() {
        const { status, lost } = this.link, tap = this.firstTap;
        this.armButton.disabled = !status || lost || this.stopping || status.state === "armed" || !!status.not_ready;
        if (tap && (this.armButton.disabled || tap.changes !== status?.changes || Date.now() - tap.at > CONFIRM_MS))
            this.firstTap = null;
        this.armButton.classList.toggle("asking", !!this.firstTap);
        write("arm", this.firstTap ? "Tap again to arm" : status?.fault ? "Re-arm" : "Arm");
        write("notice", this.notice.text);
        byId("notice").hidden = Date.now() > this.notice.until;
    }

    /** @param {string} text @param {number} ms */
    tell(text, ms = NOTICE_MS) {
        this.notice = { text, until: Date.now() + ms };
        this.show();
    }

    /** @param {string} name @param {object} command */
    async send(name, command) {
        try {
            await this.link.exchange(name, command);
        } catch (error) {
            const refused = error instanceof HttpError && error.code !== 0;
            this.tell(refused ? sentence(error.message) : "No answer, so the command may not have arrived.");
        }
    }

    tapArm() {
        const status = this.link.status, tap = this.firstTap;
        if (!status || (tap && Date.now() - tap.at < BOUNCE_MS)) return;
        this.firstTap = tap ? null : { at: Date.now(), changes: status.changes };
        if (tap) this.send("arm", { time_s: status.time_s, changes: tap.changes });
        this.show();
    }

    /** Goes on until the machine has answered. */
    async stop() {
        if (this.stopping) return;
        this.stopping = true;
        this.show();
        while (!await this.link.exchange("stop", {}).then(() => true, () => false)) {
            this.tell("Stop is NOT confirmed. Use the emergency stop. Still trying.", Infinity);
            await pause(STOP_AGAIN_MS);
        }
        this.stopping = false;
        this.tell("", -1);
    }

    /**
     * One at a time, so that each step starts from the answer to the last.
     * @param {number} steps
     */
    adjust(steps) {
        this.adjusting = this.adjusting.then(async () => {
            if (!this.link.status || this.link.lost) return;
            const wanted = (Math.round(this.link.status.sensitivity * SENSITIVITY_STEPS) + steps) / SENSITIVITY_STEPS;
            await this.send("sensitivity", { sensitivity: Math.min(Math.max(wanted, 0), 1) });
        });
    }
}
