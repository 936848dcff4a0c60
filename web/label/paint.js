// The ways to change a mask. A pixel is covered when its centre is. `green` has a 1 for each pixel of vegetation.
import { CROP, Mask, SOIL, UNSURE, WEED, emptyRect, includeSpan } from "./mask.js";

/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./mask.js").Rect & {area: number, value: number, seed: Point}} Region */

/**
 * The columns that are covered between two places in a row.
 * @param {Mask} mask @param {number} from @param {number} to
 */
function covered(mask, from, to) {
    return [Math.max(0, Math.ceil(from - 0.5)), Math.min(mask.width, Math.floor(to + 0.5))];
}

/**
 * With `green`, it paints only there and on what is already a plant.
 * @param {Mask} mask @param {number[]} span row, left and right @param {number} value @param {Uint8Array} [green]
 */
function paintSpan(mask, [y, left, right], value, green) {
    if (!green) {
        if (left < right) mask.fill(y, left, right, value);
        return;
    }
    const row = y * mask.width;
    const { pixels } = mask;
    for (let x = left; x < right; x++) {
        const start = x;
        while (x < right && (green[row + x] || pixels[row + x] === CROP || pixels[row + x] === WEED)) x++;
        if (x > start) mask.fill(y, start, x, value);
    }
}

/**
 * Where the outline crosses the height `y`, from left to right.
 * @param {Point[]} corners @param {number} y
 */
function crossings(corners, y) {
    const found = [];
    for (let i = 0, a = corners[corners.length - 1]; i < corners.length; a = corners[i++]) {
        const b = corners[i];
        if (a.y <= y !== b.y <= y) found.push(a.x + ((y - a.y) / (b.y - a.y)) * (b.x - a.x));
    }
    return found.sort((p, q) => p - q);
}

/**
 * The row, left and right of each of a polygon's spans.
 * @param {Mask} mask @param {Point[]} corners
 */
function spansOf(mask, corners) {
    const heights = corners.map((corner) => corner.y);
    const bottom = Math.min(mask.height, Math.max(...heights));
    const spans = [];
    for (let y = Math.max(0, Math.floor(Math.min(...heights))); y < bottom; y++) {
        const xs = crossings(corners, y + 0.5);
        for (let i = 0; i < xs.length; i += 2) spans.push([y, ...covered(mask, xs[i], xs[i + 1])]);
    }
    return spans;
}

/**
 * A round brush, moved from `a` to `b`.
 * @param {Mask} mask @param {Point} a @param {Point} b @param {number} radius @param {number} value
 * @param {Uint8Array} [green]
 */
export function paintStroke(mask, a, b, radius, value, green) {
    for (const end of [a, b]) {
        const bottom = Math.min(mask.height, end.y + radius);
        for (let y = Math.max(0, Math.floor(end.y - radius)); y < bottom; y++) {
            const squared = radius ** 2 - (y + 0.5 - end.y) ** 2;
            const half = Math.sqrt(squared);
            if (squared >= 0) paintSpan(mask, [y, ...covered(mask, end.x - half, end.x + half)], value, green);
        }
    }
    const length = Math.hypot(b.x - a.x, b.y - a.y);
    if (length === 0) return;
    /** @param {Point} end @param {number} side */
    const beside = (end, side) => ({
        x: end.x + (side * radius * (b.y - a.y)) / length,
        y: end.y - (side * radius * (b.x - a.x)) / length,
    });
    const corners = [beside(a, 1), beside(b, 1), beside(b, -1), beside(a, -1)];
    for (const span of spansOf(mask, corners)) paintSpan(mask, span, value, green);
}

/**
 * Gives another value to the like pixels that hang together with `seed`, by sides or corners.
 * @param {Mask} mask @param {Point} seed @param {number} value @param {Uint8Array} [green] keeps it to vegetation
 * @returns {Region}
 */
export function flood(mask, seed, value, green) {
    const { pixels, width } = mask;
    const old = mask.at(seed);
    const region = { ...emptyRect(), area: 0, value: old, seed };
    /** @param {number} i */
    const open = (i) => pixels[i] === old && (!green || green[i] === 1);
    /** Threes: a row, and from where to where to look in it. */
    const stack = old < 0 || old === value ? [] : [Math.floor(seed.y), Math.floor(seed.x), Math.floor(seed.x) + 1];
    while (stack.length > 0) {
        const [y, from, to] = stack.splice(-3);
        const row = y * width;
        for (let x = from; x < to; ) {
            if (!open(row + x)) {
                x = green ? x + 1 : mask.runEnd(row + x, row + to) - row;
                continue;
            }
            let left = x;
            while (left > 0 && open(row + left - 1)) left--;
            if (!green) x = mask.runEnd(row + x, row + width) - row;
            while (x < width && open(row + x)) x++;
            mask.fill(y, left, x, value);
            includeSpan(region, y, left, x);
            region.area += x - left;
            for (const next of [y - 1, y + 1]) {
                if (next >= 0 && next < mask.height) stack.push(next, Math.max(0, left - 1), Math.min(width, x + 1));
            }
        }
    }
    return region;
}

/**
 * Makes soil of each plant that lies mostly within the spans.
 * @param {Mask} mask @param {number[][]} spans
 */
function clearEnclosed(mask, spans) {
    // This value, which is no class, marks the plant that is being measured. Those that stay add their class to it.
    const MEASURED = UNSURE + 1;
    const staying = [];
    for (const [y, left, right] of spans) {
        for (let x = left; x < right; x++) {
            const old = mask.pixels[y * mask.width + x];
            if (old !== CROP && old !== WEED) continue;
            const region = flood(mask, { x, y }, MEASURED);
            let inside = 0;
            for (const [row, from, to] of spans.filter((span) => span[0] >= region.top && span[0] < region.bottom)) {
                for (let i = row * mask.width + from; i < row * mask.width + to; i++) {
                    if (mask.pixels[i] === MEASURED) inside++;
                }
            }
            const stays = inside < (2 / 3) * region.area;
            flood(mask, region.seed, stays ? MEASURED + old : SOIL);
            if (stays) staying.push(region);
        }
    }
    for (const region of staying) flood(mask, region.seed, region.value);
}

/**
 * Drawing around a plant replaces its outline, so that no rim of the old one is left to erase.
 * @param {Mask} mask @param {Point[]} corners @param {number} value
 */
export function paintPolygon(mask, corners, value) {
    const spans = spansOf(mask, corners);
    if (value === CROP || value === WEED) clearEnclosed(mask, spans);
    for (const span of spans) paintSpan(mask, span, value);
}

/**
 * The plant at a point of a committed mask, if there is one.
 * @param {Mask} mask @param {Point} point
 */
export function regionAt(mask, point) {
    if (mask.at(point) !== CROP && mask.at(point) !== WEED) return undefined;
    const region = flood(mask, point, UNSURE);
    mask.restore(mask.rows);
    return region;
}

/**
 * Every piece of crop or weed.
 * @param {Mask} mask
 */
export function regionsOf(mask) {
    const rest = new Mask(mask.width, mask.height);
    rest.pixels.set(mask.pixels);
    const regions = [];
    for (let i = 0; i < rest.pixels.length; i = rest.runEnd(i, rest.pixels.length)) {
        if (rest.pixels[i] === CROP || rest.pixels[i] === WEED) {
            regions.push(flood(rest, { x: i % mask.width, y: Math.floor(i / mask.width) }, SOIL));
        }
    }
    return regions;
}

/**
 * Whether it is too small to be a plant.
 * @param {Mask} mask @param {Region} region
 */
export function isSpeck(mask, region) {
    return region.area < (Math.min(mask.width, mask.height) / 100) ** 2;
}

/**
 * Takes away the specks, and counts them. One that touches a plant of the other class is a piece of that plant.
 * @param {Mask} mask @param {(speck: Region) => boolean} stays
 */
export function clearSpecks(mask, stays) {
    const MEASURED = UNSURE + 1;
    let cleared = 0;
    // The smallest first, so that specks which touch each other are measured together.
    for (const { seed } of regionsOf(mask).filter((each) => isSpeck(mask, each)).sort((a, b) => a.area - b.area)) {
        if (mask.at(seed) === SOIL) continue;
        const speck = flood(mask, seed, MEASURED);
        const goes = isSpeck(mask, speck) && !stays(speck);
        const other = CROP + WEED - speck.value;
        flood(mask, seed, !goes ? speck.value : touches(mask, speck, MEASURED, other) ? other : SOIL);
        if (goes) cleared++;
    }
    return cleared;
}

/**
 * Whether a pixel of one value in the rectangle lies next to one of the other.
 * @param {Mask} mask @param {import("./mask.js").Rect} rect @param {number} value @param {number} other
 */
function touches(mask, rect, value, other) {
    const steps = [-1, 0, 1];
    for (let y = rect.top; y < rect.bottom; y++) {
        for (let x = rect.left; x < rect.right; x++) {
            const near = (/** @type {number} */ dy) => steps.some((dx) => mask.at({ x: x + dx, y: y + dy }) === other);
            if (mask.at({ x, y }) === value && steps.some(near)) return true;
        }
    }
    return false;
}

/**
 * All crop becomes weed, and all weed crop.
 * @param {Mask} mask
 */
export function swapClasses(mask) {
    for (let y = 0; y < mask.height; y++) {
        const row = y * mask.width;
        for (let x = 0; x < mask.width; ) {
            const [old, right] = [mask.pixels[row + x], mask.runEnd(row + x, row + mask.width) - row];
            if (old === CROP || old === WEED) mask.fill(y, x, right, CROP + WEED - old);
            x = right;
        }
    }
}

/**
 * What a click does: crop becomes weed, weed becomes crop, and vegetation that has no label yet gets `value`.
 * @param {Mask} mask @param {Point} point @param {number} value @param {Uint8Array} green
 */
export function flip(mask, point, value, green) {
    const old = mask.at(point);
    if (old === SOIL) return flood(mask, point, value, green);
    return flood(mask, point, old === UNSURE ? value : CROP + WEED - old);
}

/**
 * The rows of a mask that calls all vegetation crop.
 * @param {Mask} like @param {Uint8Array} green
 */
export function vegetationRows(like, green) {
    const mask = new Mask(like.width, like.height);
    for (let y = 0; y < mask.height; y++) paintSpan(mask, [y, 0, mask.width], CROP, green);
    for (const region of regionsOf(mask)) if (isSpeck(mask, region)) flood(mask, region.seed, SOIL);
    mask.commit();
    return mask.rows;
}
