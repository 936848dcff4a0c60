// Draws a mask at the screen's size, so that the cost does not grow with the picture's.
import { SOIL } from "./mask.js";

/** @typedef {import("./mask.js").Rect} Rect */

/** By class. Crop is not green, which would not show on leaves, nor apart from red to every eye. */
export const COLOURS = ["#000000", "#45a8ff", "#ff3d85", "#f2f2f2"];
const VEGETATION = "#ffe94d";
/** The width of outlines, in screen pixels. */
export const LINE = 2;

/**
 * A pixel of an ImageData, as one number.
 * @param {string} colour @param {number} opacity
 */
function pixelOf(colour, opacity) {
    const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    return new Int32Array(Uint8Array.of(...bytes, Math.round(255 * opacity)).buffer)[0];
}

/**
 * The picture pixel of each screen pixel, and of LINE more at both ends. Those off the picture take its edge.
 * @param {number} count @param {number} origin @param {number} scale @param {number} size @param {number} stride
 */
function offsets(count, origin, scale, size, stride) {
    const pixelAt = (/** @type {number} */ i) => Math.floor((i - LINE + 0.5 - origin) / scale);
    return new Int32Array(count + 2 * LINE).map((_, i) => stride * Math.max(0, Math.min(size - 1, pixelAt(i))));
}

/**
 * @param {ImageData} screen
 * @param {Rect} part of the screen, within the picture
 * @param {import("./mask.js").Mask} mask
 * @param {{x: number, y: number, scale: number}} place of the picture's corner on the screen
 * @param {number} opacity inside the outlines
 * @param {Uint8Array} [green] is hatched where it has no label
 */
export function drawMask(screen, part, mask, place, opacity, green) {
    const out = new Int32Array(screen.data.buffer);
    const { pixels } = mask;
    const columns = offsets(screen.width, place.x, place.scale, mask.width, 1);
    const rows = offsets(screen.height, place.y, place.scale, mask.height, mask.width);
    const fills = Int32Array.from(COLOURS, (colour) => pixelOf(colour, opacity));
    const lines = Int32Array.from(COLOURS, (colour) => pixelOf(colour, 1));
    const hatch = pixelOf(VEGETATION, 0.75);
    for (let y = part.top; y < part.bottom; y++) {
        const [above, row, below] = [rows[y], rows[y + LINE], rows[y + 2 * LINE]];
        for (let x = part.left, at = y * screen.width + x; x < part.right; x++, at++) {
            const column = columns[x + LINE];
            const value = pixels[row + column];
            if (value === SOIL) {
                out[at] = green && ((x + y) & 3) === 0 && green[row + column] ? hatch : 0;
                continue;
            }
            const inner =
                pixels[above + column] === value &&
                pixels[below + column] === value &&
                pixels[row + columns[x]] === value &&
                pixels[row + columns[x + 2 * LINE]] === value;
            out[at] = inner ? fills[value] : lines[value];
        }
    }
}
