#include "control/odometry/altimeter.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "base/order.h"

enum { SILENT_US = 2000000, CALM_US = 4000000, FEWEST_READINGS = 3 };

void ws_altimeter_read(ws_altimeter *a, int64_t time_us, double scale)
{
    if (!(scale > 0.5 && scale < 2) || a->waiting_count == WS_HEIGHT_READINGS)
        return;
    a->waiting[a->waiting_count].time_us = time_us;
    a->waiting[a->waiting_count++].height = log(scale);
}

/* An echo from a leaf is always short, so the ground is among the longer readings. */
static double offset_of_ground(const ws_altimeter *a)
{
    double sorted[WS_HEIGHT_READINGS];
    memcpy(sorted, a->offsets, sizeof sorted);
    const double ground = ws_quantile(sorted, a->offset_count, 0.7);
    double sum = 0;
    int count = 0;
    for (int i = 0; i < a->offset_count; i++)
        if (fabs(sorted[i] - ground) < 0.015) {
            sum += sorted[i];
            count++;
        }
    return sum / count;
}

bool ws_altimeter_is_read(const ws_altimeter *altimeter)
{
    return altimeter->offset_count >= FEWEST_READINGS;
}

void ws_altimeter_frame(ws_altimeter *a, int64_t time_us, double zoomed)
{
    const double elapsed_us = fmax((double)(time_us - a->frame_us), 1);
    const bool was_read = ws_altimeter_is_read(a);
    int kept = 0;
    for (int i = 0; i < a->waiting_count; i++) {
        if (a->waiting[i].time_us > time_us) {
            a->waiting[kept++] = a->waiting[i];
            continue;
        }
        const double back = fmin((double)(time_us - a->waiting[i].time_us) / elapsed_us, 1);
        a->offsets[a->next_offset] = a->waiting[i].height - (zoomed + back * (a->zoomed - zoomed));
        a->next_offset = (a->next_offset + 1) % WS_HEIGHT_READINGS;
        a->offset_count = ws_min(a->offset_count + 1, WS_HEIGHT_READINGS);
        a->read_us = time_us;
    }
    a->waiting_count = kept;
    a->frame_us = time_us;
    a->zoomed = zoomed;
    if (time_us - a->read_us > SILENT_US)
        a->offset_count = a->next_offset = 0;
    if (ws_altimeter_is_read(a))
        a->offset = offset_of_ground(a);
    else
        a->offset -= (zoomed + a->offset) * fmin(elapsed_us / SILENT_US, 1);
    a->calm_frames = was_read == ws_altimeter_is_read(a) ? ws_min(a->calm_frames + 1, CALM_US) : 1;
    a->calm_offset += (a->offset - a->calm_offset) * ws_limit(elapsed_us / CALM_US, 1.0 / a->calm_frames, 1);
}
