// Finding and making elements. Text only ever goes in as text.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
    const element = document.getElementById(id);
    if (!(element instanceof type)) throw new Error(`The page has no ${type.name} called ${id}`);
    return element;
}

/** @param {string} id */
export function byId(id) {
    return find(id, HTMLElement);
}

/**
 * Leaves the same text alone, or a screen reader would say it again.
 * @param {string} id
 * @param {string} text
 */
export function write(id, text) {
    const element = byId(id);
    if (element.textContent !== text) element.textContent = text;
}

/**
 * The program's messages start in lower case, and have no full stop. A file's name stays as it is.
 * @param {string} text
 */
export function sentence(text) {
    const first = /^\S*[./]\S/.test(text) ? text.charAt(0) : text.charAt(0).toUpperCase();
    return first + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
}
