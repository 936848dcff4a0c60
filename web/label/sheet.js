// The picture that is open: its pixels, its labels and their history.
import { get, request } from "../shared/http.js";
import { Mask } from "./mask.js";
import { vegetationRows } from "./paint.js";
import { Saver } from "./saver.js";
import { Vegetation } from "./vegetation.js";

/** @typedef {import("./plants.js").Plant} Plant */
/** @typedef {{rows: string[], plants: Plant[]}} Snapshot */

/** The bits of a picture's state. */
export const HAS_DRAFT = 1;
export const HAS_LABEL = 2;

const MOST_UNDO_STEPS = 500;

/** @param {string} kind @param {string} name */
export function addressOf(kind, name) {
    return `/api/${kind}?name=${encodeURIComponent(name)}`;
}

/** @param {string} name @param {number} run of the program: its pictures may be cached for that long */
export function pictureAddress(name, run) {
    return `${addressOf("picture", name)}&run=${run}`;
}

/** @param {string} name @returns {Promise<string[]>} */
export async function proposedRows(name) {
    return (await get(addressOf("proposal", name))).rows;
}

/**
 * @param {string} name
 * @param {{root: string, run: number, hasModel: boolean, untouched: boolean, strictness: number}} settings
 * `untouched` is as last heard, and lets the model start at once.
 * @param {import("./saver.js").SaveListener} listener
 */
export async function openSheet(name, { root, run, hasModel, untouched, strictness }, listener) {
    const readPicture = async () => {
        const picture = await createImageBitmap(await request(pictureAddress(name, run)));
        return { picture, vegetation: new Vegetation(picture, strictness) };
    };
    const readLabels = async () => {
        const [stored, early] = await Promise.all([
            get(addressOf("sheet", name)),
            hasModel && untouched ? proposedRows(name) : undefined,
        ]);
        const proposed = stored.state === 0 && hasModel;
        return { stored, rows: proposed ? early || (await proposedRows(name)) : stored.sheet.rows };
    };
    const [{ picture, vegetation }, { stored, rows }] = await Promise.all([readPicture(), readLabels()]);
    const mask = new Mask(picture.width, picture.height);
    mask.restore(rows.length > 0 ? rows : vegetationRows(mask, vegetation.green));
    const saver = new Saver(addressOf("sheet", name), root, stored, listener);
    return new Sheet(name, picture, vegetation, mask, stored.sheet.plants, saver);
}

export class Sheet {
    /**
     * @param {string} name @param {ImageBitmap} picture @param {Vegetation} vegetation @param {Mask} mask
     * @param {Plant[]} plants @param {Saver} saver
     */
    constructor(name, picture, vegetation, mask, plants, saver) {
        this.name = name;
        this.picture = picture;
        this.vegetation = vegetation;
        this.mask = mask;
        this.plants = plants;
        this.saver = saver;
        /** The index of the plant that is being edited, or -1. */
        this.selected = -1;
        /** @type {Snapshot[]} */
        this.history = [{ rows: mask.rows, plants }];
        this.step = 0;
        /**
         * What there would be without a draft, if that is known.
         * @type {Snapshot | undefined}
         */
        this.base = saver.state & HAS_DRAFT ? undefined : this.history[0];
    }

    /** @returns {Plant | undefined} */
    get plant() {
        return this.plants[this.selected];
    }

    /** @param {Plant} plant takes the selected one's place */
    replacePlant(plant) {
        this.plants = this.plants.map((old, i) => (i === this.selected ? plant : old));
    }

    /** @param {Plant} plant */
    addPlant(plant) {
        this.selected = this.plants.length;
        this.plants = [...this.plants, plant];
    }

    /** Makes what has changed one step of the history, and saves it. */
    commit() {
        this.mask.commit();
        const last = this.history[this.step];
        if (this.mask.rows === last.rows && this.plants === last.plants) return;
        this.history.splice(this.step + 1, Infinity, { rows: this.mask.rows, plants: this.plants });
        this.history = this.history.slice(-MOST_UNDO_STEPS);
        this.step = this.history.length - 1;
        this.save("draft");
    }

    /** Drops what is not committed. */
    revert() {
        const { rows, plants } = this.history[this.step];
        this.mask.restore(rows);
        this.plants = plants;
    }

    /** @param {number} steps -1 to undo, 1 to redo */
    canTravel(steps) {
        return this.history[this.step + steps] !== undefined;
    }

    /** @param {number} steps */
    travel(steps) {
        if (!this.canTravel(steps)) return;
        this.step += steps;
        this.revert();
        this.save(this.history[this.step] === this.base ? "discard" : "draft");
    }

    /** @param {import("./saver.js").SaveKind} kind */
    save(kind) {
        const snapshot = this.history[this.step];
        if (kind === "confirm" || kind === "withdraw") this.base = undefined;
        return this.saver.save(kind, { version: 1, width: this.mask.width, ...snapshot });
    }
}
