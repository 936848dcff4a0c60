// The side panel's list of plants, and the selected one's fields.
import { byId, find, make } from "../shared/dom.js";
import { captionOf } from "./marks.js";
import { recolour } from "./plants.js";

/** @typedef {import("./plants.js").Plant} Plant */
/** @typedef {import("./plants.js").Role} Role */

const MOST_GRAMS = 1e5;

export class Inspector {
    /** @param {import("./app.js").App} app */
    constructor(app) {
        this.app = app;
        this.fields = {
            species: find("species", HTMLInputElement),
            role: find("role", HTMLSelectElement),
            tag: find("tag", HTMLInputElement),
            grams: find("grams", HTMLInputElement),
        };
        /** @type {{plants: Plant[], selected: number}} */
        this.shown = { plants: [], selected: NaN };
        this.onChange(this.fields.species, (plant, text) => {
            const species = text || plant.role;
            const named = { ...plant, species, role: app.species.roles.get(species) || plant.role };
            app.species.remember(named);
            return named;
        });
        this.onChange(this.fields.role, (plant, text) => app.species.withRole(plant, /** @type {Role} */ (text)));
        this.onChange(this.fields.tag, (plant, tag) => ({ ...plant, tag }));
        this.onChange(this.fields.grams, (plant, text) => {
            const grams = Number(text.replace(",", ".").replace(/\s*g$/, ""));
            if (text === "" || (grams > 0 && grams <= MOST_GRAMS)) return { ...plant, grams: grams || null };
            app.say(`"${text}" is not a weight. Type the grams as a number above 0 and up to 100000, such as 12.5.`);
            return plant;
        });
    }

    /** @param {HTMLInputElement | HTMLSelectElement} field @param {(plant: Plant, text: string) => Plant} change */
    onChange(field, change) {
        field.addEventListener("change", () =>
            this.app.edit((sheet) => {
                if (!sheet.plant) return;
                const changed = change(sheet.plant, field.value.trim());
                recolour(sheet.mask, sheet.plants, sheet.plant, changed.role);
                sheet.replacePlant(changed);
            }),
        );
    }

    show() {
        const { plants, selected } = this.app.sheet || { plants: [], selected: -1 };
        if (plants === this.shown.plants && selected === this.shown.selected) return;
        const old = this.shown.plants[this.shown.selected];
        const plant = plants[selected];
        const chips = byId("plants");
        // The buttons are kept, because leaving a field for one of them brings us here in mid-click.
        while (chips.children.length > plants.length) chips.children[plants.length].remove();
        plants.forEach((each, i) => {
            if (i === chips.children.length) chips.append(make("button", { onclick: () => this.app.selectPlant(i) }));
            const chip = chips.children[i];
            chip.className = each.role;
            chip.textContent = captionOf(each);
            chip.setAttribute("aria-pressed", String(i === selected));
        });
        byId("plant-count").textContent = plants.length ? String(plants.length) : "";
        byId("plant").hidden = !plant;
        byId("no-plants").hidden = plants.length > 0;
        const known = [...this.app.species.roles.keys()];
        byId("known-species").replaceChildren(...known.map((value) => make("option", { value })));
        for (const key of /** @type {const} */ (["species", "role", "tag", "grams"])) {
            const typing = this.fields[key] === document.activeElement && old && plant && old[key] === plant[key];
            if (plant && !typing) this.fields[key].value = String(plant[key] || "");
        }
        this.shown = { plants, selected };
    }
}
