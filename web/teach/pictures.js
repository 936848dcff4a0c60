// Draws a plant close up, and the whole picture that it stands in.
import { request } from "../shared/http.js";

/**
 * @typedef {object} Plant Places are shares of the picture's width and height.
 * @property {number} plant
 * @property {number} picture
 * @property {string} name
 * @property {number[]} box left, top, right and bottom
 * @property {number[]} point on its leaves
 * @property {string} answer
 */
/** @typedef {{scale: number, left: number, top: number}} Placing of a picture on a canvas, in CSS pixels */

const GROUND_AROUND = 1.9; // times the plant's size
const LEAST_VIEW = 0.28; // of the picture's shorter side, as a seedling's few pixels tell nothing without neighbours

/** @param {"picture" | "overlay"} kind @param {Plant} plant @param {number} run */
export async function load(kind, { picture }, run) {
    return createImageBitmap(await request(`/api/lesson/${kind}?picture=${picture}&run=${run}`));
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {Placing} at @param {Plant} plant */
function draw(canvas, picture, at, plant) {
    const [width, height] = [picture.width * at.scale, picture.height * at.scale];
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(picture, at.left, at.top, width, height);

    const gap = 4;
    const [left, top, right, bottom] = plant.box;
    pen.rect(at.left + left * width - gap, at.top + top * height - gap,
        (right - left) * width + 2 * gap, (bottom - top) * height + 2 * gap);
    // A box may hold several plants, and the ring says which is meant.
    if (Math.min((right - left) * width, (bottom - top) * height) > 40) {
        const [x, y] = [at.left + plant.point[0] * width, at.top + plant.point[1] * height];
        pen.moveTo(x + gap, y);
        pen.arc(x, y, gap, 0, 2 * Math.PI);
    }
    for (const [strokeStyle, lineWidth] of [["#000", 3.5], ["#fff", 1.5]])
        Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {Plant} plant */
export function drawCloseUp(canvas, picture, plant) {
    const [left, top, right, bottom] = plant.box.map((share, i) => share * (i % 2 ? picture.height : picture.width));
    const least = LEAST_VIEW * Math.min(picture.width, picture.height);
    const scale = Math.min(canvas.clientWidth / Math.max(GROUND_AROUND * (right - left), least),
        canvas.clientHeight / Math.max(GROUND_AROUND * (bottom - top), least));
    // The plant is in the middle, unless that would show less of the picture.
    const offset = (/** @type {number} */ room, /** @type {number} */ side, /** @type {number} */ middle) => {
        const spare = room - side * scale;
        return spare > 0 ? spare / 2 : Math.min(Math.max(room / 2 - middle * scale, spare), 0);
    };
    draw(canvas, picture, {
        scale,
        left: offset(canvas.clientWidth, picture.width, (left + right) / 2),
        top: offset(canvas.clientHeight, picture.height, (top + bottom) / 2),
    }, plant);
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @returns {Placing} */
function fit({ clientWidth, clientHeight }, { width, height }) {
    const scale = Math.min(clientWidth / width, clientHeight / height);
    return { scale, left: (clientWidth - width * scale) / 2, top: (clientHeight - height * scale) / 2 };
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {Plant} plant */
export function drawWhole(canvas, picture, plant) {
    draw(canvas, picture, fit(canvas, picture), plant);
}

/**
 * Where a tap on what drawWhole drew lies, in thousandths of the picture.
 * @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {MouseEvent} tap
 */
export function placeOf(canvas, picture, tap) {
    const { scale, left, top } = fit(canvas, picture);
    const shares = [(tap.offsetX - left) / scale / picture.width, (tap.offsetY - top) / scale / picture.height];
    return shares.map(share => Math.round(1000 * Math.min(Math.max(share, 0), 1)));
}
