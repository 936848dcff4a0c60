// Sends one picture's edits to the program, in order, and keeps at it until they are stored.
import { HttpError, get, pause, post } from "../shared/http.js";

/** @typedef {"draft" | "confirm" | "withdraw" | "discard"} SaveKind */
/**
 * @typedef {object} SaveListener
 * @property {() => void} onSaveChange
 * @property {() => Promise<boolean>} askToOverwrite when another tab has stored something else
 */

const CONFLICT = 409;
const RETRY_MS = 1000;

export class Saver {
    /**
     * @param {string} address @param {string} root the folder that is being labelled
     * @param {{state: number, revision: number}} stored @param {SaveListener} listener
     */
    constructor(address, root, { state, revision }, listener) {
        this.address = address;
        this.root = root;
        this.state = state;
        this.revision = revision;
        this.listener = listener;
        /**
         * The newest edit that is not yet on its way.
         * @type {{kind: SaveKind, sheet: object} | undefined}
         */
        this.waiting = undefined;
        /** @type {Promise<void> | undefined} */
        this.sending = undefined;
        /** Why the last try failed. */
        this.trouble = "";
        /** The user has taken another tab's version, and this one is to be opened again. */
        this.givenUp = false;
    }

    /** @param {SaveKind} kind @param {object} sheet */
    save(kind, sheet) {
        this.waiting = { kind, sheet };
        this.sending = this.sending || this.sendAll();
        this.listener.onSaveChange();
        return this.sending;
    }

    /** Waits for what is under way, unless it is failing. True if nothing is left to store. */
    async settle() {
        while (this.sending && !this.trouble) await Promise.race([this.sending, pause(RETRY_MS)]);
        return !this.sending;
    }

    async sendAll() {
        try {
            while (this.waiting && !this.givenUp) {
                const edit = this.waiting;
                this.waiting = undefined;
                await this.send(edit);
            }
        } finally {
            this.sending = undefined;
            this.trouble = "";
            this.listener.onSaveChange();
        }
    }

    /** @param {{kind: SaveKind, sheet: object}} edit */
    async send(edit) {
        for (let overwrite = false; ; ) {
            try {
                if (overwrite) this.revision = (await get(this.address)).revision;
                const stored = await post(this.address, { ...edit, root: this.root, revision: this.revision });
                this.state = stored.state;
                this.revision = stored.revision;
                return;
            } catch (error) {
                if (!(error instanceof HttpError)) throw error;
                if (error.code === CONFLICT) {
                    overwrite = await this.listener.askToOverwrite();
                    this.givenUp = !overwrite;
                    if (this.givenUp) return;
                    continue;
                }
                // One that got no answer may have been stored, so the very same must go again. After a refusal, a
                // newer edit takes its place.
                const refused = error.code !== 0;
                if (refused && (edit.kind === "confirm" || edit.kind === "withdraw")) throw error;
                this.trouble = error.message;
                this.listener.onSaveChange();
                await pause(RETRY_MS);
                if (refused && this.waiting) return;
            }
        }
    }
}
