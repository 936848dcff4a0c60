// Mouse, pen and fingers on the stage: one works the tool, and two zoom and pan.
import { byId } from "../shared/dom.js";
import { TOOLS } from "./tools.js";

/** @typedef {import("./mask.js").Point} Point */
/** @typedef {import("./tools.js").Gesture} Gesture */

/** Screen pixels that a click may wander. */
const SLACK = { mouse: 4, touch: 10 };
const MIDDLE_BUTTON = 1;
const RIGHT_BUTTON = 2;

/** @param {Point} a @param {Point} b */
function distance(a, b) {
    return Math.hypot(a.x - b.x, a.y - b.y);
}

export class Pointer {
    /** @param {import("./app.js").App} app */
    constructor(app) {
        this.app = app;
        this.ring = byId("ring");
        /**
         * Where each pointer that is down was last.
         * @type {Map<number, Point>}
         */
        this.down = new Map();
        /** @type {{gesture: Gesture, start: Point, dragged: boolean, pen: boolean} | undefined} */
        this.press = undefined;
        /** While Space is held. */
        this.pans = false;
        const { stage } = app.view;
        stage.addEventListener("pointerdown", (event) => this.onDown(event));
        stage.addEventListener("pointermove", (event) => this.onMove(event));
        stage.addEventListener("pointerup", (event) => this.onUp(event));
        stage.addEventListener("pointercancel", (event) => this.down.delete(event.pointerId) && this.cancel());
        stage.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
        stage.addEventListener("contextmenu", (event) => event.preventDefault());
    }

    /** @param {MouseEvent} event */
    placeOf(event) {
        const { left, top } = this.app.view.stage.getBoundingClientRect();
        return { x: event.clientX - left, y: event.clientY - top };
    }

    /** Takes back what the press under way has done. */
    cancel() {
        const { sheet, view } = this.app;
        if (this.press && sheet) sheet.revert();
        if (this.press && this.press.dragged) view.outline = [];
        this.press = undefined;
        view.redraw();
    }

    /** @param {PointerEvent} event */
    onDown(event) {
        const { app } = this;
        if (document.body.classList.contains("drawer")) {
            document.body.classList.remove("drawer");
            return;
        }
        // A palm beside the pen is not a second finger.
        if (!app.sheet || app.busy || (this.press && this.press.pen)) return;
        const start = this.placeOf(event);
        app.view.stage.setPointerCapture(event.pointerId);
        this.down.set(event.pointerId, start);
        this.cancel();
        if (this.down.size > 1 || this.pans || event.button === MIDDLE_BUTTON) return;
        const other = event.button === RIGHT_BUTTON || event.shiftKey;
        const gesture = TOOLS[app.tool].press({ app, sheet: app.sheet, point: app.view.toPicture(start), other });
        this.press = { gesture, start, dragged: false, pen: event.pointerType === "pen" };
    }

    /** @param {PointerEvent} event */
    onMove(event) {
        const { view } = this.app;
        const { press } = this;
        const place = this.placeOf(event);
        const last = this.down.get(event.pointerId);
        this.ring.style.transform = `translate(${place.x}px, ${place.y}px)`;
        if (!last) return;
        if (press && !press.dragged) {
            const slack = event.pointerType === "mouse" ? SLACK.mouse : SLACK.touch;
            if (press.gesture.click && distance(place, press.start) <= slack) return;
            press.dragged = true;
        }
        this.down.set(event.pointerId, place);
        if (press && press.gesture.drag) {
            press.gesture.drag(view.toPicture(place));
            view.redraw();
            return;
        }
        // Two fingers move the picture with the point between them, and zoom about that.
        view.moveBy((place.x - last.x) / this.down.size, (place.y - last.y) / this.down.size);
        const partner = [...this.down.values()].find((point) => point !== place);
        if (!partner) return;
        const between = { x: (place.x + partner.x) / 2, y: (place.y + partner.y) / 2 };
        view.zoom(distance(place, partner) / Math.max(1, distance(last, partner)), between);
    }

    /** @param {PointerEvent} event */
    onUp(event) {
        const { press } = this;
        if (!this.down.delete(event.pointerId) || !press) return;
        this.press = undefined;
        const ending = press.dragged ? press.gesture.drop : press.gesture.click;
        this.app.edit(() => ending && ending());
    }

    /** @param {WheelEvent} event */
    onWheel(event) {
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33);
        // A pinch on a touchpad comes as small steps with Ctrl.
        this.app.view.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.placeOf(event));
    }
}
