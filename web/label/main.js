// Starts the page, and keeps it up to date with the program.
import { byId } from "../shared/dom.js";
import { HttpError, get, pause } from "../shared/http.js";
import { App } from "./app.js";
import { bindControls, renderControls } from "./controls.js";

const POLL_MS = 700;
/** A small folder is worth a moment's wait, so that the first picture is truly the least sure. */
const PATIENCE = { pictures: 300, ms: 1500 };

/** @param {import("./app.js").Status} status @param {number} count of pictures */
function isRanking(status, count) {
    return status.models > 0 && status.ranked < count;
}

/** Asks for everything at once, since each round trip holds up the first picture. */
async function firstLook() {
    const deadline = performance.now() + PATIENCE.ms;
    const [folder, ...changing] = await Promise.all(["/api/folder", "/api/status", "/api/queue"].map(get));
    let [status, queue] = changing;
    /** @type {string[]} */
    const names = folder.names;
    const named = location.hash ? names.findIndex((name) => location.hash === `#${encodeURIComponent(name)}`) : -1;
    if (names.length <= PATIENCE.pictures) {
        while (named < 0 && isRanking(status, names.length) && performance.now() < deadline) {
            await pause(50);
            status = await get("/api/status");
        }
        queue = await get("/api/queue");
    }
    return { folder, status, queue, named };
}

/** @param {App} app */
async function poll(app) {
    await pause(POLL_MS);
    try {
        const status = await get("/api/status");
        // What has started anew may be labelling other pictures, which can have the same names.
        const folder = status.run === app.status.run ? app.folder : await get("/api/folder");
        const describe = (/** @type {import("./app.js").Folder} */ { root, names }) => `${root}/${names.join("/")}`;
        if (folder === app.folder || describe(folder) === describe(app.folder)) {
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
    poll(app);
}

async function start() {
    const { folder, status, queue, named } = await firstLook();
    /** @type {App} */
    const app = new App(folder, status, () => renderControls(app));
    const title = folder.root.replace(/.*\/([^/]+\/(train|val))$|.*\//, "$1");
    document.title = `${title} · Weedsight`;
    Object.assign(byId("folder"), { textContent: title, title: folder.root });
    app.queue.take(queue);
    bindControls(app);
    await app.exclusively(() => app.open(named >= 0 ? named : app.queue.order[0]));
    app.queue.showThumbnails();
    poll(app);
    return app;
}

export const started = start();
started.catch((error) => (byId("failure").textContent = error.message));
