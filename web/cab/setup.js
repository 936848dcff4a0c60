// The way to the set-up page, which takes this one's place.

import { byId } from "../shared/dom.js";

/** @param {import("./link.js").Link} link */
export function offerSetup(link) {
    byId("setup").onclick = () => link.exchange("setup", {}).catch(() => {});
    byId("setup").hidden = !link.status?.has_setup || link.status.state === "armed";
}
