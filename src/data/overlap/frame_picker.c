#include "data/overlap/frame_picker.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "base/order.h"
#include "image/resample.h"

enum { SHARPNESS_SIDE = 480, FAR_PIXELS = 12, MOST_WAITED = 5, FEWEST_LANDMARKS = 8, MOST_PASSED = 7 };

/* Noise alone makes one frame this much sharper than the next. */
#define CLEARLY_SHARPER 1.1

/* Of the green channel, between pixels that are this far apart. */
static double contrast(const ws_image *image, int dx, int dy)
{
    uint64_t sum = 0;
    for (int y = FAR_PIXELS; y < image->frame.height - FAR_PIXELS; y += 2) {
        const uint8_t *a = ws_image_row(image, y) + 1, *b = ws_image_row(image, y + dy) + 1;
        for (int x = 0; x < image->frame.width - FAR_PIXELS; x++) {
            const int step = a[4 * x] - b[4 * (x + dx)];
            sum += (uint64_t)(step * step);
        }
    }
    return (double)sum;
}

/* Blur takes the contrast between neighbours and leaves that between far pixels, whatever the light. Motion
 * does so along one direction only, so the worst counts. */
static ws_status measure(ws_picker *picker, ws_picked_frame *shot, ws_error *err)
{
    static const int directions[][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
    const ws_frame *frame = &shot->picture.frame;
    const double scale = fmin(1, (double)SHARPNESS_SIDE / ws_min(frame->width, frame->height));
    WS_TRY(ws_image_resize(frame, (int)lround(scale * frame->width), (int)lround(scale * frame->height),
                           &picker->small, err));
    shot->sharpness = INFINITY;
    for (int i = 0; i < WS_COUNT(directions); i++) {
        const int dx = directions[i][0], dy = directions[i][1];
        const double far = contrast(&picker->small, FAR_PIXELS * dx, FAR_PIXELS * dy);
        shot->sharpness =
            fmin(shot->sharpness, sqrt(contrast(&picker->small, dx, dy) / (far + 1) / hypot(dx, dy)));
    }
    return ws_landmarks_find(&picker->small.frame, &shot->landmarks, err);
}

static bool is_blurred(const ws_picker *picker, const ws_picked_frame *shot)
{
    double recent[WS_PICKER_MEMORY];
    memcpy(recent, picker->recent, sizeof recent);
    const int count = picker->seen < WS_PICKER_MEMORY ? (int)picker->seen : WS_PICKER_MEMORY;
    return picker->least_sharpness > 0 &&
           (shot->landmarks.count < FEWEST_LANDMARKS ||
            shot->sharpness < picker->least_sharpness * ws_quantile(recent, count, 0.75));
}

static double overlap_with(const ws_picker *picker, const ws_landmarks *earlier)
{
    return ws_landmarks_overlap(earlier, &picker->next.landmarks);
}

static void hold_next(ws_picker *picker)
{
    const ws_picked_frame held = picker->held;
    picker->held = picker->next;
    picker->next = held;
}

static void drop(const ws_picker *picker, const ws_picked_frame *shot)
{
    ++*(is_blurred(picker, shot) ? &picker->picked->blurred : &picker->picked->overlapping);
}

ws_status ws_picker_finish(ws_picker *picker, ws_error *err)
{
    if (picker->waited == 0)
        return WS_OK;
    picker->waited = 0;
    if (is_blurred(picker, &picker->held)) {
        picker->picked->blurred++;
        return WS_OK;
    }
    WS_TRY(picker->keep(picker->context, &picker->held, err));
    picker->last_kept[picker->kept++ % WS_PICKER_KEPT] = picker->held.landmarks;
    picker->kept_number = picker->held.number;
    picker->picked->kept++;
    return WS_OK;
}

/* With the latest kept frame that it overlaps too much, or 0 if the next frame shows new ground. */
static double excess_overlap(const ws_picker *picker)
{
    for (int64_t i = picker->kept - 1; i >= 0 && i >= picker->kept - WS_PICKER_KEPT; i--) {
        const double share = overlap_with(picker, &picker->last_kept[i % WS_PICKER_KEPT]);
        if (share > picker->most_overlap)
            return share;
    }
    return 0;
}

/* Passes over half of the frames that the camera, at its pace so far, needs to reach new ground. */
static void look_ahead(ws_picker *picker, double share)
{
    const double since = (double)(picker->next.number - picker->kept_number);
    const double needed = since * (share - picker->most_overlap) / fmax(1 - share, 1e-3);
    picker->resume_at = picker->next.number + 1 + (int64_t)fmin(fmin(needed, since) / 2, MOST_PASSED);
}

bool ws_picker_passes_over(ws_picker *picker, int64_t number)
{
    const bool passes = number < picker->resume_at;
    picker->picked->frames += passes;
    picker->picked->overlapping += passes;
    return passes;
}

ws_status ws_picker_offer(ws_picker *picker, ws_error *err)
{
    WS_TRY(measure(picker, &picker->next, err));
    picker->recent[picker->seen++ % WS_PICKER_MEMORY] = picker->next.sharpness;
    picker->picked->frames++;
    if (picker->waited > 0 && picker->waited < MOST_WAITED &&
        overlap_with(picker, &picker->held.landmarks) > picker->most_overlap) {
        if (picker->next.sharpness > CLEARLY_SHARPER * picker->held.sharpness && excess_overlap(picker) == 0)
            hold_next(picker);
        drop(picker, &picker->next);
        picker->waited++;
        return WS_OK;
    }
    WS_TRY(ws_picker_finish(picker, err));
    const double share = excess_overlap(picker);
    if (share == 0) {
        hold_next(picker);
        picker->waited = 1;
    } else {
        drop(picker, &picker->next);
        look_ahead(picker, share);
    }
    return WS_OK;
}

void ws_picker_free(ws_picker *picker)
{
    ws_image_free(&picker->next.picture);
    ws_image_free(&picker->held.picture);
    ws_depth_free(&picker->next.depth);
    ws_depth_free(&picker->held.depth);
    ws_image_free(&picker->small);
}
