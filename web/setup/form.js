// The form. Its controls are named as the keys of the machine file, and hold their values as that has them.

import { byId, find, make } from "../shared/dom.js";

/**
 * @typedef {{name: string, title: string, values: Record<string, string>}} Layout
 * @typedef {{layouts: Layout[], cameras: {name: string, title: string}[], crops: string}} Choices
 * @typedef {HTMLInputElement | HTMLSelectElement} Control
 */

const OWN = "own";

export class Form {
    /** @param {Choices} choices */
    constructor(choices) {
        this.choices = choices;
        this.element = find("form", HTMLFormElement);
        this.widthFollows = false;
        this.control("layout").append(...choices.layouts.map(({ name, title }) => new Option(title, name)));
        byId("crops").append(...choices.crops.split(", ").map(crop => make("option", { value: crop })));
        byId("leave").hidden = choices.layouts[0].name !== OWN;
        this.control("layout").addEventListener("change", () => this.fill());
        this.control("mode").addEventListener("change", () => this.showCrop());
        this.control("width").addEventListener("input", () => this.widthFollows = false);
        this.control("spacing").addEventListener("input", () => {
            if (this.widthFollows) this.control("width").value = this.control("spacing").value;
        });
        this.fill();
    }

    /** @param {string} name */
    control(name) {
        return /** @type {Control} */ (this.element.elements.namedItem(name));
    }

    /** Those that stand for keys. */
    get controls() {
        const all = /** @type {NodeListOf<Control>} */ (this.element.querySelectorAll("[name]"));
        return Array.from(all).filter(({ name }) => name !== "layout" && name !== "camera");
    }

    get layout() {
        return this.choices.layouts.filter(({ name }) => name === this.control("layout").value)[0];
    }

    // A layout's measures are only shown as hints, because the tools miss if they are not this machine's.
    fill() {
        const { name, values } = this.layout, own = name === OWN;
        const cameras = [...(own ? [{ name: OWN, title: "As it is set up now" }] : []), ...this.choices.cameras];
        this.control("camera").replaceChildren(...cameras.map(camera => new Option(camera.title, camera.name)));
        for (const control of this.controls) {
            const value = values[control.name] ?? "", unmeasured = !own && "measured" in control.dataset;
            control.disabled = !(control.name in values);
            if (control instanceof HTMLSelectElement) {
                const known = Array.from(control.options).some(option => option.value === value);
                if (value && !known) control.add(new Option(value, value));
                control.value = value || control.options[0].value;
            } else {
                control.value = unmeasured ? "" : value;
                if ("measured" in control.dataset) {
                    Object.assign(control, { required: unmeasured, placeholder: value && `such as ${value}` });
                }
            }
        }
        if (!own) this.control("outputs").value = "dry-run";
        this.widthFollows = !own;
        this.showCrop();
    }

    showCrop() {
        const fallow = this.control("mode").value === "fallow";
        for (const name of ["crop", "crop_height"]) this.control(name).disabled = fallow;
    }

    /** False if the pins hold a run of lines, which has only one direction. */
    reversePins() {
        const pins = this.control("pins");
        if (/:\s*\d+\s*-/.test(pins.value)) return false;
        pins.value = pins.value.split(",").map(pin => pin.trim()).reverse().join(", ");
        return true;
    }

    /** What differs from the layout. */
    read() {
        /** @type {Record<string, string>} */
        const form = { layout: this.layout.name, camera: this.control("camera").value };
        for (const { name, value, disabled } of this.controls) {
            if (!disabled && value !== this.layout.values[name]) form[name] = value;
        }
        if (this.control("crop").disabled) form.crop = "";
        return form;
    }
}
