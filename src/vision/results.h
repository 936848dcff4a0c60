/* A folder of results: masks/, overlays/, probabilities/ and summary.csv. */
#ifndef WS_VISION_RESULTS_H
#define WS_VISION_RESULTS_H

#include <sys/types.h>

#include <weedsight/segment.h>

#include "base/pool.h"
#include "image/image.h"
#include "vision/inputs.h"

typedef enum ws_result_kind {
    WS_RESULT_MASK,
    WS_RESULT_OVERLAY,
    WS_RESULT_PROBABILITIES,
    WS_RESULT_KINDS
} ws_result_kind;

/* Set the first two fields, then open. */
typedef struct ws_results {
    const char *folder;
    bool wanted[WS_RESULT_KINDS];
    int summary; /* a file descriptor, or -1 while an earlier run's summary is still in place */
    off_t summary_bytes;
} ws_results;

/* One image, or one frame of a video. */
typedef struct ws_result_row {
    const ws_input *input;
    int64_t frame; /* from 0; ignored for an image */
    int width, height;
    uint64_t pixels[WS_CLASS_COUNT];
} ws_result_row;

/* Whether PARENT/NAME is a folder that an earlier run filled. */
bool ws_results_own(const char *parent, const char *name);

/* Refuses a folder where results could replace an input, or any file that is not an earlier result. An
 * earlier summary.csv stays until there is a line for the new one. The caller closes `results` after success.
 */
ws_status ws_results_open(ws_results *results, const ws_inputs *inputs, ws_error *err);
ws_status ws_results_close(ws_results *results, ws_error *err);

/* Writes one picture's files, side by side on `pool`. An overlay is drawn from `picture` into `scratch`. Safe
 * to call from several threads. */
ws_status ws_results_write(const ws_results *results, const ws_result_row *row, const ws_segmentation *found,
                           const ws_frame *picture, ws_image *scratch, ws_pool *pool, ws_error *err);
/* Appends to summary.csv, which at every moment holds whole lines only. One thread at a time. */
ws_status ws_results_add_row(ws_results *results, const ws_result_row *row, ws_error *err);

/* The share of a class in percent. */
double ws_cover_percent(const uint64_t pixels[WS_CLASS_COUNT], ws_class which);

#endif
