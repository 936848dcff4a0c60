// Everything that has a key. Buttons, their tips and the help are all made from this table.
import { byId, find } from "../shared/dom.js";
import { post } from "../shared/http.js";
import { CROP, Mask, SOIL, UNSURE, WEED } from "./mask.js";
import { clearSpecks, swapClasses, vegetationRows } from "./paint.js";
import { matches, missingPlants } from "./plants.js";
import { HAS_DRAFT, HAS_LABEL, proposedRows } from "./sheet.js";
import { TOOLS, closePolygon } from "./tools.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./sheet.js").Sheet} Sheet */
/**
 * @typedef {object} Command
 * @property {string} title
 * @property {string[]} keys the first is shown in tips
 * @property {(app: App) => unknown} run
 * @property {(app: App) => unknown} [enabled]
 * @property {(app: App) => boolean} [pressed]
 * @property {boolean} [repeats] while its key is held
 */

const PAN_STEP = 80;

/** @param {string} title @param {string} key @param {number} value @returns {Command} */
function paintWith(title, key, value) {
    return { title, keys: [key], run: (app) => (app.paint = value), pressed: (app) => app.paint === value };
}

/** @param {string} title @param {string} key @param {string} id of a slider @param {number} steps @returns {Command} */
function nudge(title, key, id, steps) {
    const run = () => {
        const slider = find(id, HTMLInputElement);
        slider.valueAsNumber += steps * Number(slider.step);
        slider.dispatchEvent(new Event("input"));
    };
    return { title, keys: [key], run, repeats: true };
}

/** @param {string} side @param {number} dx @param {number} dy @returns {Command} */
function pan(side, dx, dy) {
    const run = (/** @type {App} */ app) => app.view.moveBy(dx * PAN_STEP, dy * PAN_STEP);
    return { title: `Look ${side.toLowerCase()}`, keys: [`Shift+${side}`], run, repeats: true };
}

/** @param {string} title @param {string[]} keys @param {number} steps @returns {Command} */
function travel(title, keys, steps) {
    /** @param {App} app */
    const run = (app) => app.edit((sheet) => (steps < 0 && app.view.outline.pop()) || sheet.travel(steps));
    /** @param {App} app */
    const enabled = ({ sheet, view }) => sheet && (sheet.canTravel(steps) || (steps < 0 && view.outline.length > 0));
    return { title, keys, run, enabled, repeats: true };
}

/** @param {string} title @param {string[]} keys @param {number} steps @returns {Command} */
function turn(title, keys, steps) {
    const target = (/** @type {App} */ app) => app.queue.neighbour(steps);
    const enabled = (/** @type {App} */ app) => target(app) !== undefined;
    return { title, keys, run: (app) => app.go(target(app)), enabled, repeats: true };
}

/** @param {string} title @param {string} key @param {string} id of an input @returns {Command} */
function typeIn(title, key, id) {
    const run = () => {
        find(id, HTMLInputElement).focus();
        find(id, HTMLInputElement).select();
    };
    return { title, keys: [key], run, enabled: hasPlant };
}

/** @param {App} app */
function hasPlant({ sheet }) {
    return sheet && sheet.plant;
}

/** @param {App} app @param {(sheet: Sheet) => string[] | Promise<string[]>} rowsFor */
function startAgain(app, rowsFor) {
    const { sheet } = app;
    app.exclusively(async () => {
        if (!sheet) return;
        sheet.mask.restore(await rowsFor(sheet));
        sheet.commit();
        app.view.redraw();
    });
}

/** @param {App} app */
function boxAll(app) {
    app.edit((sheet) => {
        const found = missingPlants(sheet.mask, sheet.plants, app.species);
        if (found.length === 0) app.say("Every plant of the mask has a box.");
        else sheet.plants = [...sheet.plants, ...found];
    });
}

/** @param {App} app */
function swapAll(app) {
    app.edit((sheet) => {
        swapClasses(sheet.mask);
        const swapped = sheet.plants.map((old) => app.species.withRole(old, old.role === "crop" ? "weed" : "crop"));
        if (swapped.length > 0) sheet.plants = swapped;
    });
}

/**
 * A speck that has a box is a seedling that somebody has looked at.
 * @param {App} app
 */
function sweep(app) {
    app.edit(({ mask, plants }) => {
        const count = clearSpecks(mask, (speck) => plants.some((plant) => matches(plant, speck)));
        app.say(count === 0 ? "There are no specks." : `Cleared ${count} speck${count === 1 ? "" : "s"}.`);
    });
}

/** @param {App} app */
function tune(app) {
    app.exclusively(async () => app.takeStatus(await post(app.status.tuning.running ? "/api/cancel" : "/api/tune")));
}

/** @param {App} app */
function confirm(app) {
    if (app.view.outline.length > 0) app.edit((sheet) => closePolygon(app, sheet, app.paint));
    else app.conclude("confirm");
}

/** @param {App} app */
function letGo(app) {
    app.pointer.cancel();
    app.view.outline = [];
    app.selectPlant(-1);
    document.body.classList.remove("drawer");
}

/** @param {string} id @returns {[string, Command]} */
function chooseTool(id) {
    /** @param {App} app */
    const run = (app) => {
        app.tool = id;
        app.view.outline = [];
        app.view.showsGreen = id === "green";
        app.view.redraw("mask");
    };
    return [id, { title: TOOLS[id].title, keys: [TOOLS[id].key], run, pressed: (app) => app.tool === id }];
}

/** @param {App} app */
function switchOrder({ queue }) {
    queue.choice.selectedIndex = 1 - queue.choice.selectedIndex;
    queue.choice.dispatchEvent(new Event("input"));
}

/**
 * By the help's headings.
 * @type {Record<string, Record<string, Command>>}
 */
export const GROUPS = {
    Tools: Object.fromEntries(Object.keys(TOOLS).map(chooseTool)),
    Paint: {
        crop: paintWith("Crop", "1", CROP),
        weed: paintWith("Weed", "2", WEED),
        unsure: paintWith("Unsure, which training skips", "3", UNSURE),
        soil: paintWith("Soil", "0", SOIL),
        smaller: nudge("Smaller brush", "[", "size", -2),
        larger: nudge("Larger brush", "]", "size", 2),
        looser: nudge("More counts as green", ",", "strictness", -2),
        stricter: nudge("Less counts as green", ".", "strictness", 2),
    },
    Edit: {
        undo: travel("Undo", ["Z", "Ctrl+Z"], -1),
        redo: travel("Redo", ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], 1),
        swap: { title: "Swap all crop and weed", keys: ["Shift+F"], run: swapAll },
        sweep: { title: "Clear the specks", keys: ["Shift+X"], run: sweep },
        model: {
            title: "Start from the model",
            keys: ["M"],
            run: (app) => startAgain(app, ({ name }) => proposedRows(name)),
            enabled: (app) => app.status.models > 0,
        },
        vegetation: {
            title: "Start from what is green",
            keys: ["V"],
            run: (app) => startAgain(app, ({ mask, vegetation }) => vegetationRows(mask, vegetation.green)),
        },
        blank: {
            title: "Start from bare soil",
            keys: ["C"],
            run: (app) => startAgain(app, ({ mask }) => new Mask(mask.width, mask.height).rows),
        },
        escape: { title: "Cancel or deselect", keys: ["Escape"], run: letGo },
    },
    Plants: {
        boxAll: { title: "Box every plant", keys: ["K"], run: boxAll },
        nextPlant: {
            title: "Next plant",
            keys: ["N"],
            run: (app) => app.edit((sheet) => (sheet.selected = (sheet.selected + 1) % sheet.plants.length)),
            enabled: ({ sheet }) => sheet && sheet.plants.length > 0,
        },
        species: typeIn("Type its species", "I", "species"),
        tag: typeIn("Type its tag, then Tab for grams", "T", "tag"),
        deletePlant: {
            title: "Delete its box",
            keys: ["Delete", "Backspace"],
            run: (app) =>
                app.edit((sheet) => {
                    sheet.plants = sheet.plants.filter((plant) => plant !== sheet.plant);
                    sheet.selected = -1;
                }),
            enabled: hasPlant,
        },
        join: { title: "Join a balance's CSV by tag", keys: ["J"], run: () => byId("balance").click() },
    },
    Pictures: {
        confirm: { title: "Confirm and go on", keys: ["Enter"], run: confirm, enabled: (app) => app.sheet },
        previous: turn("Previous", ["Left", "A"], -1),
        next: turn("Next", ["Right", "D"], 1),
        withdraw: {
            title: "Take the confirmation back",
            keys: ["Shift+Enter"],
            run: (app) => app.conclude("withdraw"),
            enabled: ({ sheet }) => sheet && sheet.saver.state & HAS_LABEL,
        },
        discard: {
            title: "Discard the draft",
            keys: ["Shift+Delete"],
            run: (app) => window.confirm("Discard this draft? That cannot be undone.") && app.conclude("discard"),
            enabled: ({ sheet }) => sheet && sheet.saver.state & HAS_DRAFT,
        },
        order: { title: "Least sure first, or by name", keys: ["O"], run: switchOrder },
        list: { title: "Show a hidden list", keys: ["L"], run: () => document.body.classList.toggle("drawer") },
        tune: { title: "Fine-tune, or stop", keys: ["U"], run: tune, enabled: (app) => app.queue.labelled > 0 },
    },
    View: {
        zoomIn: { title: "Zoom in", keys: ["+", "="], run: (app) => app.view.zoom(1.4), repeats: true },
        zoomOut: { title: "Zoom out", keys: ["-"], run: (app) => app.view.zoom(1 / 1.4), repeats: true },
        fit: { title: "Whole picture", keys: ["W"], run: (app) => app.view.fit() },
        left: pan("Left", 1, 0),
        right: pan("Right", -1, 0),
        up: pan("Up", 0, 1),
        down: pan("Down", 0, -1),
        hide: {
            title: "Hide the labels",
            keys: ["H"],
            run: () => document.body.classList.toggle("bare"),
            pressed: () => document.body.classList.contains("bare"),
        },
        fainter: nudge("Fainter labels", "<", "opacity", -2),
        stronger: nudge("Stronger labels", ">", "opacity", 2),
        help: { title: "These keys", keys: ["?"], run: () => find("help", HTMLDialogElement).showModal() },
    },
};

/** @type {Record<string, Command>} */
export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
