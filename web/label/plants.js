// Single plants: a box, with its species, stem, tag and weight. A plant is never changed in place.
import { CROP, WEED } from "./mask.js";
import { flood, isSpeck, regionsOf } from "./paint.js";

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
 * Whether a piece of the mask lies mostly in the plant's box, and has its role.
 * @param {Plant} plant @param {import("./paint.js").Region} region
 */
function owns(plant, region) {
    return plant.role === roleOf(region.value) && sharedArea(rectOf(plant), region) > 0.8 * areaOf(region);
}

/**
 * Gives a plant's pixels its new role, or a detector and a segmenter would be taught opposite things.
 * @param {Mask} mask @param {Plant[]} plants @param {Plant} plant one of them @param {Role} role
 */
export function recolour(mask, plants, plant, role) {
    for (const region of plant.role === role ? [] : regionsOf(mask)) {
        const owners = plants.filter((each) => owns(each, region));
        const smallest = owners.sort((a, b) => areaOf(rectOf(a)) - areaOf(rectOf(b)))[0];
        if (smallest === plant) flood(mask, region.seed, role === "crop" ? CROP : WEED);
    }
}

/**
 * New boxes for the mask's plants. A piece that lies mostly in a box of its role is taken to be of that plant.
 * @param {Mask} mask @param {Plant[]} plants @param {Species} species
 */
export function missingPlants(mask, plants, species) {
    const all = [...plants];
    for (const region of regionsOf(mask).sort((a, b) => b.area - a.area)) {
        const role = roleOf(region.value);
        if (isSpeck(mask, region)) break;
        if (all.some((plant) => owns(plant, region))) continue;
        // Weeds are of many species, so the last one that was typed is no guide.
        all.push({ ...species.newPlant(region, role), ...(role === "weed" ? { species: role } : {}) });
    }
    return all.slice(plants.length).sort((a, b) => a.box[1] - b.box[1]);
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
