// Ties the buttons, sliders and keys to the commands, and shows the state in them.
import { byId, find, make, write } from "../shared/dom.js";
import { COMMANDS, GROUPS } from "./commands.js";
import { COLOURS } from "./overlay.js";
import { STATES } from "./queue.js";
import { TOOLS } from "./tools.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./commands.js").Command} Command */

const FINGERS = matchMedia("(pointer: coarse)");
const BUTTONS = [...document.getElementsByTagName("button")]
    .filter((button) => button.dataset.command)
    .map((button) => ({ button, command: COMMANDS[String(button.dataset.command)] }));

/** @param {App} app @param {Command} command */
function perform(app, command) {
    if (command.enabled && !command.enabled(app)) return;
    command.run(app);
    app.render();
}

/**
 * As the commands name it. A sign is taken however it was typed.
 * @param {KeyboardEvent} event
 */
function keyName(event) {
    const key = event.key.length === 1 ? event.key.toUpperCase() : event.key.replace("Arrow", "");
    const isSign = key.length === 1 && !/[A-Z]/.test(key);
    const control = (event.ctrlKey && !event.altKey) || event.metaKey;
    const held = [control && "Ctrl", event.altKey && !isSign && "Alt", event.shiftKey && !isSign && "Shift"];
    return [...held.filter(Boolean), key].join("+");
}

/** @param {App} app @param {KeyboardEvent} event */
function onKeyDown(app, event) {
    const { target } = event;
    const name = keyName(event);
    if (document.querySelector("dialog[open]")) return;
    if (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type !== "range")) {
        if (name === "Enter" || name === "Escape") target.blur();
        return;
    }
    if (target instanceof HTMLButtonElement && (name === "Enter" || name === " ")) return;
    if (target instanceof HTMLInputElement && event.key.startsWith("Arrow")) return;
    const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(name));
    if (command || name === " ") event.preventDefault();
    if (name === " ") setPanning(app, true);
    // Above all, a held Enter must not confirm pictures that nobody has seen.
    if (!command || (event.repeat && !command.repeats)) return;
    if (!app.pointer.press || command === COMMANDS.escape) perform(app, command);
}

/** @param {App} app @param {boolean} pans */
function setPanning(app, pans) {
    app.pointer.pans = pans;
    app.render();
}

/** @param {App} app */
function bindSliders(app) {
    /** @param {string} id @param {(value: number) => void} take */
    const bind = (id, take) => {
        const slider = find(id, HTMLInputElement);
        slider.addEventListener("input", () => {
            take(slider.valueAsNumber);
            app.render();
        });
        take(slider.valueAsNumber);
    };
    bind("size", (octaves) => (app.brushSize = 2 ** octaves));
    bind("opacity", (value) => {
        app.view.opacity = value;
        app.view.redraw("mask");
    });
    bind("strictness", (value) => {
        app.strictness = value;
        if (!app.sheet) return;
        app.sheet.vegetation.setStrictness(value);
        COMMANDS.green.run(app);
    });
}

function fillHelp() {
    for (const [heading, commands] of Object.entries(GROUPS)) {
        const lines = Object.values(commands).map(({ title, keys }) =>
            make("p", {}, make("span", {}, title), ...keys.slice(0, 2).map((key) => make("kbd", {}, key))),
        );
        byId("keys").append(make("section", {}, make("h3", {}, heading), ...lines));
    }
}

/** @param {App} app */
export function bindControls(app) {
    for (const { button, command } of BUTTONS) {
        button.title = `${command.title} (${command.keys[0]})`;
        if (!button.textContent) button.setAttribute("aria-label", command.title);
        if ("key" in button.dataset) button.append(make("kbd", {}, command.keys[0]));
        button.addEventListener("click", () => perform(app, command));
    }
    // What has been typed belongs to the plant that was selected before the press, and Safari keeps the focus.
    const leaveField = (/** @type {Event} */ { target }) => {
        const field = document.activeElement;
        if (field instanceof HTMLElement && field !== target && field.matches("input, select")) field.blur();
    };
    addEventListener("pointerdown", leaveField, { capture: true });
    // After the mouse has worked a control, Enter and the arrows are the page's again.
    document.addEventListener("click", ({ detail }) => {
        const focused = document.activeElement;
        if (detail > 0 && focused instanceof HTMLElement && focused.matches("button, [type=range]")) focused.blur();
    });
    app.queue.choice.addEventListener("change", () => app.queue.choice.blur());
    const balance = find("balance", HTMLInputElement);
    balance.addEventListener("change", () => {
        if (balance.files && balance.files[0]) app.joinWeights(balance.files[0]);
        balance.value = "";
    });
    addEventListener("keydown", (event) => onKeyDown(app, event));
    addEventListener("keyup", (event) => event.key === " " && setPanning(app, false));
    addEventListener("blur", () => setPanning(app, false));
    addEventListener("beforeunload", (event) => {
        leaveField(event);
        if (app.sheet && app.sheet.saver.sending) event.preventDefault();
    });
    bindSliders(app);
    fillHelp();
}

/** @param {App} app */
function renderPicture({ sheet, queue, outage, failure }) {
    const state = STATES[queue.states[queue.current] || 0];
    const trouble = sheet && sheet.saver.trouble;
    write("name", queue.names[queue.current] || "");
    write("state", state.title);
    write("meaning", state.meaning);
    byId("state").dataset.state = state.id;
    const stored = sheet && sheet.saver.state ? "Saved" : "";
    write("saving", trouble ? "Not saved" : sheet && sheet.saver.sending ? "Saving…" : stored);
    write("trouble", trouble ? `Not saved yet. Keep this tab open, and it will try again. ${trouble}` : outage);
    write("failure", failure);
}

/** @param {App} app */
function renderModel({ status: { tuning, models, ranked }, queue }) {
    const total = queue.names.length;
    const pictures = `${queue.labelled.toLocaleString()} picture${queue.labelled === 1 ? "" : "s"}`;
    let note = "Confirm a few pictures, and the model can learn from them.";
    if (queue.labelled) note = "It learns from what you confirmed, and then proposes again.";
    if (models > 0 && ranked < total) note = `Ranking: ${ranked.toLocaleString()} of ${total.toLocaleString()}`;
    if (tuning.running) note = `${Math.floor(100 * tuning.fraction)}%: ${tuning.text}. You can go on labelling.`;
    write("tune-note", tuning.error || note);
    write("tune-title", tuning.running ? "Stop tuning" : queue.labelled ? `Fine-tune on ${pictures}` : "Fine-tune");
    byId("tune-note").classList.toggle("bad", Boolean(tuning.error));
    Object.assign(find("tuned", HTMLProgressElement), { hidden: !tuning.running, value: tuning.fraction });
}

/** @param {App} app */
export function renderControls(app) {
    for (const { button, command } of BUTTONS) {
        button.disabled = Boolean(command.enabled && !command.enabled(app));
        if (command.pressed) button.setAttribute("aria-pressed", String(command.pressed(app)));
    }
    const tool = TOOLS[app.tool];
    app.view.stage.dataset.cursor = app.pointer.pans ? "pan" : tool.round ? "ring" : app.tool;
    document.body.classList.toggle("busy", app.busy);
    app.pointer.ring.style.setProperty("--size", `${app.brushSize}px`);
    app.pointer.ring.style.setProperty("--colour", app.tool === "eraser" || !app.paint ? "#fff" : COLOURS[app.paint]);
    write("hint", tool.other && !FINGERS.matches ? `${tool.hint} ${tool.other}` : tool.hint);
    write("zoom", `${Math.round(100 * app.view.place.scale)}%`);
    renderPicture(app);
    renderModel(app);
    app.inspector.show();
}
