/* Exact k-nearest filling, in two passes over cells of 4x4 pixels.
 *
 * Most missing pixels lie in specks and shadows, and a walk outwards from eight of them at a time soon meets
 * k measured ones. For the rest that walk would cost the square of the hole's width. So the picture is
 * quartered again and again, and each block hands down only the measured pixels that can be among the nearest
 * of some pixel in it. A cell is left with a few dozen, however far away they are, and tries them for its 16
 * pixels at once. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/depth_parts.h"

enum { CELL = 4, CELL_PIXELS = CELL * CELL, WALK_RADIUS = 16, MARGIN = WALK_RADIUS + CELL };
enum { WALK_ROOM = (2 * WALK_RADIUS + 1) * (2 * WALK_RADIUS + 1) };

typedef struct site {
    uint16_t x, y;
} site;

/* Of cells or of pixels. The far corner is included. */
typedef struct block {
    int left, top, right, bottom;
} block;

typedef struct filler {
    ws_depth *depth;
    int k;
    const uint16_t *measured; /* a copy that stays unfilled, with MARGIN missing pixels all around */
    ptrdiff_t stride;
    int columns, rows;  /* of cells */
    int32_t *open_sums; /* [rows + 1, columns + 1]: cells above and to the left that the walk left open */
    site *sites;        /* a stack of lists, one for each block on the way down, each in reading order */
    size_t room;
} filler;

static uint16_t rounded_mean(uint32_t sum, int count)
{
    return (uint16_t)((sum + (uint32_t)count / 2) / (uint32_t)count);
}

static uint16_t *value_at(const filler *f, int x, int y)
{
    return f->depth->values + (size_t)y * (size_t)f->depth->width + (size_t)x;
}

/* Nearest first, and else in reading order: a counting sort by squared distance. */
static int plan_walk(ptrdiff_t stride, int32_t steps[WALK_ROOM])
{
    enum { FARTHEST = WALK_RADIUS * WALK_RADIUS };
    int starts[2 * FARTHEST + 2] = {0};
    for (int y = -WALK_RADIUS; y <= WALK_RADIUS; y++)
        for (int x = -WALK_RADIUS; x <= WALK_RADIUS; x++)
            starts[x * x + y * y + 1]++;
    for (int i = 1; i < WS_COUNT(starts); i++)
        starts[i] += starts[i - 1];
    for (int y = -WALK_RADIUS; y <= WALK_RADIUS; y++)
        for (int x = -WALK_RADIUS; x <= WALK_RADIUS; x++)
            steps[starts[x * x + y * y]++] = (int32_t)(y * stride + x);
    return starts[FARTHEST];
}

static int missing_in_cell(const uint16_t *corner, ptrdiff_t stride)
{
    const uint64_t low_bits = 0x7FFF7FFF7FFF7FFFU;
    uint64_t lanes = 0;
    for (int y = 0; y < CELL; y++) {
        uint64_t row;
        memcpy(&row, corner + y * stride, sizeof row);
        lanes += ~(((row & low_bits) + low_bits) | row | low_bits) >> 15;
    }
    return (int)(lanes * 0x0001000100010001U >> 48);
}

/* One for each pixel of two rows of a cell. */
typedef uint16_t shorts __attribute__((vector_size(4 * CELL)));
typedef uint64_t halves __attribute__((vector_size(4 * CELL)));

static inline shorts load_two_rows(const uint16_t *corner, ptrdiff_t stride)
{
    uint64_t upper, lower;
    memcpy(&upper, corner, sizeof upper);
    memcpy(&lower, corner + stride, sizeof lower);
    return (shorts)(halves){upper, lower};
}

static inline bool any(shorts lanes)
{
    return ((halves)lanes)[0] | ((halves)lanes)[1];
}

/* Walks from the pixels of two rows in step. False if one stays missing. */
static bool walk_two_rows(const filler *f, int left, int top, const int32_t *steps, int step_count)
{
    enum { BURST = 8 };
    const uint16_t *corner = f->measured + top * f->stride + left;
    const uint16_t columns = (uint16_t)(f->depth->width - left), rows = (uint16_t)(f->depth->height - top);
    const shorts inside =
        (shorts)(((shorts){0, 1, 2, 3, 0, 1, 2, 3} < columns) & ((shorts){0, 0, 0, 0, 1, 1, 1, 1} < rows));
    const shorts missing = (shorts)(load_two_rows(corner, f->stride) == 0) & inside;
    shorts wanted = missing & (uint16_t)f->k, low_sums = {0},
           high_sums = {0}; /* of bytes, which cannot overflow */
    for (int first = 0; any(wanted); first += BURST) {
        if (first + BURST > step_count)
            return false;
        for (int i = first; i < first + BURST; i++) {
            const shorts values = load_two_rows(corner + steps[i], f->stride) & (shorts)(wanted != 0);
            low_sums += values & 0xFF;
            high_sums += values >> 8;
            wanted += (shorts)(values != 0);
        }
    }
    for (int i = 0; i < 2 * CELL; i++)
        if (missing[i])
            *value_at(f, left + i % CELL, top + i / CELL) =
                rounded_mean(256U * high_sums[i] + low_sums[i], f->k);
    return true;
}

/* Only a guess that saves time: a cell that is not walked is still filled exactly. */
static bool is_worth_a_walk(const filler *f, const uint16_t *corner)
{
    enum { AROUND = 2 * CELL };
    int measured = 0;
    for (int y = -AROUND; y <= AROUND && measured < f->k; y += CELL)
        for (int x = -AROUND; x <= AROUND; x += CELL)
            measured += CELL_PIXELS - missing_in_cell(corner + y * f->stride + x, f->stride);
    return measured >= f->k;
}

/* False if a pixel of the cell stays missing. */
static bool walk_cell(const filler *f, int left, int top, const int32_t *steps, int step_count)
{
    const uint16_t *corner = f->measured + top * f->stride + left;
    const int missing = missing_in_cell(corner, f->stride);
    if (missing == 0)
        return true;
    return (CELL_PIXELS - missing >= f->k || is_worth_a_walk(f, corner)) &&
           walk_two_rows(f, left, top, steps, step_count) &&
           (top + 2 >= f->depth->height || walk_two_rows(f, left, top + 2, steps, step_count));
}

static void walk_cells(filler *f)
{
    int32_t steps[WALK_ROOM];
    const int step_count = plan_walk(f->stride, steps);
    for (int row = 0; row < f->rows; row++) {
        const int32_t *above = f->open_sums + (size_t)row * (size_t)(f->columns + 1);
        int32_t *sums = f->open_sums + (size_t)(row + 1) * (size_t)(f->columns + 1), open = 0;
        for (int column = 0; column < f->columns; column++) {
            open += !walk_cell(f, column * CELL, row * CELL, steps, step_count);
            sums[column + 1] = above[column + 1] + open;
        }
    }
}

static bool has_open_cell(const filler *f, block cells)
{
    const int32_t *above = f->open_sums + (size_t)cells.top * (size_t)(f->columns + 1);
    const int32_t *below = f->open_sums + (size_t)(cells.bottom + 1) * (size_t)(f->columns + 1);
    return below[cells.right + 1] - below[cells.left] > above[cells.right + 1] - above[cells.left];
}

static bool reserve_sites(filler *f, size_t count)
{
    if (f->sites && count <= f->room)
        return true;
    site *sites = reallocarray(f->sites, count, 2 * sizeof *sites);
    if (sites) {
        f->sites = sites;
        f->room = 2 * count;
    }
    return sites != NULL;
}

/* Lists the measured pixels that have a missing one within `reach`. Any other is shielded: whichever way a
 * hole lies, an octant of the square around it holds reach * (reach + 3) / 2 measured pixels that are nearer
 * to it. `gaps` has room for two rows with their margins. False if memory has run out. */
static bool list_rim(filler *f, uint8_t *gaps, size_t *count)
{
    const int width = f->depth->width;
    int reach = 1;
    while (reach * (reach + 3) / 2 < f->k)
        reach++;
    uint8_t *restrict in_column = gaps + MARGIN, *restrict on_rim = gaps + f->stride;
    for (int y = 0; y < f->depth->height; y++) {
        const uint16_t *row = f->measured + y * f->stride;
        memset(gaps, 0, 2 * (size_t)f->stride);
        for (int dy = -reach; dy <= reach; dy++)
            for (ptrdiff_t x = -reach, down = dy * f->stride; x < width + reach; x++)
                in_column[x] |= row[down + x] == 0;
        for (int dx = -reach; dx <= reach; dx++)
            for (int x = 0; x < width; x++)
                on_rim[x] |= in_column[x + dx] & (row[x] != 0);
        if (!reserve_sites(f, *count + (size_t)width))
            return false;
        for (const uint8_t *at = on_rim; (at = memchr(at, 1, (size_t)(on_rim + width - at)));)
            while (*at)
                f->sites[(*count)++] = (site){(uint16_t)(at++ - on_rim), (uint16_t)y};
    }
    return true;
}

/* Four times the squared distance to the block's centre, which is a whole number. */
static inline int64_t distance_to(block pixels, site s)
{
    const int64_t x = 2 * s.x - pixels.left - pixels.right, y = 2 * s.y - pixels.top - pixels.bottom;
    return x * x + y * y;
}

/* Returns the k-th nearest site to the block's centre, and sets a box around all k. */
static site find_nearest(const site *sites, size_t count, int k, block pixels, block *box)
{
    int64_t distances[WS_MAX_FILL_NEIGHBOURS] = {0};
    site nearest[WS_MAX_FILL_NEIGHBOURS];
    int held = 0;
    int64_t limit = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const int64_t distance = distance_to(pixels, sites[i]);
        if (distance >= limit)
            continue;
        int at = held < k ? held++ : held - 1;
        for (; at > 0 && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            nearest[at] = nearest[at - 1];
        }
        distances[at] = distance;
        nearest[at] = sites[i];
        limit = held == k ? distances[k - 1] : limit;
    }
    site last = {0};
    *box = (block){UINT16_MAX, UINT16_MAX, 0, 0};
    for (int i = 0; i < held; i++) {
        last = nearest[i];
        *box = (block){ws_min(box->left, last.x), ws_min(box->top, last.y), ws_max(box->right, last.x),
                       ws_max(box->bottom, last.y)};
    }
    return last;
}

/* Drops each site that the centre's k nearest beat at every pixel of the block. The difference between two
 * sites' squared distances is linear in the pixel, so its value at the centre and its slope bound it. */
static size_t keep_contenders(const site *sites, size_t count, int k, block pixels, site *kept, site *last)
{
    block box;
    *last = find_nearest(sites, count, k, pixels, &box);
    const int64_t limit = distance_to(pixels, *last);
    const int64_t across = 4 * (pixels.right - pixels.left), down = 4 * (pixels.bottom - pixels.top);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const site s = sites[i];
        const int64_t slack =
            across * ws_max(s.x - box.left, box.right - s.x) + down * ws_max(s.y - box.top, box.bottom - s.y);
        kept[used] = s;
        used += distance_to(pixels, s) <= limit + slack;
    }
    return used;
}

/* One for each pixel of a row of a cell. */
typedef float floats __attribute__((vector_size(4 * CELL)));

/* Orders the sites for each pixel of a cell as their squared distances do. Taking off what all of a pixel's
 * have in common, and `base`, leaves whole numbers that a float holds exactly wherever the order is in doubt.
 */
static inline void rank_site(site s, block pixels, int64_t base, float ranks[CELL_PIXELS])
{
    const int64_t x = s.x - pixels.left, y = s.y - pixels.top;
    const floats first_row = (float)(x * x + y * y - base) - (float)x * (floats){0, 2, 4, 6};
    for (int row = 0; row < CELL; row++) {
        const floats values = first_row - (float)y * (float)(2 * row);
        memcpy(ranks + CELL * row, &values, sizeof values);
    }
}

static void fill_cell(const filler *f, const site *sites, size_t count, block pixels, site last)
{
    const int k = f->k;
    const int64_t last_x = last.x - pixels.left, last_y = last.y - pixels.top,
                  base = last_x * last_x + last_y * last_y;
    float lowest[WS_MAX_FILL_NEIGHBOURS][CELL_PIXELS], ranks[CELL_PIXELS];
    for (int j = 0; j < k; j++)
        for (int p = 0; p < CELL_PIXELS; p++)
            lowest[j][p] = INFINITY;
    for (size_t i = 0; i < count; i++) {
        rank_site(sites[i], pixels, base, ranks);
        for (int j = 0; j < k; j++)
#pragma GCC unroll 4
            for (int p = 0; p < CELL_PIXELS; p++) {
                const float held = lowest[j][p], rank = ranks[p];
                lowest[j][p] = held < rank ? held : rank;
                ranks[p] = held > rank ? held : rank;
            }
    }
    /* All below the k-th rank count, and as many at it as there are places left. */
    int32_t ties[CELL_PIXELS] = {0}, sums[CELL_PIXELS] = {0};
    const float *limits = lowest[k - 1];
    for (int j = 0; j < k; j++)
#pragma GCC unroll 4
        for (int p = 0; p < CELL_PIXELS; p++)
            ties[p] += lowest[j][p] == limits[p];
    for (size_t i = 0; i < count; i++) {
        const int32_t value = f->measured[sites[i].y * f->stride + sites[i].x];
        rank_site(sites[i], pixels, base, ranks);
#pragma GCC unroll 4
        for (int p = 0; p < CELL_PIXELS; p++) {
            const int32_t tied = -(ranks[p] == limits[p]), nearer = -(ranks[p] < limits[p]);
            sums[p] += value & (nearer | (tied & -(ties[p] > 0)));
            ties[p] += tied;
        }
    }
    for (int y = pixels.top; y <= pixels.bottom; y++)
        for (int x = pixels.left; x <= pixels.right; x++)
            if (!f->measured[y * f->stride + x])
                *value_at(f, x, y) =
                    rounded_mean((uint32_t)sums[(y - pixels.top) * CELL + x - pixels.left], k);
}

/* The block's parent left `count` sites from `first` on. False if memory has run out. */
/* NOLINTNEXTLINE(misc-no-recursion): at most 15 deep */
static bool fill_block(filler *f, block cells, size_t first, size_t count)
{
    if (cells.left > cells.right || cells.top > cells.bottom || !has_open_cell(f, cells))
        return true;
    if (!reserve_sites(f, first + 2 * count))
        return false;
    const block pixels = {cells.left * CELL, cells.top * CELL,
                          ws_min((cells.right + 1) * CELL, f->depth->width) - 1,
                          ws_min((cells.bottom + 1) * CELL, f->depth->height) - 1};
    site last;
    const size_t kept =
        keep_contenders(f->sites + first, count, f->k, pixels, f->sites + first + count, &last);
    first += count;
    if (cells.left == cells.right && cells.top == cells.bottom) {
        fill_cell(f, f->sites + first, kept, pixels, last);
        return true;
    }
    const int x = (cells.left + cells.right) / 2, y = (cells.top + cells.bottom) / 2;
    return fill_block(f, (block){cells.left, cells.top, x, y}, first, kept) &&
           fill_block(f, (block){x + 1, cells.top, cells.right, y}, first, kept) &&
           fill_block(f, (block){cells.left, y + 1, x, cells.bottom}, first, kept) &&
           fill_block(f, (block){x + 1, y + 1, cells.right, cells.bottom}, first, kept);
}

static ws_status fill(filler *f, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const ws_depth *depth = f->depth;
    uint16_t *copy = WS_TRY_ALLOC(
        ws_region_alloc(&memory, (size_t)f->stride * (size_t)(depth->height + 2 * MARGIN), sizeof *copy),
        err);
    uint8_t *gaps = WS_TRY_ALLOC(ws_region_alloc(&memory, 2, (size_t)f->stride), err);
    f->open_sums = WS_TRY_ALLOC(
        ws_region_alloc(&memory, (size_t)(f->rows + 1) * (size_t)(f->columns + 1), sizeof *f->open_sums),
        err);
    copy += MARGIN * f->stride + MARGIN;
    for (int y = 0; y < depth->height; y++)
        memcpy(copy + y * f->stride, value_at(f, 0, y), (size_t)depth->width * sizeof *copy);
    f->measured = copy;

    walk_cells(f);
    const block all = {0, 0, f->columns - 1, f->rows - 1};
    if (!has_open_cell(f, all))
        return WS_OK;
    size_t count = 0;
    if (!list_rim(f, gaps, &count))
        return WS_FAIL_MEMORY(err);
    if (count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the depth is empty: every pixel is 0");
    f->k = count < (size_t)f->k ? (int)count : f->k;
    return fill_block(f, all, 0, count) ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_depth_fill(ws_depth *depth, int k, ws_error *err)
{
    WS_TRY(ws_depth_check(depth, err));
    if (k < 1 || k > WS_MAX_FILL_NEIGHBOURS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "holes are filled from 1 to %d neighbours, not %d",
                       WS_MAX_FILL_NEIGHBOURS, k);
    filler f = {.depth = depth,
                .k = k,
                .stride = depth->width + 2 * MARGIN,
                .columns = ws_div_up(depth->width, CELL),
                .rows = ws_div_up(depth->height, CELL)};
    const ws_status status = fill(&f, err);
    free(f.sites);
    return status;
}
