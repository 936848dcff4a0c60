#include "control/odometry/patch.h"

enum { SIDE = WS_PATCH_SIDE, CELLS = WS_PATCH_CELLS, REACH = 4 };

static const double least_correlation = 0.7;

double ws_patch_merit(const ws_overhead *view, int column, int row, bool *soil)
{
    const int stride = view->columns;
    int xx = 0, xy = 0, yy = 0, green = 0, hidden = 0;
    for (int y = 0; y < SIDE; y += 2) {
        const uint8_t *luma = view->luma + (row + y) * stride + column;
        const uint8_t *cover = view->cover + (row + y) * stride + column;
        for (int x = 0; x < SIDE; x++) {
            const int dx = luma[x + 1] - luma[x - 1], dy = luma[x + stride] - luma[x - stride];
            xx += dx * dx;
            xy += dx * dy;
            yy += dy * dy;
            green += cover[x] == WS_COVER_GREEN;
            hidden += cover[x] < WS_COVER_SOIL;
        }
    }
    *soil = green <= CELLS / 64;
    /* The texture in its weakest direction: an edge alone would let the patch slide along it. */
    const double texture = (xx + yy - hypot(xx - yy, 2.0 * xy)) / CELLS;
    return hidden > 0 || texture < 2 ? 0 : texture / (1 + green * green);
}

void ws_patch_take(const ws_overhead *view, int column, int row, bool soil, ws_ground_patch *patch)
{
    const int stride = view->columns;
    patch->column = column;
    patch->row = row;
    patch->soil = soil;
    int sum = 0;
    for (int y = 0; y < SIDE; y++) {
        const uint8_t *luma = view->luma + (row + y) * stride + column;
        for (int x = 0; x < SIDE; x++) {
            sum += patch->levels[y * SIDE + x] = luma[x];
            patch->slope_x[y * SIDE + x] = (int16_t)(luma[x + 1] - luma[x - 1]);
            patch->slope_y[y * SIDE + x] = (int16_t)(luma[x + stride] - luma[x - stride]);
        }
    }
    for (int i = 0; i < CELLS; i++)
        patch->levels[i] = (int16_t)(patch->levels[i] - (sum + CELLS / 2) / CELLS);
}

static int dot(const int16_t *a, const int16_t *b, int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The best match in whole cells. The levels add up to about 0, so brightness plays no part. */
static ws_xy search(const ws_overhead *view, const ws_ground_patch *patch, int column, int row)
{
    enum { WINDOW = SIDE + 2 * REACH };
    ws_xy best = {column, row};
    int best_score = INT32_MIN;
    for (int dx = -REACH; dx <= REACH; dx++) {
        int16_t window[WINDOW * SIDE];
        for (int y = 0; y < WINDOW; y++)
            for (int x = 0; x < SIDE; x++)
                window[y * SIDE + x] = view->luma[(row - REACH + y) * view->columns + column + dx + x];
        for (int dy = -REACH; dy <= REACH; dy++) {
            const int score = dot(patch->levels, window + (dy + REACH) * SIDE, CELLS);
            if (score > best_score) {
                best_score = score;
                best = (ws_xy){column + dx, row + dy};
            }
        }
    }
    return best;
}

/* The square at a place between cells, less its mean, in eighths of a level. */
static void sample(const ws_overhead *view, ws_xy corner, int16_t *levels)
{
    const int stride = view->columns;
    const int right = (int)(256 * (corner.x - floor(corner.x)) + 0.5);
    const int down = (int)(256 * (corner.y - floor(corner.y)) + 0.5);
    int sum = 0;
    for (int y = 0; y < SIDE; y++) {
        const uint8_t *luma = view->luma + ((int)corner.y + y) * stride + (int)corner.x;
        for (int x = 0; x < SIDE; x++) {
            const uint16_t upper = (uint16_t)((256 - right) * luma[x] + right * luma[x + 1]);
            const uint16_t lower =
                (uint16_t)((256 - right) * luma[x + stride] + right * luma[x + stride + 1]);
            sum += levels[y * SIDE + x] = (int16_t)(((256 - down) * upper + down * lower) >> 13);
        }
    }
    for (int i = 0; i < CELLS; i++)
        levels[i] = (int16_t)(levels[i] - sum / CELLS);
}

/* Lucas and Kanade's steps, with the contrast matched. They stay within a cell and a half of the start. */
static bool refine(const ws_overhead *view, const ws_ground_patch *p, ws_xy *corner)
{
    const double xx = dot(p->slope_x, p->slope_x, CELLS), xy = dot(p->slope_x, p->slope_y, CELLS);
    const double yy = dot(p->slope_y, p->slope_y, CELLS), energy = dot(p->levels, p->levels, CELLS);
    const double own_x = dot(p->slope_x, p->levels, CELLS), own_y = dot(p->slope_y, p->levels, CELLS);
    const ws_xy start = *corner;
    for (int step = 0; step < 10; step++) {
        int16_t levels[CELLS];
        sample(view, *corner, levels);
        const double gain = sqrt(energy / (dot(levels, levels, CELLS) + 1.0));
        const double pull_x = gain * dot(p->slope_x, levels, CELLS) - own_x;
        const double pull_y = gain * dot(p->slope_y, levels, CELLS) - own_y;
        const double rate = 2 / (xx * yy - xy * xy + 1);
        const ws_xy move = {rate * (yy * pull_x - xy * pull_y), rate * (xx * pull_y - xy * pull_x)};
        *corner = (ws_xy){corner->x - move.x, corner->y - move.y};
        if (fabs(corner->x - start.x) > 1.5 || fabs(corner->y - start.y) > 1.5)
            return false;
        if (fabs(move.x) + fabs(move.y) < 0.02)
            return gain * dot(p->levels, levels, CELLS) > least_correlation * energy;
    }
    return false;
}

bool ws_patch_find(const ws_overhead *view, const ws_ground_patch *patch, ws_xy *corner)
{
    enum { EDGE = REACH + 3 };
    if (!(corner->x >= EDGE && corner->x < view->columns - SIDE - EDGE && corner->y >= EDGE &&
          corner->y < view->rows - SIDE - EDGE))
        return false;
    *corner = search(view, patch, (int)lround(corner->x), (int)lround(corner->y));
    return refine(view, patch, corner);
}
