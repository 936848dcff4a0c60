/* Frames from a video file or a Y4M stream. */
#ifndef WS_IMAGE_VIDEO_H
#define WS_IMAGE_VIDEO_H

#include "image/image.h"

typedef struct ws_video ws_video;

/* `path` is a local file, or a pipe that carries Y4M; "-" is standard input. */
ws_status ws_video_open(const char *path, ws_video **video, ws_error *err);
void ws_video_close(ws_video *video);

/* Sets *frame to the next upright frame, which holds until the next call, or to NULL after the last one.
 * Size and format may change between frames. A video that is cut short or damaged gives its good frames and
 * then an error. */
ws_status ws_video_next(ws_video *video, const ws_frame **frame, ws_error *err);

/* What the file declares, or 0 where it does not say. */
int64_t ws_video_frame_count(const ws_video *video);

#endif
