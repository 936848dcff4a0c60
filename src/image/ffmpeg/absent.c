/* The field build's answer to files that need FFmpeg. */
#include "image/ffmpeg.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static ws_status refuse(ws_error *err)
{
    return WS_FAIL(
        err, WS_ERR_UNSUPPORTED,
        "not JPEG, PNG, TIFF or Y4M, which are all that the field build reads; convert the file with "
        "ffmpeg, or use the full build");
}

ws_status ws_ffmpeg_open(const char *path, ws_ffmpeg **reader, ws_error *err)
{
    *reader = NULL;
    return access(path, R_OK) == 0 ? refuse(err)
                                   : WS_FAIL(err, WS_ERR_IO, "cannot open: %s", strerror(errno));
}

void ws_ffmpeg_close(ws_ffmpeg *reader)
{
    (void)reader;
}

ws_status ws_ffmpeg_next(ws_ffmpeg *reader, const ws_frame **frame, ws_error *err)
{
    (void)reader;
    *frame = NULL;
    return refuse(err);
}

int64_t ws_ffmpeg_frame_count(const ws_ffmpeg *reader)
{
    (void)reader;
    return 0;
}

ws_status ws_ffmpeg_read_image(const char *path, ws_image *image, ws_error *err)
{
    (void)path;
    (void)image;
    return refuse(err);
}

ws_status ws_ffmpeg_read_numbers(const char *path, ws_float_picture *numbers, ws_error *err)
{
    (void)path;
    (void)numbers;
    return refuse(err);
}
