// Talking to the program that served the page.

/** The program's refusal, with its message. A request that never got an answer has the code 0. */
export class HttpError extends Error {
    /** @param {number} code @param {string} message */
    constructor(code, message) {
        super(message);
        this.code = code;
    }
}

/** @param {string} address @param {RequestInit} [options] */
export async function request(address, options) {
    let response, body;
    try {
        response = await fetch(address, options);
        body = await response.blob();
    } catch (error) {
        throw new HttpError(0, "Weedsight does not answer. Is it still running?");
    }
    if (response.ok) return body;
    // Any other refusal is from a proxy or from the HTTP library, and no answer of Weedsight's.
    if (body.type !== "application/json") throw new HttpError(0, `Weedsight is out of reach (${response.status}).`);
    throw new HttpError(response.status, JSON.parse(await body.text()).error);
}

/** @param {string} address @returns {Promise<any>} */
export async function get(address) {
    return JSON.parse(await (await request(address)).text());
}

/** @param {string} address @param {object} value sent as JSON, unless it is a file @returns {Promise<any>} */
export async function post(address, value = {}) {
    const body = value instanceof Blob ? value : JSON.stringify(value);
    return JSON.parse(await (await request(address, { method: "POST", body })).text());
}

/**
 * The wait before asking again.
 * @param {number} ms
 */
export function pause(ms) {
    return new Promise((resolve) => setTimeout(resolve, ms));
}
