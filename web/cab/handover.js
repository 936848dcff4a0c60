// The set-up page or a lesson can take this page's place, at the request of any phone or after a failure.

import { pause } from "../shared/http.js";
import { ask } from "./link.js";

const LOOK_EVERY_MS = 300;
const OTHER_PAGES = ["/api/setup/state", "/api/lesson"];

/** @param {import("./link.js").Link} link */
export async function followHandover(link) {
    for (let answered = 0; ; answered = link.newestAnswered) {
        await pause(LOOK_EVERY_MS);
        for (const address of link.newestAnswered === answered ? OTHER_PAGES : [])
            if (await ask(address).then(() => true, () => false)) return location.reload();
    }
}
