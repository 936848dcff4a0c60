import { byId, find } from "../shared/dom.js";
import { get } from "../shared/http.js";
import { Lesson } from "./lesson.js";
import { placeOf } from "./pictures.js";
import { show } from "./screens.js";

const BOUNCE_MS = 250; // a jolt makes two taps of one, and the second would be about a plant that nobody has seen
/** @type {Record<string, string>} */
const KEYS = { c: "crop", w: "weed", n: "soil", s: "skip", z: "undo" };

/** @type {Lesson} */
export const lesson = new Lesson(() => show(lesson));
let tappedAt = -Infinity;

/** @param {string} id @param {(state: import("./lesson.js").State, tap: MouseEvent) => unknown} act */
function onTap(id, act) {
    byId(id).onclick = tap => {
        if (lesson.busy || !lesson.state || Math.abs(Date.now() - tappedAt) < BOUNCE_MS) return;
        tappedAt = Date.now();
        act(lesson.state, tap);
    };
}

for (const answer of ["crop", "weed", "soil", "skip"])
    onTap(answer, ({ plants }) => lesson.send("answer", { plant: plants[0].plant, answer }));
onTap("undo", () => lesson.send("undo"));
onTap("whole", ({ plants }, tap) => {
    if (!lesson.overlay) return;
    const [x, y] = placeOf(find("whole", HTMLCanvasElement), lesson.overlay, tap);
    lesson.exchange(() => get(`/api/lesson/nearest?picture=${plants[0].picture}&x=${x}&y=${y}`));
});
onTap("train", () => lesson.send("stage", { stage: "training" }));

onTap("suspects", ({ plants }, { target }) => {
    const tile = target instanceof Element ? target.closest("button") : null;
    if (!tile) return;
    const { plant, answer } = plants[Number(tile.value)];
    lesson.send("answer", { plant, answer: answer === "crop" ? "skip" : "crop" });
});
onTap("more", () => lesson.send("stage", { stage: "asking" }));
onTap("finish", ({ trained }) => lesson.send("stage", { stage: trained ? "writing" : "training" }));

onTap("accept", () => lesson.leave(true));
onTap("decline", () => lesson.leave(false));
onTap("cab", () => lesson.leave(false));

addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey }) => {
    const id = KEYS[key.toLowerCase()];
    if (id && !repeat && !ctrlKey && !metaKey && lesson.state?.stage === "asking") byId(id).click();
});
addEventListener("resize", () => show(lesson));
lesson.keepUp();
