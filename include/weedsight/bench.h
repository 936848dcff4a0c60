/* How fast a model runs on this computer. */
#ifndef WEEDSIGHT_BENCH_H
#define WEEDSIGHT_BENCH_H

#include <stdint.h>

#include <weedsight/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zeros are the defaults. */
typedef struct ws_bench_options {
    int threads;                   /* 0 for one per core */
    int width, height;             /* of the network's input; by default 4:3 at the working size */
    int frame_width, frame_height; /* 640 x 480 by default */
    double seconds;                /* spent on each of the two timings; 1 by default */
} ws_bench_options;

typedef struct ws_timing {
    double median_ms, p10_ms, p90_ms;
    int runs;
} ws_timing;

typedef struct ws_bench_result {
    ws_timing network;  /* the network alone, from pixels of its own size to its outputs */
    ws_timing frame;    /* a YUV420 frame through ws_segment_frame or ws_detect_frame */
    ws_model_task task; /* says which */
    int width, height;  /* of the network's input in the first timing, after padding */
    int frame_width, frame_height;
    int frame_network_width, frame_network_height; /* what the frame is resized and padded to */
    int weighed; /* plants in that frame, by a weight model, which has no one network size */
    int threads;
    int64_t macs;                /* multiply-accumulates in the first timing */
    const char *isa, *precision; /* static text, such as "avx2" and "int8" */
} ws_bench_result;

/* `options` may be NULL. */
ws_status ws_bench(const ws_model *model, const ws_bench_options *options, ws_bench_result *result,
                   ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
