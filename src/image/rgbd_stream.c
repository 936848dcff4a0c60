/* Recorded frame pairs, and the raw pipe. */
#include <weedsight/rgbd.h>

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/path.h"
#include "image/codec.h"
#include "image/depth_parts.h"
#include "image/listing.h"

#define MAGIC "WEEDSIGHT-RGBD "

enum { VERSION = 1, HEADER_BYTES = 8192 };

struct ws_rgbd_stream {
    ws_path name;
    ws_rgbd_camera camera;
    ws_registration *registration;
    ws_rgbd_frame frame; /* owns its depth */
    ws_image colour;
    int64_t index; /* of the next frame */

    ws_listing images; /* of a folder */

    FILE *pipe; /* NULL for a folder */
    bool owns_pipe, ended;
    ws_depth unregistered;
    float *floats; /* NULL where the pipe carries 16-bit depth */
    char frame_name[32];
};

static ws_status open_folder(ws_rgbd_stream *s, ws_error *err)
{
    const char *folder = s->name.text;
    if (!ws_is_folder(ws_path_join(folder, "images").text) ||
        !ws_is_folder(ws_path_join(folder, "depth").text))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: a recording needs images/, depth/ and camera.json", folder);
    WS_TRY(ws_rgbd_camera_read(ws_path_join(folder, "camera.json").text, &s->camera, err));
    WS_TRY(ws_listing_read(ws_path_join(folder, "images").text, WS_MEDIA_IMAGE, &s->images, err));
    if (s->images.count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: images/ holds no pictures", folder);
    return WS_OK;
}

static ws_status read_with_depth(ws_rgbd_stream *s, const char *path, ws_error *err)
{
    WS_TRY(ws_image_read(path, 0, &s->colour, err));
    s->frame.name = ws_path_name(path);
    s->frame.time_us = -1;
    ws_path depth;
    if (!ws_depth_find(ws_path_join(s->name.text, "depth").text, path, &depth))
        return WS_FAIL(err, WS_ERR_IO, "%s: there is no depth/%s.png or .tif for it", path,
                       ws_path_stem(path).text);
    return ws_depth_read_next(depth.text, &s->camera, &s->registration, s->colour.frame.width,
                              s->colour.frame.height, s->colour.turned, &s->frame.depth, err);
}

static ws_status cut_short(const ws_rgbd_stream *s, ws_error *err)
{
    if (ferror(s->pipe))
        return WS_FAIL(err, WS_ERR_IO, "cannot read: %s", strerror(errno));
    return WS_FAIL(err, WS_ERR_FORMAT, "the stream is cut short");
}

static ws_status reserve_frames(ws_rgbd_stream *s, const json_t *header, ws_error *err)
{
    static const char *const formats[] = {
        [WS_PIXEL_RGB] = "rgb",   [WS_PIXEL_RGBX] = "rgbx",     [WS_PIXEL_BGR] = "bgr",
        [WS_PIXEL_GREY] = "grey", [WS_PIXEL_YUV420] = "yuv420", [WS_PIXEL_NV12] = "nv12",
        [WS_PIXEL_YUYV] = "yuyv"};
    const char *colour = json_string_value(json_object_get(header, "colour_format"));
    const char *depth = json_string_value(json_object_get(header, "depth_format"));
    int format = 0;
    while (colour && format < WS_COUNT(formats) && strcasecmp(colour, formats[format]) != 0)
        format++;
    if (!colour || format == WS_COUNT(formats))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "\"colour_format\" must be rgb, rgbx, bgr, grey, yuv420, nv12 or yuyv");
    const bool floats = depth && strcasecmp(depth, "f32") == 0;
    if (!floats && !(depth && strcasecmp(depth, "z16") == 0))
        return WS_FAIL(err, WS_ERR_FORMAT, "\"depth_format\" must be z16 or f32");

    const ws_rgbd_camera *camera = &s->camera;
    WS_TRY(ws_image_reserve(&s->colour, (ws_pixel_format)format, camera->colour.width, camera->colour.height,
                            err));
    s->colour.frame.full_range = json_is_true(json_object_get(header, "full_range"));
    if (camera->has_depth_lens)
        WS_TRY(ws_registration_create(camera, &s->registration, err));
    const ws_intrinsics *lens = s->registration ? &camera->depth : &camera->colour;
    if (floats)
        s->floats = WS_TRY_ALLOC(calloc((size_t)lens->width * (size_t)lens->height, sizeof *s->floats), err);
    return ws_depth_reserve(s->registration ? &s->unregistered : &s->frame.depth, lens->width, lens->height,
                            camera->depth_unit_mm, err);
}

static ws_status read_header(ws_rgbd_stream *s, ws_error *err)
{
    char line[HEADER_BYTES], *rest = NULL;
    if (!fgets(line, sizeof line, s->pipe))
        return ferror(s->pipe) ? cut_short(s, err) : WS_FAIL(err, WS_ERR_FORMAT, "the stream is empty");
    if (strncmp(line, MAGIC, strlen(MAGIC)) != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "not an RGB-D stream, which starts with \"" MAGIC "%d\"", VERSION);
    if (strtol(line + strlen(MAGIC), &rest, 10) != VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this Weedsight reads only version %d of the RGB-D stream",
                       VERSION);
    json_error_t problem;
    json_auto_t *header = json_loads(rest, JSON_REJECT_DUPLICATES, &problem);
    if (!header)
        return WS_FAIL(err, WS_ERR_FORMAT, "the header must be JSON on one line of under %d bytes: %s",
                       HEADER_BYTES, problem.text);
    WS_TRY(ws_rgbd_camera_from_json(header, &s->camera, err));
    return reserve_frames(s, header, err);
}

static bool read_depth(ws_rgbd_stream *s, ws_depth *depth)
{
    const size_t count = (size_t)depth->width * (size_t)depth->height;
    if (!s->floats) {
        if (fread(depth->values, sizeof *depth->values, count, s->pipe) != count)
            return false;
        for (size_t i = 0; i < count; i++)
            depth->values[i] = ws_depth_reading(le16toh(depth->values[i]));
        return true;
    }
    if (fread(s->floats, sizeof *s->floats, count, s->pipe) != count)
        return false;
    ws_depth_from_floats(s->floats, true, depth);
    return true;
}

static bool parse_frame_line(const char *line, int64_t *time_us)
{
    *time_us = -1;
    if (strcmp(line, "FRAME\n") == 0)
        return true;
    if (strncmp(line, "FRAME ", 6) != 0)
        return false;
    char *end = NULL;
    *time_us = strtoll(line + 6, &end, 10);
    return end > line + 6 && *end == '\n' && *time_us >= 0 && *time_us < INT64_MAX;
}

/* Sets s->ended where the pipe ends between frames. */
static ws_status read_frame(ws_rgbd_stream *s, ws_error *err)
{
    char line[32];
    s->ended = !fgets(line, sizeof line, s->pipe);
    if (s->ended)
        return ferror(s->pipe) ? cut_short(s, err) : WS_OK;
    if (!parse_frame_line(line, &s->frame.time_us))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "no \"FRAME\" line with whole microseconds where it should start; check that the header's "
            "sizes and formats are those of the frames");
    const ws_frame *colour = &s->colour.frame;
    const size_t bytes = ws_frame_packed_bytes(colour->format, colour->width, colour->height);
    if (fread(s->colour.pixels, 1, bytes, s->pipe) != bytes ||
        !read_depth(s, s->registration ? &s->unregistered : &s->frame.depth))
        return cut_short(s, err);
    snprintf(s->frame_name, sizeof s->frame_name, "frame-%06" PRId64, s->index);
    s->frame.name = s->frame_name;
    return s->registration ? ws_depth_register(s->registration, &s->unregistered, &s->frame.depth, err)
                           : WS_OK;
}

static ws_status open_stream(FILE *pipe, const char *name, ws_rgbd_stream **stream, ws_error *err)
{
    ws_rgbd_stream *s = WS_TRY_ALLOC(calloc(1, sizeof *s), err);
    s->name = ws_path_of("%s", name);
    s->pipe = pipe;
    const ws_status status = pipe ? read_header(s, err) : open_folder(s, err);
    if (status == WS_OK) {
        *stream = s;
        return WS_OK;
    }
    if (pipe)
        ws_error_prefix(err, "%s", name);
    ws_rgbd_close(s);
    return status;
}

ws_status ws_rgbd_open_pipe(FILE *pipe, const char *name, ws_rgbd_stream **stream, ws_error *err)
{
    WS_IN_C_LOCALE;
    return open_stream(pipe, name, stream, err);
}

ws_status ws_rgbd_open(const char *path, ws_rgbd_stream **stream, ws_error *err)
{
    WS_IN_C_LOCALE;
    if (strcmp(path, "-") == 0)
        return open_stream(stdin, "standard input", stream, err);
    if (ws_is_folder(path))
        return open_stream(NULL, path, stream, err);
    FILE *pipe = fopen(path, "rbe");
    if (!pipe)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s", path, strerror(errno));
    const ws_status status = open_stream(pipe, path, stream, err);
    if (status == WS_OK)
        (*stream)->owns_pipe = true;
    else
        fclose(pipe);
    return status;
}

void ws_rgbd_close(ws_rgbd_stream *stream)
{
    if (!stream)
        return;
    if (stream->owns_pipe)
        fclose(stream->pipe);
    ws_registration_free(stream->registration);
    ws_depth_free(&stream->frame.depth);
    ws_depth_free(&stream->unregistered);
    ws_image_free(&stream->colour);
    ws_listing_free(&stream->images);
    free(stream->floats);
    free(stream);
}

const ws_rgbd_camera *ws_rgbd_stream_camera(const ws_rgbd_stream *stream)
{
    return &stream->camera;
}

ws_status ws_rgbd_next(ws_rgbd_stream *stream, const ws_rgbd_frame **frame, ws_error *err)
{
    *frame = NULL;
    if (stream->pipe ? stream->ended : stream->index == stream->images.count)
        return WS_OK;
    const ws_status status = stream->pipe ? read_frame(stream, err)
                                          : read_with_depth(stream, stream->images.paths[stream->index], err);
    if (status != WS_OK && stream->pipe) {
        ws_error_prefix(err, "%s: frame %" PRId64, stream->name.text, stream->index);
        stream->ended = true;
    }
    stream->index++;
    stream->frame.colour = stream->colour.frame;
    *frame = status == WS_OK && !stream->ended ? &stream->frame : NULL;
    return status;
}
