// The way to the set-up page, which takes this one's place.

import { byId } from "../shared/dom.js";
import { pause } from "../shared/http.js";
import { ask } from "./link.js";

const LOOK_EVERY_MS = 300;

/** @param {import("./link.js").Link} link */
export async function offerSetup(link) {
    byId("setup").onclick = () => link.exchange("setup", {}).catch(() => {});
    for (let answered = 0; ; answered = link.newestAnswered) {
        await pause(LOOK_EVERY_MS);
        byId("setup").hidden = !link.status?.has_setup || link.status.state === "armed";
        // A machine that has failed goes there by itself.
        if (link.newestAnswered === answered && await ask("/api/setup/state").then(() => true, () => false)) {
            return location.reload();
        }
    }
}
