// Single plants: a box, with its species, stem, tag and weight. A plant is never changed in place.
import { CROP, WEED } from "./mask.js";
import { isSpeck, regionsOf } from "./paint.js";

/** @typedef {import("./mask.js").Mask} Mask */
/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./mask.js").Rect} Rect */
/** @typedef {"crop" | "weed"} Role */
/**
 * @typedef {object} Plant
 * @property {string} species
 * @property {Role} role
 * @property {number[]} box left, top, width and height
 * @property {number[] | null} stem
 * @property {string} tag
 * @property {number | null} grams
 */

/** @param {number} value a class @returns {Role} */
export function roleOf(value) {
    return value === CROP ? "crop" : "weed";
}

/** @param {Plant} plant @returns {Rect} */
export function rectOf({ box: [left, top, width, height] }) {
    return { left, top, right: left + width, bottom: top + height };
}

/** @param {Rect} rect */
export function boxOf({ left, top, right, bottom }) {
    return [left, top, right - left, bottom - top];
}

/** @param {Rect} rect */
function areaOf({ left, top, right, bottom }) {
    return Math.max(0, right - left) * Math.max(0, bottom - top);
}

/** @param {Rect} a @param {Rect} b */
function sharedArea(a, b) {
    const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
    return areaOf({ left, top, right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) });
}

/**
 * Whether the plant's box is mostly that rectangle.
 * @param {Plant} plant @param {Rect} rect
 */
export function matches(plant, rect) {
    return sharedArea(rectOf(plant), rect) > 0.5 * Math.max(areaOf(rect), areaOf(rectOf(plant)));
}

/** @param {Plant} plant @param {Point} point */
export function contains(plant, { x, y }) {
    const { left, top, right, bottom } = rectOf(plant);
    return x >= left && x <= right && y >= top && y <= bottom;
}

/**
 * The index of the smallest box around a point, or -1.
 * @param {Plant[]} plants @param {Point} point
 */
export function plantAt(plants, point) {
    const around = plants.filter((plant) => contains(plant, point));
    return plants.indexOf(around.sort((a, b) => areaOf(rectOf(a)) - areaOf(rectOf(b)))[0]);
}

/**
 * The commoner of crop and weed in a rectangle.
 * @param {Mask} mask @param {Rect} rect @param {number} otherwise
 */
export function classIn(mask, rect, otherwise) {
    const counts = [0, 0, 0, 0];
    for (let y = rect.top; y < rect.bottom; y++) {
        for (let x = rect.left; x < rect.right; x++) counts[mask.pixels[y * mask.width + x]]++;
    }
    if (counts[CROP] === counts[WEED]) return otherwise;
    return counts[CROP] > counts[WEED] ? CROP : WEED;
}

/**
 * The mask's plants that lie mostly in no box of their role.
 * @param {Mask} mask @param {Plant[]} plants
 */
export function unboxedRegions(mask, plants) {
    return regionsOf(mask).filter((region) => {
        const own = plants.filter((plant) => plant.role === roleOf(region.value));
        const covered = own.reduce((sum, plant) => sum + sharedArea(rectOf(plant), region), 0);
        return !isSpeck(mask, region) && covered < 0.5 * areaOf(region);
    });
}

/** The species that are known, and the one that a new plant of each role gets. */
export class Species {
    /** @param {{name: string, role: Role}[]} known */
    constructor(known) {
        /** @type {Map<string, Role>} */
        this.roles = new Map([
            ["crop", "crop"],
            ["weed", "weed"],
        ]);
        for (const { name, role } of known) this.roles.set(name, role);
        const crops = known.filter(({ role }) => role === "crop");
        this.usual = { crop: crops.length === 1 ? crops[0].name : "crop", weed: "weed" };
    }

    /** @param {Plant} plant */
    remember({ species, role }) {
        this.roles.set(species, role);
        this.usual[role] = species;
    }

    /** @param {Rect} rect @param {Role} role @returns {Plant} */
    newPlant(rect, role) {
        return { species: this.usual[role], role, box: boxOf(rect), stem: null, tag: "", grams: null };
    }

    /** @param {Plant} plant @param {Role} role @returns {Plant} */
    withRole(plant, role) {
        return plant.role === role ? plant : { ...plant, role, species: this.usual[role] };
    }
}
