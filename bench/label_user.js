// A scripted user, who knows the true mask and works the labelling page's own tools.
//
// It finds the connected error that costs most mIoU, and does the one action on it that gains most. An action is
//   - a click with Flip or Remove,
//   - one drag of a brush, along up to three straight lines between points of the error, or
//   - if it `traces`, one drag of the polygon tool, of at most 400 pixels, that meets the true outline every 4.
// Its aim is exact, and choosing a tool, a class or a brush size is not counted.

// eslint-disable-next-line no-unused-vars
async function correct({ truthText, blank, traces, goal, mostActions }) {
    const { Mask, flood, TOOLS } = Object.assign(
        {},
        ...(await Promise.all(["mask", "paint", "tools"].map((name) => import(`/label/${name}.js`)))),
    );
    const BRUSH_SIZES = [2, 4, 6, 10, 16, 28, 48];
    const POINTS = 16;
    const LEGS = 3;
    const TRACE = { radii: [6, 12, 24, 48, 96], step: 4, longest: 400 };
    const CLASSES = [0, 1, 2];
    const { app } = window;
    const { width, height } = app.sheet.mask;
    const truth = Uint8Array.from(atob(truthText), (letter) => letter.charCodeAt(0));

    // A mask that keeps its confusion matrix up to date, and can take back what was tried.
    const mask = new Mask(width, height);
    const confusion = new Int32Array(32);
    const log = [];
    if (!blank) mask.pixels.set(app.sheet.mask.pixels);
    truth.forEach((label, i) => confusion[8 * label + mask.pixels[i]]++);
    function set(i, value) {
        confusion[8 * truth[i] + mask.pixels[i]]--;
        confusion[8 * truth[i] + value]++;
        mask.pixels[i] = value;
    }
    mask.fill = (y, left, right, value) => {
        for (let i = y * width + left; i < y * width + right; i++) {
            if (mask.pixels[i] === value) continue;
            log.push(8 * i + mask.pixels[i]);
            set(i, value);
        }
    };
    function takeBack(length) {
        while (log.length > length) {
            const entry = log.pop();
            set(entry >> 3, entry & 7);
        }
    }
    function unionOf(c) {
        return CLASSES.reduce((sum, o) => sum + confusion[8 * c + o] + confusion[8 * o + c], -confusion[9 * c]);
    }
    function miou() {
        const present = CLASSES.filter((c) => unionOf(c) > 0);
        return (100 * present.reduce((sum, c) => sum + confusion[9 * c] / unionOf(c), 0)) / present.length;
    }

    /** Connected pixels that have one wrong class in place of one true one, the costliest first. */
    function errors() {
        const wrong = new Mask(width, height);
        for (let i = 0; i < truth.length; i++) {
            if (truth[i] < 3 && truth[i] !== mask.pixels[i]) wrong.pixels[i] = 4 * truth[i] + mask.pixels[i];
        }
        const costs = CLASSES.map((c) => 1 / unionOf(c));
        const found = [];
        let pixels = [];
        wrong.fill = (y, left, right) => {
            for (let i = y * width + left; i < y * width + right; i++) pixels.push(i);
            wrong.pixels.fill(0, y * width + left, y * width + right);
        };
        for (let i = 0; i < truth.length; i = wrong.runEnd(i, truth.length)) {
            if (!wrong.pixels[i]) continue;
            pixels = [];
            flood(wrong, { x: i % width, y: Math.floor(i / width) }, 0);
            found.push({ pixels, label: truth[i], cost: pixels.length * (costs[truth[i]] + costs[mask.pixels[i]]) });
        }
        return found.sort((a, b) => b.cost - a.cost);
    }

    const sheet = { mask, vegetation: app.sheet.vegetation, plants: [] };
    function act({ tool, paint, brushSize }, [point, ...rest]) {
        const hand = { paint, brushSize, view: { place: { scale: 1 }, outline: [] }, say() {} };
        const gesture = TOOLS[tool].press({ app: hand, sheet, point, other: false });
        for (const next of rest) gesture.drag(next);
        const ending = rest.length > 0 ? gesture.drop : gesture.click;
        if (ending) ending();
    }
    function bestOf(setting, paths) {
        const start = log.length;
        const tried = paths.map((path) => {
            act(setting, path);
            const score = miou();
            takeBack(start);
            return { setting, path, score };
        });
        return tried.reduce((best, each) => (each.score > best.score ? each : best));
    }
    function bestDrag(setting, points) {
        let best = bestOf(setting, points.map((point) => [point]));
        for (let leg = 0; leg < LEGS; leg++) {
            const { path } = best;
            act(setting, path);
            const ends = [path[0], path[path.length - 1]].slice(0, path.length);
            const longer = bestOf(setting, ends.flatMap((end) => points.map((point) => [end, point])));
            takeBack(0);
            if (longer.score <= best.score) break;
            const [end, point] = longer.path;
            best = { ...longer, path: end === path[0] ? [point, ...path] : [...path, point] };
        }
        return best;
    }
    /** Around the true class near a point: along its edge, and cutting across it where it goes beyond `radius`. */
    function trace(point, label, radius) {
        const [px, py] = [Math.floor(point.x), Math.floor(point.y)];
        const inside = (x, y) =>
            mask.at({ x, y }) >= 0 && truth[y * width + x] === label && Math.hypot(x - px, y - py) <= radius;
        let top = py;
        while (inside(px, top - 1)) top--;
        // From corner to corner of pixels, with the class on the right.
        const path = [];
        let [x, y, dx, dy, length] = [px, top, 1, 0, 0];
        do {
            path.push({ x, y });
            [x, y] = [x + dx, y + dy];
            const ahead = (side) => inside(x + (dx + side * dy - 1) / 2, y + (dy - side * dx - 1) / 2);
            if (ahead(1)) [dx, dy] = [dy, -dx];
            else if (!ahead(-1)) [dx, dy] = [-dy, dx];
        } while (x !== px || y !== top || dx !== 1);
        const kept = [path[0]];
        for (const corner of path) {
            const gap = Math.hypot(corner.x - kept[kept.length - 1].x, corner.y - kept[kept.length - 1].y);
            if (gap < TRACE.step) continue;
            kept.push(corner);
            length += gap;
        }
        return kept.length > 2 && length <= TRACE.longest ? [kept] : [];
    }
    function bestAction({ pixels, label: paint }) {
        pixels.sort((a, b) => a - b);
        const step = pixels.length / POINTS;
        const picks = new Set(Array.from({ length: POINTS }, (_, k) => pixels[Math.floor((k + 0.5) * step)]));
        const points = [...picks].map((i) => ({ x: (i % width) + 0.5, y: Math.floor(i / width) + 0.5 }));
        const clicks = points.filter((_, k) => k % 4 === 0).map((point) => [point]);
        const options = [bestOf({ tool: paint ? "flip" : "remove", paint }, clicks)];
        for (const brushSize of BRUSH_SIZES.filter((size) => size <= 2 + 3 * Math.sqrt(pixels.length))) {
            for (const tool of paint ? ["brush", "green"] : ["eraser"]) {
                options.push(bestDrag({ tool, paint, brushSize }, points));
            }
        }
        const outlines = clicks.flatMap(([point]) => TRACE.radii.flatMap((radius) => trace(point, paint, radius)));
        if (traces && outlines.length > 0) options.push(bestOf({ tool: "polygon", paint }, outlines));
        return options.reduce((best, each) => (each.score > best.score ? each : best));
    }

    const tools = [];
    while (miou() < goal && tools.length < mostActions) {
        const before = miou();
        let action;
        if (!errors().some((error) => (action = bestAction(error)).score > before)) break;
        act(action.setting, action.path);
        log.length = 0;
        tools.push(action.setting.tool);
    }
    app.edit((open) => {
        open.mask.pixels.set(mask.pixels);
        open.mask.touchedRows.fill(1);
    });
    return tools;
}
