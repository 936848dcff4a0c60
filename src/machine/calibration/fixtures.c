#include "machine/calibration/fixtures.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "base/order.h"
#include "image/mask.h"
#include "image/resample.h"

#define STILL_SHARE 0.33 /* of the change that open ground shows */
#define MOST_MASKED 0.6

enum { GROUND, STILL, WIDTH = 320, SMALLEST_PART = 24, MARGIN = 4, DARK_OFFSET = 64, DARKEST_GROUND = 80 };

void ws_fixtures_free(ws_fixtures *fixtures)
{
    ws_image_free(&fixtures->grey);
    ws_image_free(&fixtures->photo);
    ws_region_free(&fixtures->memory);
}

/* The offset keeps the noise on a black part from passing for grain. */
static float contrast(int a, int b)
{
    return (float)(a - b) / (float)(a + b + 2 * DARK_OFFSET);
}

/* As ratios, which exposure and shade leave nearly alone. */
static void find_grain(const ws_fixtures *f)
{
    float *grain = f->grain;
    for (int y = 0; y < f->height; y++) {
        const uint8_t *row = ws_image_row(&f->grey, y);
        const uint8_t *other = ws_image_row(&f->grey, y > 0 ? y - 1 : 1);
        for (int x = 0; x < f->width; x++) {
            *grain++ = contrast(row[x], row[x > 0 ? x - 1 : 1]);
            *grain++ = contrast(row[x], other[x]);
        }
    }
}

static bool has_moved(const ws_fixtures *f)
{
    double change = 0, amount = 0;
    for (int i = 0; i < 2 * f->width * f->height; i++) {
        change += fabsf(f->grain[i] - f->last_grain[i]);
        amount += fabsf(f->grain[i]);
    }
    return change > 0.7 * amount;
}

static ws_status start(ws_fixtures *f, const ws_frame *frame, ws_error *err)
{
    f->width = ws_min(frame->width, WIDTH);
    f->height = ws_max(frame->height * f->width / frame->width, 2);
    const size_t cells = (size_t)f->width * (size_t)f->height;
    f->grain = WS_TRY_ALLOC(ws_region_alloc(&f->memory, cells, 2 * sizeof(float)), err);
    f->last_grain = WS_TRY_ALLOC(ws_region_alloc(&f->memory, cells, 2 * sizeof(float)), err);
    f->change = WS_TRY_ALLOC(ws_region_alloc(&f->memory, cells, sizeof(float)), err);
    return ws_image_resize(frame, frame->width, frame->height, &f->photo, err);
}

ws_status ws_fixtures_add(ws_fixtures *fixtures, const ws_frame *frame, ws_error *err)
{
    ws_fixtures *f = fixtures;
    const bool first = !f->grain;
    if (first)
        WS_TRY(start(f, frame, err));
    WS_TRY(ws_image_grey(frame, f->width, f->height, &f->grey, err));
    find_grain(f);
    if (!first && !has_moved(f))
        return WS_OK;
    for (int i = 0; i < 2 * f->width * f->height && !first; i++)
        f->change[i / 2] += fabsf(f->grain[i] - f->last_grain[i]);
    f->moves += !first;
    float *spent = f->last_grain;
    f->last_grain = f->grain;
    f->grain = spent;
    return WS_OK;
}

/* A part shakes, so its edges and markings seem to move. The margin covers those. */
static void cover(const ws_fixtures *f, int cell, uint8_t *covered)
{
    const int x = cell % f->width, y = cell / f->width;
    const int left = ws_max(x - MARGIN, 0), end = ws_min(x + MARGIN + 1, f->width);
    for (int row = ws_max(y - MARGIN, 0); row < ws_min(y + MARGIN + 1, f->height); row++)
        memset(covered + row * f->width + left, 1, (size_t)(end - left));
}

static ws_status find_parts(ws_fixtures *f, uint8_t **covered, ws_error *err)
{
    const int cells = f->width * f->height;
    double *sorted = ws_region_alloc(&f->memory, (size_t)cells, sizeof *sorted);
    int *part = ws_region_alloc(&f->memory, (size_t)cells, sizeof *part);
    uint8_t *marks = ws_region_alloc(&f->memory, (size_t)cells, 1);
    *covered = ws_region_alloc(&f->memory, (size_t)cells, 1);
    if (!sorted || !part || !marks || !*covered)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < cells; i++)
        sorted[i] = f->change[i];
    const double limit = STILL_SHARE * ws_quantile(sorted, cells, 0.75);
    for (int i = 0; i < cells; i++)
        marks[i] = f->change[i] <= limit ? STILL : GROUND;
    for (int i = 0; i < cells; i++) {
        const size_t size = marks[i] == STILL ? ws_mask_take_plant(marks, f->width, f->height, i, part) : 0;
        for (size_t k = 0; k < size && size >= SMALLEST_PART; k++)
            cover(f, part[k], *covered);
    }
    return WS_OK;
}

ws_status ws_fixtures_paint(ws_fixtures *fixtures, double *masked_share, ws_error *err)
{
    ws_fixtures *f = fixtures;
    if (f->moves < WS_FEWEST_MOVES)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the ground moved in %d frames, and %d are needed; drive a few metres over soil",
                       f->moves, WS_FEWEST_MOVES);
    uint8_t *covered = NULL;
    WS_TRY(find_parts(f, &covered, err));
    const int width = f->photo.frame.width, height = f->photo.frame.height;
    double masked = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const bool part = covered[y * f->height / height * f->width + x * f->width / width];
            uint8_t *rgb = ws_image_row(&f->photo, y) + 4 * (size_t)x;
            for (int i = 0; i < 3; i++)
                rgb[i] = part ? 0 : (uint8_t)(DARKEST_GROUND + rgb[i] * (255 - DARKEST_GROUND) / 255);
            masked += part;
        }
    *masked_share = masked / width / height;
    if (*masked_share > MOST_MASKED)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%.0f%% of the picture stood still; drive over soil in even light, or move the camera",
                       100 * *masked_share);
    return WS_OK;
}
