import { Checks } from "./checks.js";
import { Controls } from "./controls.js";
import { followHandover } from "./handover.js";
import { Link } from "./link.js";
import { offerSetup } from "./setup.js";
import { Picture } from "./picture.js";
import { Readings, showBanner } from "./readings.js";
import { TeachingOffer } from "./teaching.js";

const REDRAW_MS = 100; // silence changes the page too

const link = new Link(show);
const checks = new Checks();
const controls = new Controls(link);
const picture = new Picture();
const readings = new Readings();
const teaching = new TeachingOffer(link, controls);

function show() {
    if (link.lost) {
        checks.forget();
        const remedy = link.shutOut ? "Open the address that it printed, with its token." : "Use the emergency stop.";
        const cause = link.shutOut ? "Weedsight refuses this page." : "Weedsight does not answer.";
        const danger = "The machine may still be armed, and this page cannot stop it.";
        showBanner("lost", "No contact", `${cause} ${danger} ${remedy}`);
    } else if (link.status) {
        checks.show(link.status);
        picture.show(link.status.cameras);
        readings.show(link.status, picture.camera);
        teaching.show();
        offerSetup(link);
    }
    controls.show();
}

setInterval(show, REDRAW_MS);
document.addEventListener("visibilitychange", show);
followHandover(link);
link.keepUp();
picture.keepUp();
