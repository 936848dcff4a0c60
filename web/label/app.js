// The page's state, and the things that a person does to it.
import { byId, find } from "../shared/dom.js";
import { HttpError, post, request } from "../shared/http.js";
import { Inspector } from "./inspector.js";
import { WEED } from "./mask.js";
import { Species } from "./plants.js";
import { Pointer } from "./pointer.js";
import { Queue } from "./queue.js";
import { HAS_LABEL, openSheet, pictureAddress } from "./sheet.js";
import { View } from "./view.js";

/** @typedef {import("./sheet.js").Sheet} Sheet */
/**
 * @typedef {object} Status as the program last gave it
 * @property {number} run
 * @property {number} changes
 * @property {number} models
 * @property {number} ranked
 * @property {{running: boolean, fraction: number, text: string, error: string}} tuning
 */
/** @typedef {{root: string, run: number, names: string[], species: {name: string, role: "crop" | "weed"}[]}} Folder */

/** @param {string[]} tags */
function someOf(tags) {
    const distinct = [...new Set(tags)];
    return distinct.slice(0, 8).join(", ") + (distinct.length > 8 ? ` and ${distinct.length - 8} more` : "");
}

export class App {
    /** @param {Folder} folder @param {Status} status @param {() => void} render shows the state in the controls */
    constructor(folder, status, render) {
        this.folder = folder;
        this.status = status;
        this.render = render;
        this.species = new Species(folder.species);
        /** @type {Sheet | undefined} */
        this.sheet = undefined;
        this.tool = "flip";
        this.paint = WEED;
        /** Across, in screen pixels. */
        this.brushSize = 24;
        this.strictness = 0;
        /** While a picture is being opened or confirmed, nothing can be edited. */
        this.busy = false;
        /** Why the program cannot be reached, and why the present picture cannot be opened. */
        this.outage = "";
        this.failure = "";
        this.toastTimer = 0;
        this.view = new View(render);
        this.queue = new Queue(folder.names, folder.run, (index) => this.go(index));
        this.pointer = new Pointer(this);
        this.inspector = new Inspector(this);
    }

    /** @param {string} text */
    say(text) {
        const toast = byId("toast");
        toast.textContent = text;
        toast.hidden = false;
        clearTimeout(this.toastTimer);
        this.toastTimer = setTimeout(() => (toast.hidden = true), 2500 + 60 * text.length);
    }

    /**
     * Makes a change one step to undo, and saves it.
     * @param {(sheet: Sheet) => unknown} change
     */
    edit(change) {
        if (!this.sheet || this.busy) return;
        change(this.sheet);
        this.sheet.commit();
        this.view.redraw();
        this.render();
    }

    /** @param {number} index */
    selectPlant(index) {
        this.edit((sheet) => (sheet.selected = index));
    }

    /**
     * Does one long thing at a time, once all edits are stored.
     * @param {() => Promise<unknown>} work
     */
    async exclusively(work) {
        if (this.busy) return;
        this.pointer.cancel();
        this.busy = true;
        this.render();
        try {
            if (this.sheet && !(await this.sheet.saver.settle())) this.say("Your last edit has to be saved first.");
            else if (!this.sheet || !this.sheet.saver.givenUp) await work();
            if (this.sheet && this.sheet.saver.givenUp) await this.open(this.queue.current);
        } catch (error) {
            if (!(error instanceof HttpError)) throw error;
            this.say(error.message);
        } finally {
            this.busy = false;
            this.render();
        }
    }

    /** @param {number} index */
    async open(index) {
        const { folder, queue, status, strictness } = this;
        const old = this.sheet;
        queue.select(index);
        // Labels that are hidden could be confirmed unseen.
        document.body.classList.remove("bare");
        history.replaceState(null, "", `/#${encodeURIComponent(queue.names[index])}`);
        try {
            const [hasModel, untouched] = [status.models > 0, queue.states[index] === 0];
            const settings = { root: folder.root, run: status.run, hasModel, untouched, strictness };
            this.sheet = await openSheet(queue.names[index], settings, this);
            this.failure = "";
        } catch (error) {
            this.sheet = undefined;
            this.failure = error instanceof Error ? error.message : String(error);
        }
        this.view.show(this.sheet);
        this.onSaveChange();
        if (old) old.picture.close();
        const next = queue.upcoming();
        if (next !== undefined) request(pictureAddress(queue.names[next], status.run)).catch(() => {});
    }

    /** @param {number | undefined} index */
    go(index) {
        document.body.classList.remove("drawer");
        if (index !== undefined) this.exclusively(() => this.open(index));
    }

    /**
     * Stores the picture in one of the ways that are not a plain edit.
     * @param {"confirm" | "withdraw" | "discard"} kind
     */
    conclude(kind) {
        const { sheet, queue } = this;
        this.exclusively(async () => {
            if (!sheet) return;
            await sheet.save(kind);
            if (sheet.saver.givenUp) return;
            if (kind === "discard") await this.open(queue.current);
            if (kind !== "confirm") return;
            queue.confirmed.add(queue.current);
            queue.sort();
            const next = queue.upcoming();
            if (next !== undefined) await this.open(next);
            else this.say(queue.search.value ? "All that are listed are confirmed." : "Every picture is confirmed.");
        });
    }

    /** @param {Blob} file */
    joinWeights(file) {
        this.exclusively(async () => {
            let outcome = await post("/api/balance", file);
            const question =
                `Some plants already have another weight: ${someOf(outcome.kept)}. ` +
                "Replace it? Cancel if these tags were on other plants before.";
            if (outcome.kept.length > 0 && window.confirm(question)) outcome = await post("/api/balance?replace", file);
            const { plants, kept, unweighed, unused } = outcome;
            await this.open(this.queue.current);
            const parts = [`${plants} plant${plants === 1 ? "" : "s"} got a weight.`];
            if (kept.length > 0) parts.push(`Kept their own: ${someOf(kept)}.`);
            if (unweighed.length > 0) parts.push(`Not in the file: ${someOf(unweighed)}.`);
            if (unused.length > 0) parts.push(`On no plant yet: ${someOf(unused)}.`);
            this.say(parts.join(" "));
        });
    }

    /** @param {Status} status */
    async takeStatus(status) {
        const before = this.status;
        const counters = /** @type {const} */ (["run", "changes", "models", "ranked"]);
        this.status = status;
        if (counters.some((key) => status[key] !== before[key])) await this.queue.refresh();
        if (status.run === before.run && status.models > before.models) this.takeNewModel();
        this.render();
    }

    takeNewModel() {
        const { sheet } = this;
        this.queue.seen.clear();
        // The open picture keeps its mask: Enter may be on its way, and must confirm what has been looked at.
        this.say(`Fine-tuned. Proposals now come from your model${sheet ? "; press M for one here." : "."}`);
    }

    onSaveChange() {
        const { sheet, queue } = this;
        if (!sheet) return;
        const index = queue.names.indexOf(sheet.name);
        if (queue.states[index] !== sheet.saver.state) {
            queue.states[index] = sheet.saver.state;
            if (!(sheet.saver.state & HAS_LABEL)) queue.confirmed.delete(index);
            queue.sort();
        }
        if (sheet.saver.givenUp && !sheet.saver.sending) this.exclusively(async () => {});
        this.render();
    }

    /** @returns {Promise<boolean>} */
    askToOverwrite() {
        const dialog = find("conflict", HTMLDialogElement);
        this.pointer.cancel();
        dialog.returnValue = "";
        dialog.showModal();
        return new Promise((resolve) => {
            // Escape is no answer, since either loses somebody's work.
            dialog.onclose = () => (dialog.returnValue ? resolve(dialog.returnValue === "mine") : dialog.showModal());
        });
    }
}
