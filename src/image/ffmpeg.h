/* Videos and the less common image types, through FFmpeg. The field build has absent.c instead. Messages
 * leave out the file's name. Opening a file takes over FFmpeg's log, which is one for the whole process. */
#ifndef WS_IMAGE_FFMPEG_H
#define WS_IMAGE_FFMPEG_H

#include "image/samples.h"

typedef struct ws_ffmpeg ws_ffmpeg;

/* The caller closes *reader, on failure too. */
ws_status ws_ffmpeg_open(const char *path, ws_ffmpeg **reader, ws_error *err);
void ws_ffmpeg_close(ws_ffmpeg *reader);
/* As ws_video_next and ws_video_frame_count. */
ws_status ws_ffmpeg_next(ws_ffmpeg *reader, const ws_frame **frame, ws_error *err);
int64_t ws_ffmpeg_frame_count(const ws_ffmpeg *reader);

/* The first picture of an image file, as RGBX. */
ws_status ws_ffmpeg_read_image(const char *path, ws_image *image, ws_error *err);
/* The same for an OpenEXR or 16-bit PGM file of one band. The caller frees `numbers`, on failure too. */
ws_status ws_ffmpeg_read_numbers(const char *path, ws_float_picture *numbers, ws_error *err);

#endif
