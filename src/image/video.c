#include "image/video.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "image/ffmpeg.h"
#include "image/formats.h"
#include "image/y4m.h"

struct ws_video {
    ws_path name;
    ws_ffmpeg *ffmpeg; /* NULL for Y4M */
    ws_y4m y4m;
    int64_t frames_read;
};

static ws_status open_source(ws_video *video, const char *path, ws_error *err)
{
    if (!ws_is_stream(path) && ws_type_of_file(path) != WS_TYPE_Y4M)
        return ws_ffmpeg_open(path, &video->ffmpeg, err);
    video->y4m.stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!video->y4m.stream)
        return WS_FAIL(err, WS_ERR_IO, "cannot open: %s", strerror(errno));
    return ws_y4m_start(&video->y4m, err);
}

ws_status ws_video_open(const char *path, ws_video **video, ws_error *err)
{
    *video = NULL;
    *video = WS_TRY_ALLOC(calloc(1, sizeof **video), err);
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    (*video)->name = ws_path_of("%s", name);
    const ws_status status = WS_WITHIN(open_source(*video, path, err), err, "%s", name);
    if (status != WS_OK) {
        ws_video_close(*video);
        *video = NULL;
    }
    return status;
}

void ws_video_close(ws_video *video)
{
    if (!video)
        return;
    ws_ffmpeg_close(video->ffmpeg);
    ws_y4m_free(&video->y4m);
    if (video->y4m.stream && video->y4m.stream != stdin)
        fclose(video->y4m.stream);
    free(video);
}

ws_status ws_video_next(ws_video *video, const ws_frame **frame, ws_error *err)
{
    const ws_status status =
        video->ffmpeg ? ws_ffmpeg_next(video->ffmpeg, frame, err) : ws_y4m_next(&video->y4m, frame, err);
    if (status != WS_OK)
        ws_error_prefix(err, "%s: after %" PRId64 " frames", video->name.text, video->frames_read);
    else if (*frame)
        video->frames_read++;
    else if (video->frames_read == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: the video has no frames", video->name.text);
    return status;
}

int64_t ws_video_frame_count(const ws_video *video)
{
    return video->ffmpeg ? ws_ffmpeg_frame_count(video->ffmpeg) : video->y4m.frame_count;
}
