// Which pixels are green enough to be a plant.

/** Greenness is worked out on at most about this many pixels. Cameras record colour no finer. */
const MOST_CELLS = 3.2e6;
const GREY = 128;

/**
 * (3 G - 2 R - B) / (R + G + B + 200), over 3x3 pixels. The constant keeps the noise of shadows from being green.
 * @param {ImageData} image
 */
function greennessOf({ data, width, height }) {
    const greenness = new Uint8ClampedArray(width * height);
    const excess = new Int32Array(width + 2);
    const total = new Int32Array(width + 2);
    for (let y = 0; y < height; y++) {
        const above = y > 0 ? -4 * width : 0;
        const below = y < height - 1 ? 4 * width : 0;
        for (let x = 0, i = 4 * y * width; x < width; x++, i += 4) {
            const r = data[i + above] + data[i] + data[i + below];
            const g = data[i + above + 1] + data[i + 1] + data[i + below + 1];
            const b = data[i + above + 2] + data[i + 2] + data[i + below + 2];
            excess[x + 1] = 3 * g - 2 * r - b;
            total[x + 1] = r + g + b + 3 * 200;
        }
        for (let x = 0; x < width; x++) {
            const share = (excess[x] + excess[x + 1] + excess[x + 2]) / (total[x] + total[x + 1] + total[x + 2]);
            greenness[y * width + x] = GREY + 256 * share;
        }
    }
    return greenness;
}

/**
 * Otsu's threshold, with all that is redder than grey counted as grey. It is then moved a quarter of the way to
 * grey, to take in the rims of leaves.
 * @param {Uint8ClampedArray} greenness
 */
function thresholdOf(greenness) {
    const counts = new Float64Array(256 - GREY);
    for (let i = 0; i < greenness.length; i++) counts[Math.max(0, greenness[i] - GREY)]++;
    const mean = counts.reduce((sum, count, level) => sum + count * level, 0) / greenness.length;
    let best = { level: 0, spread: 0 };
    let below = 0;
    let sum = 0;
    counts.forEach((count, level) => {
        below += count;
        sum += count * level;
        const spread = (mean * below - sum) ** 2 / (below * (greenness.length - below) + 1);
        if (spread > best.spread) best = { level: level + 1, spread };
    });
    return GREY + Math.max(8, 0.75 * best.level);
}

export class Vegetation {
    /** @param {ImageBitmap} picture @param {number} strictness as for setStrictness */
    constructor(picture, strictness) {
        this.width = picture.width;
        this.height = picture.height;
        this.step = Math.ceil(Math.sqrt((this.width * this.height) / MOST_CELLS));
        const canvas = document.createElement("canvas");
        this.columns = canvas.width = Math.ceil(this.width / this.step);
        canvas.height = Math.ceil(this.height / this.step);
        const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
        context.drawImage(picture, 0, 0, canvas.width, canvas.height);
        this.greenness = greennessOf(context.getImageData(0, 0, canvas.width, canvas.height));
        this.threshold = thresholdOf(this.greenness);
        /** 1 for each pixel of vegetation. */
        this.green = new Uint8Array(this.width * this.height);
        this.setStrictness(strictness);
    }

    /** @param {number} strictness how much greener than the picture's own threshold a pixel must be */
    setStrictness(strictness) {
        const { green, greenness, width, step } = this;
        const least = this.threshold + strictness;
        const columnOf = Int32Array.from({ length: width }, (_, x) => Math.floor(x / step));
        for (let y = 0; y < this.height; y++) {
            const row = y * width;
            if (y % step > 0) {
                green.copyWithin(row, row - width, row);
                continue;
            }
            const cells = (y / step) * this.columns;
            for (let x = 0; x < width; x++) green[row + x] = greenness[cells + columnOf[x]] >= least ? 1 : 0;
        }
    }
}
