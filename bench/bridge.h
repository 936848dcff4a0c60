/* What bridge.py calls, beside the library's own functions. */
#ifndef WS_BENCH_BRIDGE_H
#define WS_BENCH_BRIDGE_H

#include <weedsight/detect.h>
#include <weedsight/segment.h>

#include "runtime/session.h"

/* A session and everything that it borrows. */
typedef struct bridge_network {
    ws_session *session;
    ws_pool *pool;
    ws_graph graph;
    int width;
} bridge_network;

/* The caller closes *network, on failure too. `shapes` has one entry for each input. */
ws_status bridge_open(const char *path, const ws_shape *shapes, int threads, ws_backend backend, bool pixels,
                      bool bf16, bridge_network **network, ws_error *err);
void bridge_close(bridge_network *network);
/* For a network opened with `pixels`. */
void bridge_run_pixels(bridge_network *network, const uint8_t *rgbx);

/* The model is never freed. */
ws_status bridge_open_segmenter(const char *path, int threads, ws_segmenter **segmenter, ws_error *err);
ws_status bridge_segment(ws_segmenter *segmenter, const ws_frame *frame, const uint8_t **classes,
                         ws_error *err);

/* The same for a detector. */
ws_status bridge_open_detector(const char *path, int threads, ws_detector **detector, ws_error *err);
ws_status bridge_detect(ws_detector *detector, const ws_frame *frame, int *plants, ws_error *err);

/* Reads a file and writes it again, if asked with its batch norms folded. */
ws_status bridge_rewrite(const char *from, const char *to, bool fold, ws_error *err);
/* Writes DINOv2 alone, as ws_dinov2_build makes it. */
ws_status bridge_write_dinov2(const char *weights, const char *to, ws_error *err);
ws_status bridge_count_macs(const char *path, const ws_shape *shapes, int64_t *macs, ws_error *err);

/* Multiply-accumulates a second on one core when nothing comes from memory, or 0 for plain C. */
double bridge_peak(ws_isa isa, bool int8);

#endif
