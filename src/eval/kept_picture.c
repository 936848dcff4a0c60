#include "eval/kept_picture.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "image/codec.h"

enum { JPEG_QUALITY = 70 };

ws_status ws_jpeg_keep(const ws_frame *frame, ws_region *memory, ws_jpeg_bytes *kept, ws_error *err)
{
    ws_buffer jpeg;
    WS_TRY(ws_buffer_open(&jpeg, err));
    const ws_status status =
        ws_buffer_close(&jpeg, ws_jpeg_put(jpeg.stream, "a report's picture", frame, JPEG_QUALITY, err), err);
    uint8_t *copy = status == WS_OK ? ws_region_alloc(memory, jpeg.size + 1, 1) : NULL;
    if (copy)
        *kept = (ws_jpeg_bytes){memcpy(copy, jpeg.bytes, jpeg.size), jpeg.size};
    free(jpeg.bytes);
    return copy || status != WS_OK ? status : WS_FAIL_MEMORY(err);
}
