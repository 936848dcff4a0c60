/* What is wrong with a camera's pictures over some distance, though each is bright and sharp enough: a field
 * that the model does not know, a dirty or fogged lens, or no colour. */
#ifndef WS_CONTROL_PICTURE_WATCH_H
#define WS_CONTROL_PICTURE_WATCH_H

#include <weedsight/model.h>

#include "control/odometry/overhead.h"
#include "vision/model/known_fields.h"

enum { WS_PICTURE_TROUBLES = 3, WS_ZONE_COLUMNS = 8, WS_ZONE_ROWS = 6, WS_ZONE_SIDE = 8 };

/* Set the first two, and start the rest as zeros. */
typedef struct ws_picture_watch {
    const ws_model *model; /* that decides what is treated; NULL where any field will do */
    ws_pool *pool;
    unsigned troubles; /* as a set of ws_hold */

    ws_recogniser recogniser;
    ws_pixel_format format; /* that it was made for */
    bool started;
    int64_t looked_us;
    double looked_at_mm, compared_at_mm;
    unsigned signs[WS_PICTURE_TROUBLES]; /* a bit for each recent look, the newest lowest */
    double contrast, best_contrast;      /* over the last metres, and the most that this has been */
    /* A few cells of each zone of the view, and how much they have lately changed as the ground moved. */
    uint8_t samples[WS_ZONE_ROWS][WS_ZONE_COLUMNS][WS_ZONE_SIDE * WS_ZONE_SIDE];
    float changes[WS_ZONE_ROWS][WS_ZONE_COLUMNS];
    int comparisons;
} ws_picture_watch;

/* Takes each usable frame, which has just been drawn in `view`, and looks at a few of them. */
ws_status ws_picture_watch_see(ws_picture_watch *watch, const ws_overhead *view, const ws_frame *frame,
                               int64_t time_us, double travel_mm, ws_error *err);

#endif
