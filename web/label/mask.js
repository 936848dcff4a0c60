// A class for each pixel, and the same as rows of runs, which is how it is saved and how undo remembers it.

export const SOIL = 0;
export const CROP = 1;
export const WEED = 2;
export const UNSURE = 3;
const LETTERS = "scwu";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Rect right and bottom are outside */

/** @returns {Rect} */
export function emptyRect() {
    return { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
}

/** @param {Rect} rect @param {number} y @param {number} left @param {number} right */
export function includeSpan(rect, y, left, right) {
    rect.left = Math.min(rect.left, left);
    rect.right = Math.max(rect.right, right);
    rect.top = Math.min(rect.top, y);
    rect.bottom = Math.max(rect.bottom, y + 1);
}

export class Mask {
    /**
     * All soil.
     * @param {number} width @param {number} height
     */
    constructor(width, height) {
        this.width = width;
        this.height = height;
        this.pixels = new Uint8Array(width * height);
        this.words = new DataView(this.pixels.buffer);
        /**
         * As of the last commit. Never changed in place.
         * @type {string[]}
         */
        this.rows = new Array(height).fill(`s${width}`);
        this.touchedRows = new Uint8Array(height);
        /** What the view has yet to draw. */
        this.undrawn = emptyRect();
    }

    /**
     * The class at a point, which may lie outside.
     * @param {Point} point
     */
    at({ x, y }) {
        const inside = x >= 0 && y >= 0 && x < this.width && y < this.height;
        return inside ? this.pixels[Math.floor(y) * this.width + Math.floor(x)] : -1;
    }

    /** @param {number} y @param {number} left @param {number} right @param {number} value */
    fill(y, left, right, value) {
        this.pixels.fill(value, y * this.width + left, y * this.width + right);
        this.touchedRows[y] = 1;
        includeSpan(this.undrawn, y, left, right);
    }

    /**
     * Where the run of like pixels from index `start` ends, at `end` at most.
     * @param {number} start @param {number} end
     */
    runEnd(start, end) {
        const { pixels, words } = this;
        const value = pixels[start];
        const four = value * 0x01010101;
        let i = start;
        while (i + 4 <= end && words.getInt32(i, true) === four) i += 4;
        while (i < end && pixels[i] === value) i++;
        return i;
    }

    /** @param {number} y */
    encode(y) {
        let text = "";
        for (let i = y * this.width, end = i + this.width; i < end; ) {
            const next = this.runEnd(i, end);
            text += LETTERS[this.pixels[i]] + (next - i);
            i = next;
        }
        return text;
    }

    /** Brings `rows` up to date. It stays the same array if no pixel has changed. */
    commit() {
        const rows = this.rows.map((row, y) => (this.touchedRows[y] ? this.encode(y) : row));
        if (rows.some((row, y) => row !== this.rows[y])) this.rows = rows;
        this.touchedRows.fill(0);
    }

    /**
     * Goes over to these rows, and drops what is not committed.
     * @param {string[]} rows
     */
    restore(rows) {
        rows.forEach((row, y) => {
            if (row === this.rows[y] && !this.touchedRows[y]) return;
            let x = 0;
            for (const run of row.match(/\D\d+/g) || []) {
                const right = x + Number(run.slice(1));
                this.fill(y, x, right, LETTERS.indexOf(run[0]));
                x = right;
            }
        });
        this.rows = rows;
        this.touchedRows.fill(0);
    }
}
