// What each tool does with a press of the pointer. Points are in the picture's pixels.
import { cornersOf } from "./marks.js";
import { CROP, SOIL, WEED } from "./mask.js";
import { flip, flood, paintPolygon, paintStroke, regionAt } from "./paint.js";
import { boxOf, classIn, contains, matches, plantAt, rectOf, roleOf } from "./plants.js";
import { clamp } from "./view.js";

/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./sheet.js").Sheet} Sheet */
/**
 * @typedef {object} Press
 * @property {import("./app.js").App} app
 * @property {Sheet} sheet
 * @property {Point} point
 * @property {boolean} other with the right button or Shift, which takes away
 */
/**
 * What follows a press. Without `drag`, dragging moves the picture. All that it changes is one step to undo.
 * @typedef {{click?: () => void, drag?: (point: Point) => void, drop?: () => void}} Gesture
 */
/**
 * @typedef {object} Tool
 * @property {string} title
 * @property {string} key
 * @property {string} hint
 * @property {string} [other] a further hint, where there is a mouse
 * @property {boolean} [round] it has the brush's size
 * @property {(press: Press) => Gesture} press
 */

/** In screen pixels: how near a press must be to a handle, or to a thin plant. */
const HANDLE_REACH = 12;
const PLANT_REACH = 5;

/** @param {Press} press @param {Point} point */
function isNear({ app, point: pressed }, point) {
    return Math.hypot(point.x - pressed.x, point.y - pressed.y) * app.view.place.scale <= HANDLE_REACH;
}

/**
 * The pressed point, or else one with a label that was narrowly missed.
 * @param {Press} press
 */
function aim({ app, sheet, point }) {
    for (let reach = 0; reach <= PLANT_REACH; reach++) {
        for (let turn = 0; turn < 12; turn++) {
            const [radius, angle] = [reach / app.view.place.scale, (turn * Math.PI) / 6];
            const near = { x: point.x + radius * Math.cos(angle), y: point.y + radius * Math.sin(angle) };
            if (sheet.mask.at(near) > SOIL) return near;
        }
    }
    return point;
}

/** @param {Press} press */
function removePlant(press) {
    const { app, sheet } = press;
    const region = flood(sheet.mask, aim(press), SOIL);
    if (region.area === 0) app.say("There is no label here to remove.");
    // Its box would go on teaching a detector. One with a tag or a weight is too much work to lose by the way.
    const boxed = sheet.plants.find((plant) => plant.role === roleOf(region.value) && matches(plant, region));
    if (!boxed || boxed.tag || boxed.grams) return;
    sheet.plants = sheet.plants.filter((plant) => plant !== boxed);
    sheet.selected = -1;
}

/** @param {Press} press */
function flipPlant(press) {
    const { app, sheet } = press;
    const point = aim(press);
    const region = flip(sheet.mask, point, app.paint, sheet.vegetation.green);
    if (region.area === 0) app.say("There is no plant here. Use the brush for one that is not green enough.");
    if (region.value !== CROP && region.value !== WEED) return;
    const role = roleOf(sheet.mask.at(point));
    sheet.plants = sheet.plants.map((plant) => (matches(plant, region) ? app.species.withRole(plant, role) : plant));
}

/** @param {Press} press @param {number} value @param {Uint8Array} [green] @returns {Gesture} */
function brush({ app, sheet, point, other }, value, green) {
    const radius = Math.max(0.71, app.brushSize / 2 / app.view.place.scale);
    let last = point;
    const drag = (/** @type {Point} */ next) => {
        paintStroke(sheet.mask, last, next, radius, other ? SOIL : value, other ? undefined : green);
        last = next;
    };
    drag(point);
    return { drag };
}

/**
 * Fills the polygon in the making.
 * @param {import("./app.js").App} app @param {Sheet} sheet @param {number} value
 */
export function closePolygon(app, sheet, value) {
    paintPolygon(sheet.mask, app.view.outline, value);
    app.view.outline = [];
}

/** @param {Press} press @returns {Gesture} */
function polygon(press) {
    const { app, sheet, point, other } = press;
    const { outline } = app.view;
    const fresh = outline.length === 0;
    const close = () => closePolygon(app, sheet, other ? SOIL : app.paint);
    const closes = outline.length > 2 && isNear(press, outline[0]);
    return {
        click: () => (closes ? close() : outline.push(point)),
        drag: (next) => outline.push(...(outline.length > 0 ? [next] : [point, next])),
        drop: () => fresh && close(),
    };
}

/**
 * Selects the box at the press, or else boxes the plant there.
 * @param {Press} press
 */
function selectOrBox(press) {
    const { app, sheet, point } = press;
    sheet.selected = plantAt(sheet.plants, point);
    const region = regionAt(sheet.mask, aim(press));
    // A weed may stand inside a crop plant's box.
    if (region && (!sheet.plant || sheet.plant.role !== roleOf(region.value))) {
        sheet.addPlant(app.species.newPlant(region, roleOf(region.value)));
    }
}

/**
 * The whole pixels between two points, at least one.
 * @param {Sheet} sheet @param {Point} a @param {Point} b
 */
function rectBetween({ mask }, a, b) {
    const left = clamp(Math.round(Math.min(a.x, b.x)), 0, mask.width - 1);
    const top = clamp(Math.round(Math.min(a.y, b.y)), 0, mask.height - 1);
    const right = clamp(Math.round(Math.max(a.x, b.x)), left + 1, mask.width);
    return { left, top, right, bottom: clamp(Math.round(Math.max(a.y, b.y)), top + 1, mask.height) };
}

/** @param {Press} press @returns {Gesture} */
function box(press) {
    const { app, sheet, point } = press;
    const { plant, plants, mask } = sheet;
    const click = () => selectOrBox(press);
    const corner = plant ? cornersOf(plant).findIndex((at) => isNear(press, at)) : -1;
    if (plant && corner >= 0) {
        const fixed = cornersOf(plant)[(corner + 2) % 4];
        return { drag: (to) => sheet.replacePlant({ ...plant, box: boxOf(rectBetween(sheet, fixed, to)) }) };
    }
    if (plant && contains(plant, point)) {
        const [left, top, width, height] = plant.box;
        const drag = (/** @type {Point} */ to) => {
            const x = clamp(Math.round(left + to.x - point.x), 0, mask.width - width);
            const y = clamp(Math.round(top + to.y - point.y), 0, mask.height - height);
            sheet.replacePlant({ ...plant, box: [x, y, width, height] });
        };
        return { click, drag };
    }
    const drag = (/** @type {Point} */ to) => {
        sheet.plants = plants;
        sheet.addPlant(app.species.newPlant(rectBetween(sheet, point, to), roleOf(app.paint)));
    };
    const drop = () => {
        const drawn = sheet.plants[sheet.selected];
        sheet.replacePlant(app.species.withRole(drawn, roleOf(classIn(mask, rectOf(drawn), app.paint))));
    };
    return { click, drag, drop };
}

/** @param {Press} press */
function placeStem(press) {
    const { app, sheet, point, other } = press;
    if (!sheet.plant || !contains(sheet.plant, point)) selectOrBox(press);
    const stem = [point.x, point.y].map((value) => Math.round(10 * value) / 10);
    if (sheet.plant && sheet.mask.at(point) >= 0) sheet.replacePlant({ ...sheet.plant, stem: other ? null : stem });
    else app.say("Click on a plant, or inside its box.");
}

/** @type {Record<string, Tool>} */
export const TOOLS = {
    flip: {
        title: "Flip",
        key: "F",
        hint: "Click a plant to flip it between crop and weed, or unlabelled green to add it.",
        other: "Right-click removes.",
        press: (press) => ({ click: () => (press.other ? removePlant(press) : flipPlant(press)) }),
    },
    remove: {
        title: "Remove",
        key: "X",
        hint: "Click something that is no plant, and all of it becomes soil.",
        press: (press) => ({ click: () => removePlant(press) }),
    },
    green: {
        title: "Green brush",
        key: "G",
        hint: "Sweep over a plant. Only plants, and the green that is hatched, take the paint.",
        round: true,
        press: (press) => brush(press, press.app.paint, press.sheet.vegetation.green),
    },
    brush: {
        title: "Brush",
        key: "B",
        hint: "Drag to paint.",
        other: "The right button erases.",
        round: true,
        press: (press) => brush(press, press.app.paint),
    },
    polygon: {
        title: "Polygon",
        key: "P",
        hint: "Draw around a plant in one drag, or click each corner and then the first. It replaces the old outline.",
        press: polygon,
    },
    eraser: {
        title: "Eraser",
        key: "E",
        hint: "Drag to make it soil.",
        round: true,
        press: (press) => brush(press, SOIL),
    },
    box: {
        title: "Box",
        key: "R",
        hint: "Click a plant to box it, or drag a box. A selected box moves, and its corners resize it.",
        press: box,
    },
    stem: {
        title: "Stem",
        key: "S",
        hint: "Click where a plant leaves the ground.",
        other: "Right-click takes the point away.",
        press: (press) => ({ click: () => placeStem(press) }),
    },
};
