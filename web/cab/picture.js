// The live overlay. The next picture is asked for once the last is drawn, so a slow link only gets fewer.

import { byId, find, make } from "../shared/dom.js";
import { pause } from "../shared/http.js";
import { ask, STALE_MS } from "./link.js";

const RETRY_MS = 400;

export class Picture {
    constructor() {
        this.canvas = find("picture", HTMLCanvasElement);
        this.chooser = find("camera", HTMLSelectElement);
        this.drawn = { camera: -1, askedAt: 0 };
    }

    /** From 0. */
    get camera() {
        return Math.max(this.chooser.selectedIndex, 0);
    }

    /** @param {import("./link.js").Camera[]} cameras */
    show(cameras) {
        if (this.chooser.length !== cameras.length) {
            this.chooser.replaceChildren(...cameras.map((_, i) => make("option", {}, `Camera ${i + 1}`)));
            this.chooser.hidden = cameras.length < 2;
        }
        const fresh = this.drawn.camera === this.camera && Date.now() - this.drawn.askedAt < 2 * STALE_MS;
        byId("no-picture").hidden = fresh;
    }

    async drawNext() {
        const drawn = { camera: this.camera, askedAt: Date.now() };
        const bitmap = await createImageBitmap(await ask(`/api/view?camera=${drawn.camera + 1}`));
        Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
        this.canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
        bitmap.close();
        this.drawn = drawn;
    }

    async keepUp() {
        for (;;) {
            // A page that is out of sight gets no animation frames, and so costs the machine nothing.
            await new Promise(requestAnimationFrame);
            await this.drawNext().catch(() => pause(RETRY_MS));
        }
    }
}
