#include "data/overlap/frames.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/rgbd.h>

#include "base/file.h"
#include "base/names.h"
#include "base/num.h"
#include "base/path.h"
#include "base/staging.h"
#include "batch/inputs.h"
#include "image/codec.h"
#include "image/formats.h"
#include "image/listing.h"
#include "image/resample.h"
#include "image/video.h"

enum { JPEG_QUALITY = 95, MOST_FAILURES = 10 };

typedef struct extractor {
    const ws_frames_options *options;
    const char *folder;
    const ws_job *job;
    ws_picked *picked;
    ws_names names; /* those that recordings have taken */
    int recordings, complaints;
    ws_rgbd_camera camera; /* of the first recording, after cutting; zero for a video */
    /* The recording at hand. */
    ws_path name;
    ws_video *video;
    ws_rgbd_stream *stream;
    ws_picker picker;
    ws_image whole;
} extractor;

typedef struct frame_window {
    int left, top, width, height;
} frame_window;

static frame_window window_of(const double cut[WS_EDGES], int width, int height)
{
    const int left = ws_min((int)lround(cut[WS_EDGE_LEFT] * width), width - 1);
    const int top = ws_min((int)lround(cut[WS_EDGE_TOP] * height), height - 1);
    return (frame_window){left, top, ws_max(width - left - (int)lround(cut[WS_EDGE_RIGHT] * width), 1),
                          ws_max(height - top - (int)lround(cut[WS_EDGE_BOTTOM] * height), 1)};
}

static void complain(extractor *e, const ws_error *problem)
{
    e->complaints++;
    e->options->complain(problem->message);
}

static ws_status keep(void *context, const ws_picked_frame *shot, ws_error *err)
{
    const extractor *e = context;
    const ws_path stem = ws_path_of("%s_%06lld", e->name.text, (long long)shot->number);
    if (e->stream)
        WS_TRY(ws_depth_write(ws_path_of("%s/depth/%s.png", e->folder, stem.text).text, &shot->depth, err));
    return ws_jpeg_write(ws_path_of("%s/images/%s.jpg", e->folder, stem.text).text, &shot->picture.frame,
                         JPEG_QUALITY, err);
}

static void copy_window(const void *from, size_t stride, size_t pixel_bytes, frame_window w, void *to)
{
    const size_t row_bytes = pixel_bytes * (size_t)w.width;
    const uint8_t *corner = (const uint8_t *)from + (size_t)w.top * stride + pixel_bytes * (size_t)w.left;
    for (size_t y = 0; y < (size_t)w.height; y++)
        memcpy((uint8_t *)to + y * row_bytes, corner + y * stride, row_bytes);
}

static ws_status cut_colour(extractor *e, const ws_frame *colour, frame_window w, ws_image *picture,
                            ws_error *err)
{
    if (w.width == colour->width && w.height == colour->height)
        return ws_image_resize(colour, w.width, w.height, picture, err);
    const ws_frame *rgbx = NULL;
    WS_TRY(ws_frame_as_rgbx(colour, &e->whole, &rgbx, err));
    WS_TRY(ws_image_reserve(picture, WS_PIXEL_RGBX, w.width, w.height, err));
    copy_window(rgbx->planes[0], rgbx->strides[0], 4, w, picture->pixels);
    return WS_OK;
}

static ws_status offer(extractor *e, int64_t number, const ws_frame *colour, const ws_depth *depth,
                       ws_error *err)
{
    /* An RGB-D recording may be single photos, each of which could show another plant. */
    if (!depth && ws_picker_passes_over(&e->picker, number))
        return WS_OK;
    ws_picked_frame *shot = &e->picker.next;
    const frame_window w = window_of(e->options->cut, colour->width, colour->height);
    shot->number = number;
    WS_TRY(cut_colour(e, colour, w, &shot->picture, err));
    if (depth) {
        WS_TRY(ws_depth_reserve(&shot->depth, w.width, w.height, depth->unit_mm, err));
        copy_window(depth->values, (size_t)depth->width * sizeof *depth->values, sizeof *depth->values, w,
                    shot->depth.values);
    }
    /* No reader would take a depth picture that is nothing but holes. */
    return depth && ws_depth_median_mm(&shot->depth) == 0 ? WS_OK : ws_picker_offer(&e->picker, err);
}

static ws_status read_frames(extractor *e, ws_error *err)
{
    const int64_t total = e->video ? ws_video_frame_count(e->video) : 0;
    for (int64_t number = 0, failures = 0; failures < MOST_FAILURES; number++) {
        WS_TRY(ws_job_step(e->job, "frames", number, total, err));
        const ws_frame *colour = NULL;
        const ws_rgbd_frame *rgbd = NULL;
        ws_error problem;
        if ((e->video ? ws_video_next(e->video, &colour, &problem)
                      : ws_rgbd_next(e->stream, &rgbd, &problem)) != WS_OK) {
            complain(e, &problem);
            failures += e->video ? MOST_FAILURES : 1;
            continue;
        }
        failures = 0;
        if (!colour && !rgbd)
            break;
        if (number % e->options->every == 0)
            WS_TRY(offer(e, number, rgbd ? &rgbd->colour : colour, rgbd ? &rgbd->depth : NULL, err));
    }
    return ws_picker_finish(&e->picker, err);
}

static bool same_camera(const ws_rgbd_camera *a, const ws_rgbd_camera *b)
{
    const ws_intrinsics *p = &a->colour, *q = &b->colour;
    return a->depth_unit_mm == b->depth_unit_mm && p->width == q->width && p->height == q->height &&
           p->fx == q->fx && p->fy == q->fy && p->cx == q->cx && p->cy == q->cy;
}

/* The depth that is written is registered, so the colour lens is all that remains. */
static ws_rgbd_camera cut_camera(const extractor *e)
{
    if (!e->stream)
        return (ws_rgbd_camera){0};
    const ws_rgbd_camera *given = ws_rgbd_stream_camera(e->stream);
    ws_rgbd_camera camera = {.colour = given->colour, .depth_unit_mm = given->depth_unit_mm};
    const frame_window w = window_of(e->options->cut, camera.colour.width, camera.colour.height);
    camera.colour.width = w.width;
    camera.colour.height = w.height;
    camera.colour.cx -= w.left;
    camera.colour.cy -= w.top;
    return camera;
}

static ws_status open_video(extractor *e, const char *path, ws_error *err)
{
    const ws_status status = ws_video_open(path, &e->video, err);
    if (status != WS_ERR_FORMAT || ws_media_of_name(path) != WS_MEDIA_OTHER)
        return status;
    const ws_error cause = *err;
    return WS_FAIL(err, status, "%s (raw RGB-D needs --rgbd)", cause.message);
}

static ws_status open_recording(extractor *e, const char *path, bool rgbd, ws_error *err)
{
    WS_TRY(rgbd ? ws_rgbd_open(path, &e->stream, err) : open_video(e, path, err));
    const ws_rgbd_camera camera = cut_camera(e);
    if (e->recordings > 0 && !same_camera(&camera, &e->camera))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: it is from another kind of camera than the first; give it a folder of its own",
                       path);
    e->camera = camera;
    char full[PATH_MAX];
    const ws_path stem = strcmp(path, "-") == 0
                             ? ws_path_of(WS_STDIN_NAME)
                             : ws_path_stem(ws_is_folder(path) && realpath(path, full) ? full : path);
    /* A leading dot would hide the images. */
    return ws_names_claim(&e->names, stem.text + strspn(stem.text, "."), &e->name, err);
}

static ws_status begin_output(const extractor *e, ws_error *err)
{
    WS_TRY(ws_make_folder(ws_path_join(e->folder, "images").text, err));
    if (!e->stream)
        return WS_OK;
    WS_TRY(ws_make_folder(ws_path_join(e->folder, "depth").text, err));
    return ws_rgbd_camera_write(ws_path_join(e->folder, "camera.json").text, &e->camera, err);
}

static ws_status take_recording(extractor *e, const char *path, bool rgbd, ws_error *err)
{
    e->picker = (ws_picker){.most_overlap = e->options->most_overlap,
                            .least_sharpness = e->options->least_sharpness,
                            .keep = keep,
                            .context = e,
                            .picked = e->picked};
    ws_error problem;
    ws_status status = WS_OK;
    if (open_recording(e, path, rgbd, &problem) != WS_OK)
        complain(e, &problem);
    else if (e->recordings++ > 0 || (status = begin_output(e, err)) == WS_OK)
        status = read_frames(e, err);
    ws_picker_free(&e->picker);
    ws_video_close(e->video);
    ws_rgbd_close(e->stream);
    e->video = NULL;
    e->stream = NULL;
    return status;
}

static ws_status take_input(extractor *e, const char *path, ws_error *err)
{
    if (!ws_is_folder(path))
        return take_recording(e, path, e->options->rgbd, err);
    if (ws_is_folder(ws_path_join(path, "depth").text))
        return take_recording(e, path, true, err);
    WS_SCOPED(ws_listing_free) ws_listing videos = {0};
    ws_error problem;
    ws_error_set(&problem, WS_ERR_FORMAT,
                 "%s: it holds no video, and no RGB-D recording with images/ and depth/", path);
    if (ws_listing_read(path, WS_MEDIA_VIDEO, &videos, &problem) != WS_OK || videos.count == 0)
        complain(e, &problem);
    for (int i = 0; i < videos.count; i++)
        WS_TRY(take_recording(e, videos.paths[i], false, err));
    return WS_OK;
}

ws_status ws_frames_extract(const ws_frames_options *options, const char *folder, const ws_job *job,
                            ws_picked *picked, ws_error *err)
{
    *picked = (ws_picked){0};
    WS_TRY(ws_require_empty(folder, err));
    extractor *e = WS_TRY_ALLOC(calloc(1, sizeof *e), err);
    *e = (extractor){.options = options, .folder = folder, .job = job, .picked = picked};
    ws_status status = WS_OK;
    for (int i = 0; status == WS_OK && i < options->input_count; i++)
        status = take_input(e, options->inputs[i], err);
    if (status == WS_OK && e->complaints > 0)
        status = WS_FAIL(err, WS_ERR_FORMAT, "not all of the input could be read");
    ws_image_free(&e->whole);
    ws_names_free(&e->names);
    free(e);
    return status;
}
