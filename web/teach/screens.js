// Shows the lesson, with a screen for each stage.
import { byId, find, make, sentence, write } from "../shared/dom.js";
import { drawCloseUp, drawWhole } from "./pictures.js";

/** @typedef {import("./lesson.js").Lesson} Lesson */
/** @typedef {import("./lesson.js").State} State */

const ENOUGH_ANSWERS = 30;
/** @type {Record<string, string>} */
const ANSWERS = { crop: "crop", weed: "weed", soil: "not a plant", skip: "skip" };

/** @param {string} title @param {string} subtitle */
function head(title, subtitle) {
    write("title", title);
    write("subtitle", subtitle);
}

/** @param {string[]} paragraphs */
function say(paragraphs) {
    byId("words").replaceChildren(...paragraphs.filter(Boolean).map(text => make("p", {}, sentence(text))));
}

/** @param {State} state */
function adviceOn({ crops, weeds, crop, can_train: canTrain }) {
    const count = crops + weeds;
    if (!canTrain && count >= 6) return `It needs a ${crops ? "weed" : `${crop} plant`} too. Tap one below.`;
    return count < ENOUGH_ANSWERS ? `${count} of about ${ENOUGH_ANSWERS} answers` : `${count} answers: enough to try`;
}

/** @param {Lesson} lesson @param {State} state */
function showQuestion({ pictures, overlay }, state) {
    const [plant] = state.plants;
    if (!plant) head("That was every plant", adviceOn(state));
    else head(`Is this ${state.crop}?`, plant.answer ? `You said: ${ANSWERS[plant.answer]}` : adviceOn(state));
    for (const id of Object.keys(ANSWERS)) find(id, HTMLButtonElement).disabled = !plant;
    find("undo", HTMLButtonElement).disabled = !state.can_undo;
    find("train", HTMLButtonElement).disabled = !state.can_train;
    byId("train").classList.toggle("go", !plant || state.crops + state.weeds >= ENOUGH_ANSWERS);
    byId("asking").style.visibility = plant ? "" : "hidden";
    if (!plant || !overlay) return;
    drawCloseUp(find("close-up", HTMLCanvasElement), pictures[0], plant);
    drawWhole(find("whole", HTMLCanvasElement), overlay, plant);
}

/** @param {Lesson} lesson @param {State} state */
function showLastLook({ pictures }, { plants, crop, trained }) {
    if (plants.length > 0) head("A last look", `The new model would treat these. Tap any that is ${crop}.`);
    else head("A last look", "The new model would treat no other plants than you named. It needs more answers.");
    write("finish", !trained ? "Mend the model" : plants.length > 0 ? "None is crop: finish" : "Finish");
    const grid = byId("suspects");
    const tile = (/** @type {number} */ i) => make("button", { value: `${i}`, title: `No. ${i + 1}` }, make("canvas"));
    if (grid.children.length !== plants.length) grid.replaceChildren(...[...plants.keys()].map(tile));
    grid.querySelectorAll("canvas").forEach((canvas, i) => {
        grid.children[i].setAttribute("aria-pressed", `${plants[i].answer === "crop"}`);
        drawCloseUp(canvas, pictures[i], plants[i]);
    });
}

/** @param {Lesson} _ @param {State} state */
function showWork(_, { stage, fraction, notes }) {
    const titles = { studying: "Studying the pictures", training: "Making the model", writing: "Saving the model" };
    head(titles[/** @type {keyof titles} */ (stage)], "It goes on if you close this page.");
    const bar = find("progress", HTMLProgressElement);
    if (fraction < 0) bar.removeAttribute("value");
    else bar.value = fraction;
    say(stage === "studying" ? notes : []);
}

/** @param {Lesson} _ @param {State} state */
function showReport(_, { report, crop, on_machine: onMachine, notes }) {
    if (!report) return;
    head(`A model for ${crop}`, `Saved as ${report.model}`);
    say([
        `It would treat ${report.plants_treated} of the ${report.plants} plants in ${report.pictures} pictures`,
        report.harm,
        ...notes,
        onMachine ? "The machine starts disarmed. Try the new model with water first" : "You can close this page",
    ]);
}

/** @param {Lesson} _ @param {State} state */
function showFailure(_, { notes }) {
    head("It cannot learn from these pictures", "");
    say(notes);
}

const SCREENS = {
    studying: showWork,
    asking: showQuestion,
    training: showWork,
    last_look: showLastLook,
    writing: showWork,
    done: showReport,
    failed: showFailure,
};

/** @param {Lesson} lesson */
export function show(lesson) {
    const { state, left } = lesson;
    const returning = left && !!state?.on_machine;
    const stage = returning ? "" : state?.stage ?? "";
    const problem = left ? "" : lesson.trouble || (state?.problem && sentence(state.problem));
    write("problem", problem || "");
    byId("problem").hidden = !problem;
    const news = stage === "asking" && state ? state.notes.slice(lesson.notesRead) : [];
    write("notes", news.map(sentence).join(" "));
    byId("notes").hidden = news.length === 0;
    document.body.dataset.stage = stage;
    document.querySelectorAll("[data-in]").forEach(part =>
        part.toggleAttribute("hidden", !part.getAttribute("data-in")?.split(" ").includes(stage)));
    byId("machine").hidden = !state?.on_machine || returning || stage === "done";
    byId("choice").hidden = !state?.on_machine || stage !== "done";
    if (returning) head("Starting the machine", "It starts disarmed.");
    else if (state) SCREENS[state.stage](lesson, state);
}
