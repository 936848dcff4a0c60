#include "machine/calibration/flashes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/resample.h"

enum { COLUMNS = 64, ROWS = 48, CELLS = COLUMNS * ROWS };

/* A switch shows in frames that are stamped between these times after it. */
static const double earliest_s = -0.08, latest_s = 0.25;

typedef struct ws_flash_frame {
    struct ws_flash_frame *earlier;
    double stamp_s;
    uint8_t cells[CELLS];
} flash_frame;

void ws_flashes_free(ws_flashes *flashes)
{
    ws_image_free(&flashes->grey);
    ws_region_free(&flashes->memory);
}

ws_status ws_flashes_add_frame(ws_flashes *f, const ws_frame *frame, double stamp_s, ws_error *err)
{
    WS_TRY(ws_image_grey(frame, COLUMNS, ROWS, &f->grey, err));
    flash_frame *kept = WS_TRY_ALLOC(ws_region_alloc(&f->memory, 1, sizeof *kept), err);
    *kept = (flash_frame){.earlier = f->newest, .stamp_s = stamp_s};
    for (int row = 0; row < ROWS; row++)
        memcpy(kept->cells + row * COLUMNS, ws_image_row(&f->grey, row), COLUMNS);
    f->newest = kept;
    f->frame_count++;
    return WS_OK;
}

/* From the last switch to `on` that a frame may show, or infinity. */
static double since_switch_s(const ws_flashes *f, const flash_frame *frame, bool on)
{
    for (int i = f->count - 1; i >= 0; i--) {
        const double since_s = frame->stamp_s - f->on_s[i] - (on ? 0 : WS_FLASH_S);
        if (since_s >= earliest_s)
            return since_s;
    }
    return INFINITY;
}

typedef struct lamp_cell {
    int cell;
    double levels[2]; /* when it is off, and on */
} lamp_cell;

/* The cell that differs most between the frames in which the lamp must be on and off, beyond its noise. */
static bool find_lamp(const ws_flashes *f, lamp_cell *lamp)
{
    enum { LEAST_LEVELS = 6, NOISES = 6 };
    uint32_t sums[2][CELLS] = {{0}}, squares[2][CELLS] = {{0}};
    int counts[2] = {0};
    for (const flash_frame *frame = f->newest; frame; frame = frame->earlier)
        for (int on = 0; on < 2; on++) {
            const double since_s = since_switch_s(f, frame, on);
            if (since_s < latest_s || since_s > WS_FLASH_S + earliest_s)
                continue;
            counts[on]++;
            for (int i = 0; i < CELLS; i++) {
                sums[on][i] += frame->cells[i];
                squares[on][i] += (uint32_t)(frame->cells[i] * frame->cells[i]);
            }
        }
    double best = LEAST_LEVELS;
    for (int i = 0; i < CELLS && ws_min(counts[0], counts[1]) >= f->count / 2 + 1; i++) {
        const double off = (double)sums[0][i] / counts[0], on = (double)sums[1][i] / counts[1];
        const double variance =
            ((double)squares[0][i] / counts[0] - off * off + (double)squares[1][i] / counts[1] - on * on) / 2;
        const double merit = on - off - NOISES * sqrt(fmax(variance, 0));
        if (merit > best) {
            best = merit;
            *lamp = (lamp_cell){i, {off, on}};
        }
    }
    return best > LEAST_LEVELS;
}

typedef struct glance {
    double since_s, unchanged; /* the share of the lamp's change that is still to come */
} glance;

static int by_time(const void *a, const void *b)
{
    const double first_s = ((const glance *)a)->since_s, second_s = ((const glance *)b)->since_s;
    return (first_s > second_s) - (first_s < second_s);
}

/* The frames around all switches of one kind, laid over each other, draw one step. The area before it is its
 * time, and that is the middle of the exposure, however long. */
static double delay_of_switch_s(const ws_flashes *f, const lamp_cell *lamp, bool on, glance *glances)
{
    int count = 0;
    glances[count++] = (glance){earliest_s, 1};
    for (const flash_frame *frame = f->newest; frame; frame = frame->earlier) {
        const double share =
            (frame->cells[lamp->cell] - lamp->levels[on]) / (lamp->levels[!on] - lamp->levels[on]);
        /* The ends are cut off, so that noise adds no area. */
        glances[count] = (glance){since_switch_s(f, frame, on), ws_limit(2 * share - 0.5, 0, 1)};
        count += glances[count].since_s < latest_s;
    }
    qsort(glances, (size_t)count, sizeof *glances, by_time);
    double delay_s = earliest_s;
    for (int i = 1; i < count; i++)
        delay_s += (glances[i].since_s - glances[i - 1].since_s) *
                   (glances[i].unchanged + glances[i - 1].unchanged) / 2;
    return delay_s;
}

ws_status ws_flashes_latency(ws_flashes *f, double *latency_ms, ws_error *err)
{
    enum { MOST_APART_MS = 30 };
    lamp_cell lamp = {0};
    if (!find_lamp(f, &lamp))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "nothing in the picture flashed with the tool; put the lamp in the middle of the view, "
            "shade it, and keep the machine still");
    glance *glances =
        WS_TRY_ALLOC(ws_region_alloc(&f->memory, (size_t)f->frame_count + 1, sizeof *glances), err);
    const double on_ms = 1000 * delay_of_switch_s(f, &lamp, true, glances);
    const double off_ms = 1000 * delay_of_switch_s(f, &lamp, false, glances);
    if (fabs(on_ms - off_ms) > MOST_APART_MS)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the lamp seems to take %.0f ms to come on and %.0f ms to go off; use a plain LED with no "
            "relay before it, and shorten the exposure",
            on_ms, off_ms);
    *latency_ms = (on_ms + off_ms) / 2;
    return WS_OK;
}
