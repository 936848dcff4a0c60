/* FFmpeg's decoded pictures as upright frames. */
#ifndef WS_IMAGE_FFMPEG_CONVERT_H
#define WS_IMAGE_FFMPEG_CONVERT_H

#include "image/colour.h"
#include "image/ffmpeg/library.h"
#include "image/image.h"

/* Start with {0}. */
typedef struct ws_converter {
    struct SwsContext *scaler;
    enum AVPixelFormat scaler_format; /* that it reads */
    AVFrame *converted;
    ws_colour_map colours;
    ws_image upright;
} ws_converter;

/* `frame` borrows from `picture` if no conversion is needed, and else from `converter`. */
ws_status ws_converter_run(ws_converter *converter, const AVStream *stream, const AVFrame *picture,
                           ws_frame *frame, ws_error *err);
void ws_converter_free(ws_converter *converter);

#endif
