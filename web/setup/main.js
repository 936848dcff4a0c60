import { byId, find, make, sentence, write } from "../shared/dom.js";
import { HttpError, get, pause, post, request } from "../shared/http.js";
import { Form } from "./form.js";

/** @typedef {{time_s: number, stops: number, armed_tools: number, done: boolean, problem: string}} State */

const ASK_EVERY_MS = 300;
const NOT_FOUND = 404;

/** @type {?State} */
let state = null;
let sent = 0, newestAnswered = 0;

/** @param {string} text */
function tell(text) {
    write("notice", sentence(text));
    byId("notice").hidden = !text;
}

/** @param {State} now */
function show(now) {
    state = now;
    const armed = now.armed_tools > 0;
    document.body.classList.toggle("armed", armed);
    write("status", now.done ? "Starting the machine" : armed ? "Armed: a tap opens a nozzle" : "The nozzles are off");
    write("problem", `The machine did not start. ${sentence(now.problem)}`);
    byId("problem").hidden = !now.problem;
    find("arm", HTMLButtonElement).disabled = armed;
    if (byId("nozzles").childElementCount === now.armed_tools) return;
    byId("nozzles").replaceChildren(...Array.from({ length: now.armed_tools }, (_, i) => {
        const button = make("button", { type: "button" }, `${i + 1}`);
        button.onclick = async () => button.classList.toggle("tried", await command("fire", { tool: i + 1 }));
        return button;
    }));
}

/** @param {Promise<State>} asked */
async function showNewest(asked) {
    const number = ++sent, answer = await asked;
    if (number < newestAnswered) return;
    newestAnswered = number;
    show(answer);
}

/**
 * Names the state that the person saw, and tells of a refusal.
 * @param {string} name
 * @param {object} [values]
 */
async function command(name, values) {
    try {
        await showNewest(post(`/api/setup/${name}`, { ...values, time_s: state?.time_s, stops: state?.stops }));
        tell("");
        return true;
    } catch (error) {
        // After these two the cab page takes this one's place, at times before the answer is out.
        const left = (name === "save" || name === "leave") && error instanceof HttpError && error.code === 0;
        if (!left) tell(error instanceof Error ? error.message : `${error}`);
        return false;
    }
}

async function keepUp() {
    for (;;) {
        try {
            await showNewest(get("/api/setup/state"));
        } catch (error) {
            if (error instanceof HttpError && error.code === NOT_FOUND) return location.reload();
            if (!state?.done) write("status", "No contact with the machine");
        }
        await pause(ASK_EVERY_MS);
    }
}

/** @param {Form} form */
async function keepLooking(form) {
    const canvas = find("picture", HTMLCanvasElement);
    for (;;) {
        await new Promise(requestAnimationFrame);
        const camera = form.control("camera").value;
        canvas.classList.toggle("turned", Math.abs(Math.abs(parseFloat(form.control("yaw").value)) - 180) < 45);
        try {
            if (!camera) throw new Error("no camera was found; plug one in, and load this page again");
            const address = `/api/setup/view?camera=${encodeURIComponent(camera)}`;
            const picture = await createImageBitmap(await request(address));
            Object.assign(canvas, { width: picture.width, height: picture.height });
            canvas.getContext("2d")?.drawImage(picture, 0, 0);
            picture.close();
            byId("no-picture").hidden = true;
        } catch (error) {
            write("no-picture", sentence(error instanceof Error ? error.message : `${error}`));
            byId("no-picture").hidden = false;
        }
        await pause(ASK_EVERY_MS / 2);
    }
}

async function start() {
    const form = new Form(await post("/api/setup/choices"));
    form.element.hidden = false;
    // The tools that are armed are those of the form as it was.
    form.element.addEventListener("input", () => state?.armed_tools && command("stop"));
    byId("save").onclick = () => form.element.reportValidity() && command("save", form.read());
    byId("arm").onclick = () => form.element.reportValidity() && command("arm", form.read());
    byId("stop").onclick = () => command("stop");
    byId("leave").onclick = () => command("leave");
    byId("reverse").onclick = async () => {
        await command("stop");
        tell(form.reversePins() ? "the pins are reversed; arm, and try each again" : "list the pins one by one first");
    };
    keepLooking(form);
}

start().catch(error => tell(`${error.message} (load this page again)`)).then(keepUp);
