// The stage: three canvases of the screen's size, for the picture, its mask and the marks, and where the picture lies.
import { byId, find } from "../shared/dom.js";
import { drawOutline, drawPlant } from "./marks.js";
import { emptyRect } from "./mask.js";
import { LINE, drawMask } from "./overlay.js";

/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./mask.js").Rect} Rect */

const MARGIN = 14;
const MOST_SCALE = 40;

/** @param {string} id */
function penOf(id) {
    return /** @type {CanvasRenderingContext2D} */ (find(id, HTMLCanvasElement).getContext("2d"));
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
    return Math.max(low, Math.min(high, value));
}

export class View {
    /** @param {() => void} onMove */
    constructor(onMove) {
        this.onMove = onMove;
        this.stage = byId("stage");
        this.pens = { photo: penOf("photo"), mask: penOf("mask"), marks: penOf("marks") };
        this.screen = new ImageData(1, 1);
        /** @type {import("./sheet.js").Sheet | undefined} */
        this.sheet = undefined;
        /** Of the picture's top left corner, and the screen pixels to one of its own. */
        this.place = { x: 0, y: 0, scale: 1 };
        this.fitted = true;
        this.opacity = 0.3;
        this.showsGreen = false;
        /**
         * Of a polygon in the making.
         * @type {Point[]}
         */
        this.outline = [];
        this.stale = { photo: true, mask: true };
        this.marked = "";
        this.frame = 0;
        this.resize();
        new ResizeObserver(() => this.resize()).observe(this.stage);
    }

    resize() {
        const [width, height] = [Math.max(1, this.stage.clientWidth), Math.max(1, this.stage.clientHeight)];
        // The observer also reports the size that it starts with.
        if (width === this.screen.width && height === this.screen.height) return;
        this.screen = new ImageData(width, height);
        for (const pen of Object.values(this.pens)) {
            const density = pen === this.pens.mask ? 1 : devicePixelRatio;
            Object.assign(pen.canvas, { width: Math.round(width * density), height: Math.round(height * density) });
            pen.scale(density, density);
        }
        if (this.fitted) this.fit();
        else this.moveBy(0, 0);
    }

    /** @param {import("./sheet.js").Sheet | undefined} sheet */
    show(sheet) {
        const same = sheet && this.sheet && sheet.name === this.sheet.name;
        this.sheet = sheet;
        this.outline = [];
        if (same) this.redraw("photo", "mask");
        else this.fit();
    }

    fittingScale() {
        if (!this.sheet) return 1;
        const { width, height } = this.sheet.mask;
        const room = (/** @type {number} */ side) => Math.max(1, side - 2 * MARGIN);
        return Math.min(room(this.screen.width) / width, room(this.screen.height) / height);
    }

    fit() {
        const scale = this.fittingScale();
        const { width, height } = this.sheet ? this.sheet.mask : this.screen;
        const x = (this.screen.width - width * scale) / 2;
        this.place = { x, y: (this.screen.height - height * scale) / 2, scale };
        this.moveBy(0, 0);
        this.fitted = true;
    }

    /**
     * The picture always reaches the middle of the stage, so it cannot get lost.
     * @param {number} dx @param {number} dy
     */
    moveBy(dx, dy) {
        const { place, screen } = this;
        const { width, height } = this.sheet ? this.sheet.mask : screen;
        place.x = clamp(place.x + dx, screen.width / 2 - width * place.scale, screen.width / 2);
        place.y = clamp(place.y + dy, screen.height / 2 - height * place.scale, screen.height / 2);
        this.fitted = false;
        this.redraw("photo", "mask");
    }

    /** @param {number} factor @param {Point} still the screen point that stays where it is */
    zoom(factor, still = { x: this.screen.width / 2, y: this.screen.height / 2 }) {
        const before = this.toPicture(still);
        this.place.scale = clamp(this.place.scale * factor, this.fittingScale() / 2, MOST_SCALE);
        const after = this.toScreen(before);
        this.moveBy(still.x - after.x, still.y - after.y);
    }

    /** @param {Point} point */
    toPicture({ x, y }) {
        return { x: (x - this.place.x) / this.place.scale, y: (y - this.place.y) / this.place.scale };
    }

    /** @param {Point} point */
    toScreen({ x, y }) {
        return { x: x * this.place.scale + this.place.x, y: y * this.place.scale + this.place.y };
    }

    /**
     * The screen pixels that show a part of the picture.
     * @param {Rect} rect @returns {Rect}
     */
    screenRect(rect) {
        const from = this.toScreen({ x: rect.left, y: rect.top });
        const to = this.toScreen({ x: rect.right, y: rect.bottom });
        const [left, right] = [from.x, to.x].map((x) => clamp(Math.round(x), 0, this.screen.width));
        const [top, bottom] = [from.y, to.y].map((y) => clamp(Math.round(y), 0, this.screen.height));
        return { left, top, right, bottom };
    }

    /**
     * Edits to the mask are always drawn.
     * @param {("photo" | "mask")[]} layers to be drawn anew as well
     */
    redraw(...layers) {
        for (const layer of layers) this.stale[layer] = true;
        this.frame = this.frame || requestAnimationFrame(() => this.draw());
    }

    draw() {
        this.frame = 0;
        if (this.stale.photo) this.drawPhoto();
        this.drawMask();
        this.drawMarks();
        if (this.stale.photo) this.onMove();
        this.stale.photo = this.stale.mask = false;
    }

    /** @param {CanvasRenderingContext2D} pen */
    wipe(pen) {
        pen.clearRect(0, 0, this.screen.width, this.screen.height);
    }

    drawPhoto() {
        const pen = this.pens.photo;
        const { x, y, scale } = this.place;
        this.wipe(pen);
        if (!this.sheet) return;
        const { picture } = this.sheet;
        Object.assign(pen, { imageSmoothingEnabled: scale < 8, imageSmoothingQuality: "medium" });
        pen.drawImage(picture, x, y, picture.width * scale, picture.height * scale);
    }

    drawMask() {
        if (this.stale.mask) this.wipe(this.pens.mask);
        if (!this.sheet) return;
        const { mask, vegetation } = this.sheet;
        const edited = this.stale.mask ? { left: 0, top: 0, right: mask.width, bottom: mask.height } : mask.undrawn;
        mask.undrawn = emptyRect();
        // An edit moves the outlines beside it too.
        const reach = (LINE + 1) / this.place.scale;
        const part = this.screenRect({
            left: Math.max(0, edited.left - reach),
            top: Math.max(0, edited.top - reach),
            right: Math.min(mask.width, edited.right + reach),
            bottom: Math.min(mask.height, edited.bottom + reach),
        });
        if (part.left >= part.right || part.top >= part.bottom) return;
        drawMask(this.screen, part, mask, this.place, this.opacity, this.showsGreen ? vegetation.green : undefined);
        const { left, top, right, bottom } = part;
        this.pens.mask.putImageData(this.screen, 0, 0, left, top, right - left, bottom - top);
    }

    drawMarks() {
        const { plants, selected } = this.sheet || { plants: [], selected: -1 };
        // Wiping a canvas makes the browser put the whole stage together again.
        const marked = JSON.stringify([plants, selected, this.outline]);
        if (marked === this.marked && !this.stale.photo) return;
        this.marked = marked;
        const pen = this.pens.marks;
        const toScreen = this.toScreen.bind(this);
        this.wipe(pen);
        plants.forEach((plant, i) => i !== selected && drawPlant(pen, toScreen, plant, false));
        if (plants[selected]) drawPlant(pen, toScreen, plants[selected], true);
        drawOutline(pen, toScreen, this.outline);
    }
}
