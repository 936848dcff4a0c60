// Starts the page, and keeps it up to date with the program.
import { byId } from "../shared/dom.js";
import { HttpError, get, pause } from "../shared/http.js";
import { App } from "./app.js";
import { bindControls, renderControls } from "./controls.js";

const POLL_MS = 700;
/** A small folder is worth a moment's wait, so that the first picture is truly the least sure. */
const PATIENCE = { pictures: 300, ms: 1500 };

/** @param {number} count of pictures @param {boolean} patient @returns {Promise<import("./app.js").Status>} */
async function firstStatus(count, patient) {
    const deadline = performance.now() + (patient && count <= PATIENCE.pictures ? PATIENCE.ms : 0);
    for (;;) {
        const status = await get("/api/status");
        if (status.models === 0 || status.ranked === count || performance.now() >= deadline) return status;
        await pause(50);
    }
}

/** @param {App} app */
async function poll(app) {
    try {
        const status = await get("/api/status");
        // What has started anew may be labelling other pictures, which can have the same names.
        const folder = status.run === app.status.run ? app.folder : await get("/api/folder");
        if (folder.root === app.folder.root && folder.names.join("/") === app.folder.names.join("/")) {
            app.outage = "";
            await app.takeStatus(status);
        } else {
            app.outage = "Weedsight now has other pictures open. Reload this page.";
        }
    } catch (error) {
        if (!(error instanceof HttpError)) throw error;
        app.outage = error.message;
    }
    app.render();
    setTimeout(() => poll(app), POLL_MS);
}

async function start() {
    /** @type {import("./app.js").Folder} */
    const folder = await get("/api/folder");
    const named = folder.names.findIndex((name) => location.hash === `#${encodeURIComponent(name)}`);
    /** @type {App} */
    const app = new App(folder, await firstStatus(folder.names.length, named < 0), () => renderControls(app));
    const title = folder.root.replace(/.*\/([^/]+\/(train|val))$|.*\//, "$1");
    document.title = `${title} · Weedsight`;
    Object.assign(byId("folder"), { textContent: title, title: folder.root });
    await app.queue.refresh();
    bindControls(app);
    await app.exclusively(() => app.open(named >= 0 ? named : app.queue.order[0]));
    poll(app);
    return app;
}

export const started = start();
started.catch((error) => (byId("failure").textContent = error.message));
