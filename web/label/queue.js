// The folder's pictures: their order, and the list, of which only the rows in sight exist.
import { byId, find, make } from "../shared/dom.js";
import { get } from "../shared/http.js";
import { HAS_DRAFT, HAS_LABEL, pictureAddress } from "./sheet.js";

/** As in style.css. */
const ROW_HEIGHT = 60;

/** By state. */
export const STATES = [
    { id: "proposal", title: "Proposal", meaning: "Not a label until you confirm it" },
    { id: "draft", title: "Draft", meaning: "Saved, but not a label until you confirm it" },
    { id: "confirmed", title: "Confirmed", meaning: "This is the label" },
    { id: "draft", title: "Changed", meaning: "The earlier label stands until you confirm again" },
];

export class Queue {
    /** @param {string[]} names @param {number} run @param {(index: number) => void} onChoose */
    constructor(names, run, onChoose) {
        this.names = names;
        this.run = run;
        this.onChoose = onChoose;
        /** @type {number[]} */
        this.states = [];
        /**
         * Pixels in a million that the model expects to have wrong, or -1.
         * @type {number[]}
         */
        this.doubts = [];
        /**
         * Indices, as listed.
         * @type {number[]}
         */
        this.order = [];
        this.current = -1;
        this.labelled = 0;
        /**
         * Since the page was opened. They stay on top, as a trail to go back along.
         * @type {Set<number>}
         */
        this.confirmed = new Set();
        /**
         * Those that have been looked at are not offered again while there are others.
         * @type {Set<number>}
         */
        this.seen = new Set();
        /** @type {Map<number, HTMLElement>} */
        this.rows = new Map();
        /** Thumbnails wait for the first picture. */
        this.showThumbnails = () => {};
        this.opened = new Promise((resolve) => (this.showThumbnails = () => resolve(true)));
        this.list = byId("list");
        this.choice = find("order", HTMLSelectElement);
        this.search = find("search", HTMLInputElement);
        this.list.addEventListener("scroll", () => this.drawRows());
        new ResizeObserver(() => this.drawRows()).observe(this.list);
        for (const control of [this.choice, this.search]) {
            control.addEventListener("input", () => {
                this.sort();
                this.reveal();
            });
        }
    }

    async refresh() {
        this.take(await get("/api/queue"));
    }

    /** @param {{states: number[], doubts: number[]}} given */
    take({ states, doubts }) {
        this.states = states;
        this.doubts = doubts;
        this.sort();
    }

    /** @param {number} index */
    isDone(index) {
        return this.states[index] === HAS_LABEL;
    }

    sort() {
        const wanted = this.search.value.trim().toLowerCase();
        const listed = (/** @type {number} */ i) => !wanted || this.names[i].toLowerCase().includes(wanted);
        this.order = this.names.map((_, i) => i).filter(listed);
        if (this.choice.value === "doubt") {
            const urgency = (/** @type {number} */ i) => (this.isDone(i) ? -2 : this.doubts[i]);
            const rest = this.order.filter((i) => !this.confirmed.has(i));
            this.order = [...[...this.confirmed].filter(listed), ...rest.sort((a, b) => urgency(b) - urgency(a))];
        }
        const count = (/** @type {number} */ bit) => this.states.filter((state) => state & bit).length;
        this.labelled = count(HAS_LABEL);
        const drafts = count(HAS_DRAFT);
        const total = this.names.length;
        byId("tally").textContent = `${this.labelled.toLocaleString()} of ${total.toLocaleString()} confirmed`;
        byId("drafts").textContent = drafts ? `${drafts} draft${drafts === 1 ? "" : "s"}` : "";
        find("done", HTMLProgressElement).value = this.labelled / total;
        byId("rows").style.height = `${this.order.length * ROW_HEIGHT}px`;
        this.drawRows();
    }

    /** @param {number} steps @returns {number | undefined} */
    neighbour(steps) {
        return this.order[this.order.indexOf(this.current) + steps];
    }

    /**
     * What to label after the present picture.
     * @returns {number | undefined}
     */
    upcoming() {
        const after = this.choice.value === "doubt" ? 0 : this.order.indexOf(this.current) + 1;
        const open = [...this.order.slice(after), ...this.order.slice(0, after)].filter(
            (i) => i !== this.current && !this.isDone(i),
        );
        return [...open.filter((i) => after > 0 || !this.seen.has(i)), ...open][0];
    }

    /** @param {number} index */
    select(index) {
        this.current = index;
        this.seen.add(index);
        this.reveal();
    }

    reveal() {
        const top = this.order.indexOf(this.current) * ROW_HEIGHT;
        const { scrollTop, clientHeight } = this.list;
        const inSight = top >= scrollTop && top + 2 * ROW_HEIGHT <= scrollTop + clientHeight;
        if (!inSight) this.list.scrollTop = top - clientHeight / 3;
        this.drawRows();
    }

    /** @param {number} index */
    makeRow(index) {
        const name = this.names[index];
        const thumbnail = make("img", { alt: "" });
        const text = make("span", {}, make("b", {}, name), make("small"));
        const row = make("button", { title: name, onclick: () => this.onChoose(index) }, thumbnail, text);
        // Rows that fly past ask for nothing.
        const load = () => row.isConnected && (thumbnail.src = `${pictureAddress(name, this.run)}&thumbnail`);
        this.opened.then(() => setTimeout(load, 150));
        this.rows.set(index, byId("rows").appendChild(row));
        return row;
    }

    drawRows() {
        const first = Math.max(0, Math.floor(this.list.scrollTop / ROW_HEIGHT));
        const shown = this.order.slice(first, first + Math.ceil(this.list.clientHeight / ROW_HEIGHT) + 1);
        for (const [index, row] of this.rows) if (!shown.includes(index) && this.rows.delete(index)) row.remove();
        shown.forEach((index, i) => {
            const row = this.rows.get(index) || this.makeRow(index);
            const [state, doubt] = [this.states[index], this.doubts[index]];
            const unsure = doubt < 0 ? "" : `${(doubt / 1e4).toFixed(1)}% in doubt`;
            row.style.top = `${(first + i) * ROW_HEIGHT}px`;
            row.dataset.state = STATES[state].id;
            row.setAttribute("aria-current", String(index === this.current));
            row.getElementsByTagName("small")[0].textContent = state ? STATES[state].title : unsure;
        });
    }
}
