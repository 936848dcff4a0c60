// What the driver should know before arming: the speeds, the rate, and what is unmeasured.

import { byId, make } from "../shared/dom.js";
import { ask } from "./link.js";
import { advice } from "./readings.js";

export class Checks {
    constructor() {
        this.known = false;
        this.asking = false;
    }

    /** The machine may come back with another file. */
    forget() {
        this.known = false;
    }

    /** @param {import("./link.js").Status} status */
    show(status) {
        byId("checks").hidden = !this.known || status.state === "armed";
        if (this.known || this.asking) return;
        this.asking = true;
        this.load().then(() => true, () => false).then(known => Object.assign(this, { known, asking: false }));
    }

    async load() {
        /** @type {{lines: string[], warnings: import("./link.js").Notice[]}} */
        const { lines, warnings } = JSON.parse(await (await ask("/api/checks")).text());
        byId("checks").replaceChildren(
            ...lines.map(line => make("li", {}, line)),
            ...warnings.map(warning => make("li", { className: "unsettled" }, advice(warning))));
    }
}
