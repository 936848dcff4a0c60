/* Which parts of a picture a float model's answer rests on, as a heat map over that picture. */
#ifndef WS_VISION_EXPLAIN_EXPLAIN_H
#define WS_VISION_EXPLAIN_EXPLAIN_H

#include <weedsight/detect.h>

#include "base/pool.h"
#include "image/image.h"

/* Zeros are the defaults. */
typedef struct ws_explain_options {
    /* Soil, crop or weed (the default) to segment. A species, crop or weed to detect; the default is all. The
     * species to weigh, where the model has an output for each. */
    const char *target;
    const char *layer; /* the default is what the last convolutions read */
    ws_box box;        /* the plant to weigh; the default is the whole picture */
    double mm_per_pixel;
    ws_pool *pool;
} ws_explain_options;

typedef struct ws_explanation {
    ws_image overlay; /* RGBX, of the picture's size */
    int cells;        /* of the network's output, whose scores were explained */
    bool has_heat;
    int peak_x, peak_y;  /* the hottest pixel of the picture */
    double heated_share; /* of the picture's pixels: those with at least half the peak's heat */
} ws_explanation;

/* A weight model finds depth as ws_rgbd_picture_read does. The caller frees the overlay, on failure too. */
ws_status ws_explain(const ws_model *model, const char *path, const ws_explain_options *options,
                     ws_explanation *explanation, ws_error *err);

#endif
