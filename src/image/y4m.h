/* YUV4MPEG2, the plain stream that cameras and ffmpeg write to a pipe. Messages leave out the file's name. */
#ifndef WS_IMAGE_Y4M_H
#define WS_IMAGE_Y4M_H

#include <stdio.h>

#include "image/image.h"

/* Start with only `stream` set, which stays the caller's. */
typedef struct ws_y4m {
    FILE *stream;
    ws_image image;
    int64_t frame_count; /* 0 in a pipe */
    /* 4:2:2 and 4:4:4 are read into `planar`, and handed on as YUYV. */
    int chroma_width;
    uint8_t *planar;
    size_t frame_bytes;
} ws_y4m;

/* The caller frees `y4m`, on failure too. */
ws_status ws_y4m_start(ws_y4m *y4m, ws_error *err);
/* As ws_video_next. */
ws_status ws_y4m_next(ws_y4m *y4m, const ws_frame **frame, ws_error *err);
void ws_y4m_free(ws_y4m *y4m);

#endif
