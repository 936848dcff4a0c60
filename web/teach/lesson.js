// The lesson as the program last told it, with its pictures, and the commands that change it.
import { sentence } from "../shared/dom.js";
import { get, HttpError, pause, post } from "../shared/http.js";
import { load } from "./pictures.js";

/**
 * @typedef {object} State
 * @property {number} run
 * @property {number} changes
 * @property {"studying" | "asking" | "training" | "last_look" | "writing" | "done" | "failed"} stage
 * @property {string} crop
 * @property {boolean} on_machine
 * @property {number} fraction
 * @property {string} problem
 * @property {string[]} notes
 * @property {number} crops
 * @property {number} weeds
 * @property {boolean} can_undo
 * @property {boolean} can_train
 * @property {boolean} trained
 * @property {import("./pictures.js").Plant[]} plants the question, or those of the last look
 * @property {?{model: string, pictures: number, plants: number, plants_treated: number, harm: string}} report
 */

const LOOK_EVERY_MS = 400;
const NOT_FOUND = 404;

export class Lesson {
    /** @param {() => void} changed */
    constructor(changed) {
        this.changed = changed;
        /** @type {?State} */
        this.state = null;
        /** @type {ImageBitmap[]} for each of its plants */
        this.pictures = [];
        /** @type {?ImageBitmap} of the question's picture */
        this.overlay = null;
        this.busy = true;
        this.trouble = "";
        this.outOfTouch = false;
        this.left = false;
        this.notesRead = 0;
    }

    /**
     * A state is shown only together with its pictures, so an answer is always about the plant on the screen.
     * @param {State} state
     */
    async take(state) {
        const [pictures, overlay] = await Promise.all([
            Promise.all(state.plants.map(plant => load("picture", plant, state.run))),
            state.stage === "asking" && state.plants[0] ? load("overlay", state.plants[0], state.run) : null,
        ]);
        for (const old of [...this.pictures, this.overlay]) old?.close();
        Object.assign(this, { state, pictures, overlay, outOfTouch: false });
    }

    /** @param {() => Promise<State>} ask */
    async exchange(ask) {
        this.busy = true;
        document.body.classList.add("busy");
        try {
            await this.take(await ask());
            this.trouble = "";
        } catch (error) {
            // The machine serves the cab page again.
            if (error instanceof HttpError && error.code === NOT_FOUND) return location.reload();
            this.trouble = sentence(error instanceof Error ? error.message : String(error));
            this.outOfTouch = !(error instanceof HttpError) || error.code === 0;
            // A command may have come too late for the lesson as it was.
            if (!this.outOfTouch) await get("/api/lesson").then(state => this.take(state)).catch(() => {});
        }
        this.busy = false;
        this.changed();
        document.body.classList.remove("busy");
    }

    /** @param {string} name @param {object} [command] */
    send(name, command) {
        this.notesRead = this.state?.notes.length ?? 0;
        const seen = { run: this.state?.run, changes: this.state?.changes };
        return this.exchange(() => post(`/api/lesson/${name}`, { ...seen, ...command }));
    }

    /** @param {boolean} accept the new model */
    async leave(accept) {
        this.left = true;
        await this.send("leave", { accept });
        // The program may close the page's port before its answer is out.
        this.left = this.outOfTouch || !this.trouble;
        this.changed();
    }

    async keepUp() {
        await this.exchange(() => get("/api/lesson"));
        for (;;) {
            await pause(LOOK_EVERY_MS);
            const { state } = this;
            if (this.busy) continue;
            if (state?.stage === "done" && !state.on_machine) return this.leave(true);
            const working = !state || ["studying", "training", "writing"].includes(state.stage);
            if (working || this.outOfTouch || this.left) await this.exchange(() => get("/api/lesson"));
        }
    }
}
