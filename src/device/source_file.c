/* Recordings, played at the camera's rate. */
#include <weedsight/rgbd.h>

#include "base/clock.h"
#include "base/file.h"
#include "device/source.h"
#include "image/codec.h"
#include "image/listing.h"
#include "image/video.h"

typedef struct player {
    ws_rgbd_stream *rgbd;
    ws_video *video;
    ws_listing images;
    ws_image image;
    int played;
    double start_s;
    int64_t first_us;
} player;

static ws_status start(ws_source *source, ws_error *err)
{
    player *p = source->state;
    const char *path = source->settings->path;
    if (source->settings->kind == WS_SOURCE_RGBD)
        return ws_rgbd_open(path, &p->rgbd, err);
    if (!ws_is_folder(path))
        return ws_video_open(path, &p->video, err);
    WS_TRY(ws_listing_read(path, WS_MEDIA_IMAGE, &p->images, err));
    return p->images.count > 0 ? WS_OK : WS_FAIL(err, WS_ERR_FORMAT, "%s holds no images", path);
}

/* Sets *offset_s where the recording has its own times. */
static ws_status read_frame(player *p, const ws_frame **frame, const ws_depth **depth, double *offset_s,
                            ws_error *err)
{
    if (p->video)
        return ws_video_next(p->video, frame, err);
    if (p->rgbd) {
        const ws_rgbd_frame *with_depth = NULL;
        WS_TRY(ws_rgbd_next(p->rgbd, &with_depth, err));
        if (!with_depth)
            return WS_OK;
        *frame = &with_depth->colour;
        *depth = &with_depth->depth;
        p->first_us = p->played == 0 ? with_depth->time_us : p->first_us;
        if (with_depth->time_us >= 0)
            *offset_s = ((double)with_depth->time_us - (double)p->first_us) * 1e-6;
    } else if (p->played < p->images.count) {
        WS_TRY(ws_image_read(p->images.paths[p->played], 0, &p->image, err));
        *frame = &p->image.frame;
    }
    return WS_OK;
}

static ws_status next(ws_source *source, ws_capture *capture, ws_error *err)
{
    player *p = source->state;
    const ws_frame *frame = NULL;
    double offset_s = p->played / source->settings->frames_per_s;
    WS_TRY(read_frame(p, &frame, &capture->depth, &offset_s, err));
    source->ended = !frame;
    if (!frame)
        return WS_OK;
    if (p->played++ == 0)
        p->start_s = ws_clock_s();
    capture->frame = *frame;
    capture->time_s = p->start_s + offset_s;
    return ws_source_wait(source, NULL, 0, capture->time_s, err);
}

static void stop(ws_source *source)
{
    player *p = source->state;
    ws_rgbd_close(p->rgbd);
    ws_video_close(p->video);
    ws_listing_free(&p->images);
    ws_image_free(&p->image);
}

const ws_source_type ws_file_source = {sizeof(player), start, next, stop};
