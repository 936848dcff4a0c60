// Draws the boxes, the stems and a polygon in the making, in screen pixels.
import { CROP, WEED } from "./mask.js";
import { COLOURS } from "./overlay.js";
import { rectOf } from "./plants.js";

/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./plants.js").Plant} Plant */
/** @typedef {(point: Point) => Point} ToScreen */

const INK = "#10151a";

/**
 * Clockwise from the top left.
 * @param {Plant} plant
 */
export function cornersOf(plant) {
    const { left, top, right, bottom } = rectOf(plant);
    return [
        { x: left, y: top },
        { x: right, y: top },
        { x: right, y: bottom },
        { x: left, y: bottom },
    ];
}

/** @param {Plant} plant */
export function captionOf({ species, tag, grams }) {
    return [species, tag && `#${tag}`, grams && `${grams} g`].filter(Boolean).join(" · ");
}

/** @param {CanvasRenderingContext2D} pen @param {Point} at @param {number} radius @param {string} colour */
function drawDot(pen, at, radius, colour) {
    pen.beginPath();
    pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour, strokeStyle: INK, lineWidth: 1.5 });
    pen.fill();
    pen.stroke();
}

/**
 * With a dark rim, to show on any ground.
 * @param {CanvasRenderingContext2D} pen @param {Point[]} points @param {string} colour @param {number} width
 */
function drawLine(pen, points, colour, width) {
    pen.beginPath();
    for (const { x, y } of points) pen.lineTo(x, y);
    Object.assign(pen, { strokeStyle: "#0008", lineWidth: width + 2, lineJoin: "round", lineCap: "round" }).stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

/** @param {CanvasRenderingContext2D} pen @param {ToScreen} toScreen @param {Plant} plant @param {boolean} selected */
export function drawPlant(pen, toScreen, plant, selected) {
    const colour = COLOURS[plant.role === "crop" ? CROP : WEED];
    const corners = cornersOf(plant).map(toScreen);
    drawLine(pen, [...corners, corners[0]], selected ? "#fff" : colour, selected ? 2 : 1.5);
    const caption = captionOf(plant);
    if (selected || caption !== plant.role) {
        pen.font = "600 12px system-ui, sans-serif";
        const [x, y] = [corners[0].x - 1, Math.max(0, corners[0].y - 21)];
        Object.assign(pen, { fillStyle: colour }).fillRect(x, y, pen.measureText(caption).width + 10, 18);
        Object.assign(pen, { fillStyle: INK }).fillText(caption, x + 5, y + 13);
    }
    if (selected) for (const corner of corners) drawDot(pen, corner, 5, "#fff");
    if (plant.stem) {
        const stem = toScreen({ x: plant.stem[0], y: plant.stem[1] });
        drawDot(pen, stem, 7, "#fff");
        drawDot(pen, stem, 3.5, colour);
    }
}

/** @param {CanvasRenderingContext2D} pen @param {ToScreen} toScreen @param {Point[]} outline */
export function drawOutline(pen, toScreen, outline) {
    if (outline.length === 0) return;
    drawLine(pen, outline.map(toScreen), "#fff", 1.5);
    drawDot(pen, toScreen(outline[0]), 6, "#fff");
}
