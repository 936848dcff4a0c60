#include "machine/calibration/blobs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/mask.h"

enum { LIGHT, DARK, SMALLEST_AREA = 12, DARK_PERCENT = 75 };

/* `columns` holds the sums over the rows within reach. */
static void mark_row(const uint8_t *levels, const int *columns, int width, int rows, int reach,
                     uint8_t *marks)
{
    int64_t sum = 0;
    for (int x = -reach; x < width; x++) {
        sum += (x + reach < width ? columns[x + reach] : 0) - (x > reach ? columns[x - reach - 1] : 0);
        const int64_t count = (int64_t)rows * (ws_min(x + reach, width - 1) - ws_max(x - reach, 0) + 1);
        if (x >= 0)
            marks[x] = 100 * count * levels[x] < DARK_PERCENT * sum ? DARK : LIGHT;
    }
}

static void mark_dark(const ws_image *grey, int reach, int *columns, uint8_t *marks)
{
    const int width = grey->frame.width, height = grey->frame.height;
    for (int y = -reach; y < height; y++) {
        for (int x = 0; x < width && y + reach < height; x++)
            columns[x] += ws_image_row(grey, y + reach)[x];
        for (int x = 0; x < width && y > reach; x++)
            columns[x] -= ws_image_row(grey, y - reach - 1)[x];
        if (y >= 0)
            mark_row(ws_image_row(grey, y), columns, width,
                     ws_min(y + reach, height - 1) - ws_max(y - reach, 0) + 1, reach, marks + y * width);
    }
}

/* Of all shapes with a given covariance, a filled ellipse has the greatest area. */
static bool measure_ellipse(const int *pixels, size_t count, int width, ws_blob *blob)
{
    *blob = (ws_blob){.area = (double)count, .xx = 1.0 / 12, .yy = 1.0 / 12};
    for (size_t i = 0; i < count; i++) {
        const div_t at = div(pixels[i], width);
        blob->centre.x += at.rem / blob->area;
        blob->centre.y += at.quot / blob->area;
    }
    for (size_t i = 0; i < count; i++) {
        const div_t at = div(pixels[i], width);
        const double x = at.rem - blob->centre.x, y = at.quot - blob->centre.y;
        blob->xx += x * x / blob->area;
        blob->xy += x * y / blob->area;
        blob->yy += y * y / blob->area;
    }
    const double roundness = sqrt(blob->xx * blob->yy - blob->xy * blob->xy);
    return blob->area > 0.9 * 4 * M_PI * roundness && blob->xx + blob->yy < 3.3 * roundness;
}

ws_status ws_blobs_find(const ws_image *grey, int reach_px, ws_blob blobs[WS_MAX_BLOBS], int *count,
                        ws_error *err)
{
    const int width = grey->frame.width, height = grey->frame.height, size = width * height;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    uint8_t *marks = ws_region_alloc(&memory, (size_t)size, 1);
    int *pixels = ws_region_alloc(&memory, (size_t)size, sizeof *pixels);
    int *columns = ws_region_alloc(&memory, (size_t)width, sizeof *columns);
    *count = 0;
    if (!marks || !pixels || !columns)
        return WS_FAIL_MEMORY(err);
    mark_dark(grey, reach_px, columns, marks);
    /* In a large picture the dots are large too, and the specks in the soil are many. */
    const size_t smallest = (size_t)ws_max(SMALLEST_AREA, size / 40000);
    for (int at = 0; at < size && *count < WS_MAX_BLOBS; at++)
        if (marks[at] == DARK) {
            const size_t area = ws_mask_take_plant(marks, width, height, at, pixels);
            *count += area >= smallest && measure_ellipse(pixels, area, width, &blobs[*count]);
        }
    return WS_OK;
}

/* A blob's surroundings. Radii are in units of its own. */
typedef struct window {
    const ws_image *grey;
    ws_blob blob;
    int left, right, top, bottom;
    double inner, outer;            /* of the ring in which the paper is measured */
    double paper, slope_x, slope_y; /* its level at the centre, and the change per pixel */
    double ink;                     /* as a share of the paper's level */
} window;

typedef struct blob_pixel {
    ws_xy step; /* from the centre */
    double radius, level;
} blob_pixel;

static blob_pixel sample_at(const window *w, int x, int y)
{
    const ws_xy step = {x - w->blob.centre.x, y - w->blob.centre.y};
    return (blob_pixel){step, sqrt(ws_blob_product(&w->blob, step, step)), ws_image_row(w->grey, y)[x]};
}

/* Fits a plane to the ring. A shadow's edge or a finger leaves much that the plane does not explain. */
static bool measure_light(window *w)
{
    double n = 0, sx = 0, sy = 0, sv = 0, xx = 0, xy = 0, yy = 0, xv = 0, yv = 0, vv = 0, ink = 0, inked = 0;
    for (int y = w->top; y <= w->bottom; y++)
        for (int x = w->left; x <= w->right; x++) {
            const blob_pixel s = sample_at(w, x, y);
            if (s.radius < 0.6)
                ink += s.level, inked++;
            if (s.radius < w->inner || s.radius > w->outer)
                continue;
            n++, sx += s.step.x, sy += s.step.y, sv += s.level, vv += s.level * s.level;
            xx += s.step.x * s.step.x, xy += s.step.x * s.step.y, yy += s.step.y * s.step.y;
            xv += s.step.x * s.level, yv += s.step.y * s.level;
        }
    if (n < 8 || inked < 1)
        return false;
    xx -= sx * sx / n, xy -= sx * sy / n, yy -= sy * sy / n;
    xv -= sx * sv / n, yv -= sy * sv / n, vv -= sv * sv / n;
    w->slope_x = (yy * xv - xy * yv) / (xx * yy - xy * xy);
    w->slope_y = (xx * yv - xy * xv) / (xx * yy - xy * xy);
    w->paper = (sv - w->slope_x * sx - w->slope_y * sy) / n;
    w->ink = ink / inked / w->paper;
    const double unexplained = sqrt(fmax(vv - w->slope_x * xv - w->slope_y * yv, 0) / n);
    return w->ink < 0.7 && unexplained < 0.1 * w->paper * (1 - w->ink);
}

/* Levels near those of paper and ink are clipped, so that only the edge counts and little noise does. */
static ws_xy centre_of_ink(const window *w)
{
    double sum = 1e-9;
    ws_xy moment = {0};
    for (int y = w->top; y <= w->bottom; y++)
        for (int x = w->left; x <= w->right; x++) {
            const blob_pixel s = sample_at(w, x, y);
            const double paper = fmax(w->paper + w->slope_x * s.step.x + w->slope_y * s.step.y, 1);
            const double weight =
                s.radius < w->inner ? ws_limit((1 - s.level / paper) / (1 - w->ink), 0.1, 0.9) - 0.1 : 0;
            sum += weight;
            moment = (ws_xy){moment.x + weight * s.step.x, moment.y + weight * s.step.y};
        }
    return (ws_xy){w->blob.centre.x + moment.x / sum, w->blob.centre.y + moment.y / sum};
}

bool ws_blob_centre(const ws_image *grey, const ws_blob *blob, double clear, ws_xy *centre)
{
    const double reach_x = 2 * clear * sqrt(blob->xx), reach_y = 2 * clear * sqrt(blob->yy);
    window w = {.grey = grey,
                .blob = *blob,
                .left = (int)ceil(blob->centre.x - reach_x),
                .right = (int)(blob->centre.x + reach_x),
                .top = (int)ceil(blob->centre.y - reach_y),
                .bottom = (int)(blob->centre.y + reach_y),
                .inner = 1 + 0.6 * (clear - 1),
                .outer = clear};
    if (w.left < 0 || w.top < 0 || w.right >= grey->frame.width || w.bottom >= grey->frame.height ||
        !measure_light(&w))
        return false;
    *centre = centre_of_ink(&w);
    return true;
}
