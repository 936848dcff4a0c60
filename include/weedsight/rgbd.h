/* Colour and depth frames, from a recording or a pipe. docs/reference/depth.md describes both. */
#ifndef WEEDSIGHT_RGBD_H
#define WEEDSIGHT_RGBD_H

#include <stdio.h>

#include <weedsight/depth.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ws_rgbd_stream ws_rgbd_stream;

typedef struct ws_rgbd_frame {
    ws_frame colour;
    ws_depth depth;   /* registered to `colour`, with its holes; from a pipe it may be nothing but holes */
    int64_t time_us;  /* of capture, on the sender's clock; -1 where it is not known */
    const char *name; /* the colour file's, or "frame-000000" and so on */
} ws_rgbd_frame;

/* `path` is a folder with images/, depth/ and camera.json, whose pairs come in the order of their names; or a
 * file or pipe in the raw format; "-" is standard input. Waits for a pipe's header. */
ws_status ws_rgbd_open(const char *path, ws_rgbd_stream **stream, ws_error *err);
/* The raw format from `pipe`, which stays the caller's and must outlive the stream. `name` is for messages.
 */
ws_status ws_rgbd_open_pipe(FILE *pipe, const char *name, ws_rgbd_stream **stream, ws_error *err);
void ws_rgbd_close(ws_rgbd_stream *stream);

const ws_rgbd_camera *ws_rgbd_stream_camera(const ws_rgbd_stream *stream);

/* Sets *frame to the next frame, which holds until the next call, or to NULL after the last one. After an
 * error a folder goes on with its next pair, and a pipe is at its end. */
ws_status ws_rgbd_next(ws_rgbd_stream *stream, const ws_rgbd_frame **frame, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
