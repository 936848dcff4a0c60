/* A picture in memory, as a camera or a decoder delivers it. */
#ifndef WEEDSIGHT_FRAME_H
#define WEEDSIGHT_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every sample is one byte. Where chroma is halved, an odd size rounds up. */
typedef enum ws_pixel_format {
    WS_PIXEL_RGB,
    WS_PIXEL_RGBX, /* the fourth byte is ignored */
    WS_PIXEL_BGR,
    WS_PIXEL_GREY,
    WS_PIXEL_YUV420, /* planes Y, U and V; U and V are halved both ways (I420) */
    WS_PIXEL_NV12,   /* planes Y and UV; the UV pairs are halved both ways */
    WS_PIXEL_YUYV    /* Y, U, Y, V for each two pixels */
} ws_pixel_format;

/* Borrows its pixels. Rows need no alignment or padding: nothing past a row's last pixel is read. */
typedef struct ws_frame {
    ws_pixel_format format;
    int width, height;
    const uint8_t *planes[3];
    size_t strides[3]; /* bytes from one row to the next */
    bool full_range;   /* YUV only: Y spans 0-255 as in JPEG, not 16-235 as in most video */
    bool bt709;        /* YUV only: the colours of HD video, not those of BT.601 */
} ws_frame;

typedef struct ws_pixel_box {
    int left, top, width, height;
} ws_pixel_box;

/* A frame whose rows and planes follow each other in `pixels` without gaps. */
ws_frame ws_frame_packed(ws_pixel_format format, int width, int height, const uint8_t *pixels);
size_t ws_frame_packed_bytes(ws_pixel_format format, int width, int height);

#ifdef __cplusplus
}
#endif

#endif
