/* A picture that is kept in memory for a report. */
#ifndef WS_EVAL_KEPT_PICTURE_H
#define WS_EVAL_KEPT_PICTURE_H

#include <weedsight/frame.h>

#include "base/error.h"
#include "base/memory.h"

typedef struct ws_jpeg_bytes {
    const uint8_t *data;
    size_t size;
} ws_jpeg_bytes;

/* The bytes live in `memory`. */
ws_status ws_jpeg_keep(const ws_frame *frame, ws_region *memory, ws_jpeg_bytes *kept, ws_error *err);

#endif
