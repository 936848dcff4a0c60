/* Any number of frames with soft labels, through a window of a fixed size. */
#ifndef WS_DATA_SAMPLING_STREAM_H
#define WS_DATA_SAMPLING_STREAM_H

#include "data/sampling/augment.h"
#include "data/sampling/soft_labels.h"

typedef struct ws_stream ws_stream;

typedef struct ws_stream_options {
    const char *folder;
    const ws_soft_frame *frames;
    int count; /* at least 1 */
    int working_size;
    int capacity; /* pictures in memory */
    uint64_t seed;
} ws_stream_options;

/* Borrows what `options` points to. */
ws_status ws_stream_create(const ws_stream_options *options, ws_stream **stream, ws_error *err);
void ws_stream_free(ws_stream *stream);

/* Of the frames and their labels. */
uint32_t ws_stream_checksum(const ws_stream *stream);

/* Moves the window to where `position` frames have left it, and reads those that are new. A window that holds
 * every frame stays. */
ws_status ws_stream_seek(ws_stream *stream, int64_t position, ws_pool *pool, ws_error *err);

/* A training sample from the window, after a seek. */
ws_sample ws_stream_sample(const ws_stream *stream, int crop_size, ws_random *random);

#endif
