#include "control/picture_watch.h"

#include <stdlib.h>

#include "base/num.h"
#include "base/order.h"
#include "vision/model/model.h"

/* Four looks of the last five make a trouble, which takes 1.3 m, so one odd patch of ground does not. So do
 * half of the last sixteen. At rest it looks by the clock, so that a driver sees a remedy work. */
enum { LOOK_EVERY_MM = 320, LOOK_EVERY_US = 700000, FEW_LOOKS = 5, MANY_LOOKS = 16 };

static const ws_hold troubles[WS_PICTURE_TROUBLES] = {WS_HOLD_UNFAMILIAR, WS_HOLD_DIRTY_LENS,
                                                      WS_HOLD_NO_COLOUR};

/* How far the darkest hundredth of the ground lies below the mean, as a share of that. Dust or mist scatters
 * light into the shadows, and so lowers it. Clean pictures of ten data sets have 0.28 to 1. */
static double contrast_of(const ws_overhead *view)
{
    enum { STRIDE = 13 };
    int counts[256] = {0}, count = 0;
    double light = 1;
    for (int i = 0; i < view->columns * view->rows; i += STRIDE)
        if (view->cover[i] >= WS_COVER_SOIL) {
            counts[view->luma[i]]++;
            light += view->luma[i];
            count++;
        }
    int dark = 0;
    for (int darker = counts[0]; 100 * darker < count;)
        darker += counts[++dark];
    return 1 - dark * count / light;
}

/* Smooth soil under cloud has little contrast too, so a slight veil needs a second sign. */
static bool is_veiled(ws_picture_watch *w, const ws_overhead *view, bool strange)
{
    const double contrast = contrast_of(view);
    w->contrast += (w->started ? 0.1 : 1) * (contrast - w->contrast);
    w->best_contrast = fmax(w->best_contrast, w->contrast);
    return contrast < (strange ? 0.42 : ws_limit(w->best_contrast / 2, 0.12, 0.3));
}

/* The mean change of a zone's samples since the last time, over their brightness, or NaN if it is masked. */
static double change_in_zone(ws_picture_watch *w, const ws_overhead *view, int row, int column)
{
    uint8_t *samples = w->samples[row][column];
    int count = 0, light = 1, change = 0;
    for (int i = 0; i < WS_ZONE_SIDE * WS_ZONE_SIDE; i++) {
        const int x =
            (column * WS_ZONE_SIDE + i % WS_ZONE_SIDE) * view->columns / (WS_ZONE_COLUMNS * WS_ZONE_SIDE);
        const int y = (row * WS_ZONE_SIDE + i / WS_ZONE_SIDE) * view->rows / (WS_ZONE_ROWS * WS_ZONE_SIDE);
        if (view->cover[y * view->columns + x] < WS_COVER_SOIL)
            continue;
        const uint8_t luma = view->luma[y * view->columns + x];
        count++;
        light += luma + samples[i];
        change += abs(luma - samples[i]);
        samples[i] = luma;
    }
    /* The light of the whole picture is added, or a black spot's noise would count as change. */
    return 2 * count > WS_ZONE_SIDE * WS_ZONE_SIDE ? change / (light + 128 * view->brightness * count) : NAN;
}

/* The same ground passes through every zone of a column, so one that changes far less than the others has
 * something before it. The front and rear zones are left alone, since little of them is used. */
static bool is_blotched(ws_picture_watch *w, const ws_overhead *view, double travel_mm)
{
    enum { FEWEST_COMPARISONS = 2, REMEMBERED = 2 };
    const bool moved = !w->started || fabs(travel_mm - w->compared_at_mm) >= LOOK_EVERY_MM / 4.0;
    bool blotched = false;
    for (int column = 0; column < WS_ZONE_COLUMNS; column++) {
        double changes[WS_ZONE_ROWS];
        int count = 0;
        for (int row = 0; row < WS_ZONE_ROWS; row++) {
            float *change = &w->changes[row][column];
            if (moved) {
                /* The arrival of a blotch is itself a great change, which must not be remembered for long. */
                const float latest = (float)change_in_zone(w, view, row, column);
                *change += (latest - *change) / (float)ws_clamp(w->comparisons, 1, REMEMBERED);
                *change = fminf(*change, 2 * latest);
            }
            if (!isnan(*change))
                changes[count++] = *change;
        }
        const double usual = count >= 3 ? ws_quantile(changes, count, 0.7) : 0;
        for (int row = 1; row + 1 < WS_ZONE_ROWS; row++)
            blotched |= w->changes[row][column] < 0.3 * usual;
    }
    if (moved) {
        w->comparisons = ws_min(w->comparisons + 1, FEWEST_COMPARISONS + 1);
        w->compared_at_mm = travel_mm;
    }
    return blotched && w->comparisons > FEWEST_COMPARISONS;
}

/* The first look stands for all recent ones. */
static void note_sign(ws_picture_watch *w, int trouble, bool seen)
{
    const unsigned few = (1U << FEW_LOOKS) - 1, bit = 1U << troubles[trouble];
    const unsigned signs = w->signs[trouble] = w->started ? w->signs[trouble] << 1 | seen : seen * few;
    const int lately = __builtin_popcount(signs & few);
    const bool often = 2 * __builtin_popcount(signs % (1U << MANY_LOOKS)) >= MANY_LOOKS;
    if (lately >= FEW_LOOKS - 1 || (often && lately > 0))
        w->troubles |= bit;
    else if (lately <= 1)
        w->troubles &= ~bit;
}

ws_status ws_picture_watch_see(ws_picture_watch *w, const ws_overhead *view, const ws_frame *frame,
                               int64_t time_us, double travel_mm, ws_error *err)
{
    const double way_mm = fabs(travel_mm - w->looked_at_mm);
    if (w->started && way_mm < LOOK_EVERY_MM && time_us - w->looked_us < LOOK_EVERY_US)
        return WS_OK;
    if (w->model && (!w->started || w->format != frame->format)) {
        ws_recogniser_free(&w->recogniser);
        WS_TRY(ws_recogniser_init(&w->recogniser, ws_model_member(w->model, 0), frame, w->pool, err));
        w->format = frame->format;
    }
    const bool strange = !ws_recognises(&w->recogniser, frame);
    const bool veiled = is_veiled(w, view, strange), blotched = is_blotched(w, view, travel_mm);
    /* Bare grey stubble has 0.018, and a grey picture with a tint about 0.015 from rounding. */
    const bool grey = ws_overhead_colourfulness(view) < (strange ? 0.018 : 0.008);
    const bool signs[WS_PICTURE_TROUBLES] = {strange, veiled || blotched, grey};
    for (int i = 0; i < WS_PICTURE_TROUBLES; i++)
        note_sign(w, i, signs[i]);
    w->started = true;
    w->looked_us = time_us;
    /* Frames seldom fall on the spot, and what they overshoot must not add up. */
    w->looked_at_mm = travel_mm - ws_limit(way_mm - LOOK_EVERY_MM, 0, LOOK_EVERY_MM / 2.0);
    return WS_OK;
}
