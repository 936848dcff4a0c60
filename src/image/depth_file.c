/* Reading depth files, and telling what is wrong with those that are not depth. */
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "image/depth_parts.h"
#include "image/ffmpeg.h"
#include "image/formats.h"
#include "image/tiff_file.h"

#define SAVE_RAW "save the camera's raw depth as a 16-bit grey PNG or TIFF"

static ws_status check_samples(int channels, int bits, ws_error *err)
{
    if (bits < 16)
        return WS_FAIL(err, WS_ERR_FORMAT, "an 8-bit %s picture, which cannot hold depth; " SAVE_RAW,
                       channels > 2 ? "colour" : "grey");
    if (channels != 1)
        return WS_FAIL(err, WS_ERR_FORMAT, "a picture of %d channels, where depth has one; " SAVE_RAW,
                       channels);
    return WS_OK;
}

static ws_status read_png(const uint8_t *data, size_t size, double unit_mm, ws_depth *depth, int *orientation,
                          ws_error *err)
{
    WS_SCOPED(ws_png_free) ws_png png = {0};
    WS_TRY(ws_png_decode_samples(data, size, &png, err));
    *orientation = png.orientation;
    WS_TRY(check_samples(png.palette_size ? 3 : png.channels, 8 * png.sample_bytes, err));
    WS_TRY(ws_depth_reserve(depth, png.width, png.height, unit_mm, err));
    const uint8_t *restrict bytes = png.samples;
    uint16_t *restrict values = depth->values;
    for (size_t i = 0, count = (size_t)png.width * (size_t)png.height; i < count; i++)
        values[i] = ws_depth_reading((uint16_t)(bytes[2 * i] << 8 | bytes[2 * i + 1]));
    return WS_OK;
}

static void keep_run(void *values, int place, size_t first, const float *samples, int count)
{
    (void)place;
    memcpy((float *)values + first, samples, (size_t)count * sizeof *samples);
}

static ws_status read_tiff(const char *path, ws_float_picture *numbers, int *orientation, ws_error *err)
{
    WS_SCOPED(ws_tiff_close) ws_tiff file = {0};
    WS_TRY(ws_tiff_open(path, &file, err));
    *orientation = file.orientation;
    numbers->fractions = file.format == SAMPLEFORMAT_IEEEFP;
    WS_TRY(check_samples(file.bands, file.bits, err));
    WS_TRY(ws_float_picture_reserve(numbers, file.width, file.height, err));
    return ws_tiff_read_bands(&file, &(int){0}, 1, keep_run, numbers->values, err);
}

static ws_status read_other(const char *path, const uint8_t *data, size_t size, double unit_mm,
                            ws_depth *depth, int *orientation, ws_error *err)
{
    WS_SCOPED(ws_float_picture_free) ws_float_picture numbers = {0};
    const ws_file_type type = ws_type_of_bytes(data, size);
    if (type == WS_TYPE_TIFF)
        WS_TRY(read_tiff(path, &numbers, orientation, err));
    else if (type == WS_TYPE_NPY)
        WS_TRY(ws_npy_decode(data, size, &numbers, err));
    else if (type == WS_TYPE_OTHER_IMAGE)
        WS_TRY(ws_ffmpeg_read_numbers(path, &numbers, err));
    else
        return WS_FAIL(err, WS_ERR_FORMAT, "%s; " SAVE_RAW,
                       type == WS_TYPE_JPEG ? "an 8-bit JPEG, which cannot hold depth"
                                            : "not PNG, TIFF, OpenEXR, PGM or NumPy");
    WS_TRY(ws_depth_reserve(depth, numbers.width, numbers.height, unit_mm, err));
    ws_depth_from_floats(numbers.values, numbers.fractions, depth);
    return WS_OK;
}

/* Each value is widened to an RGBX pixel, which pictures know how to turn. */
static ws_status turn(ws_depth *depth, int orientation, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image image = {0};
    const size_t count = (size_t)depth->width * (size_t)depth->height;
    WS_TRY(ws_image_reserve(&image, WS_PIXEL_RGBX, depth->width, depth->height, err));
    for (size_t i = 0; i < count; i++)
        memcpy(image.pixels + 4 * i, &(uint16_t[2]){depth->values[i]}, 4);
    WS_TRY(ws_image_make_upright(&image, orientation, err));
    for (size_t i = 0; i < count; i++)
        memcpy(&depth->values[i], image.pixels + 4 * i, 2);
    depth->width = image.frame.width;
    depth->height = image.frame.height;
    return WS_OK;
}

static ws_status decode(const char *path, const uint8_t *data, size_t size, double unit_mm, ws_depth *depth,
                        int *orientation, ws_error *err)
{
    if (size == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the file is empty");
    WS_TRY(ws_type_of_bytes(data, size) == WS_TYPE_PNG
               ? read_png(data, size, unit_mm, depth, orientation, err)
               : read_other(path, data, size, unit_mm, depth, orientation, err));
    WS_TRY(ws_depth_check(depth, err));
    if (ws_depth_median_mm(depth) == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the depth is empty: no pixel has a reading; check that the ground was within the "
                       "camera's range");
    return *orientation > 1 ? turn(depth, *orientation, err) : WS_OK;
}

static ws_status read_upright(const char *path, double unit_mm, ws_depth *depth, int *orientation,
                              ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, WS_MAX_IMAGE_FILE_BYTES, &data, &size, err));
    return WS_WITHIN(decode(path, data, size, unit_mm, depth, orientation, err), err, "%s", path);
}

ws_status ws_depth_read(const char *path, double unit_mm, ws_depth *depth, ws_error *err)
{
    return read_upright(path, unit_mm, depth, &(int){0}, err);
}

/* Depth without its picture's tag may lie as the sensor does, or upright. Only its shape can tell. */
static ws_status check_upright(const ws_depth *raw, const ws_rgbd_camera *camera, int width, int height,
                               int turned, ws_error *err)
{
    const int depth_width = camera->has_depth_lens ? camera->colour.width : raw->width;
    if (turned == 0 || (ws_orientation_swaps(turned) && depth_width != height && width != height))
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "its colour picture is turned by an EXIF orientation (%d) that the depth lacks, so the "
                   "two may not line up; remove that tag, or save both upright",
                   turned);
}

static ws_status fit(const ws_depth *raw, const ws_rgbd_camera *camera, ws_registration **registration,
                     int width, int height, ws_depth *depth, ws_error *err)
{
    if (!camera->has_depth_lens) {
        if (raw->width == width && raw->height == height)
            return WS_OK;
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the depth is %dx%d and its colour picture %dx%d, and camera.json has no registration; "
            "add \"depth\", \"rotation\" and \"translation_mm\" there, or save depth aligned to colour",
            raw->width, raw->height, width, height);
    }
    if (width != camera->colour.width || height != camera->colour.height)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "its colour picture is %dx%d, but camera.json registers depth to one of %dx%d", width,
                       height, camera->colour.width, camera->colour.height);
    if (!*registration)
        WS_TRY(ws_registration_create(camera, registration, err));
    WS_TRY(ws_depth_register(*registration, raw, depth, err));
    if (ws_depth_median_mm(depth) == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "no depth falls in the colour picture; check \"rotation\", \"translation_mm\" and "
                       "\"depth_unit_mm\" in camera.json");
    return WS_OK;
}

ws_status ws_depth_read_next(const char *path, const ws_rgbd_camera *camera, ws_registration **registration,
                             int width, int height, int turned, ws_depth *depth, ws_error *err)
{
    WS_SCOPED(ws_depth_free) ws_depth unregistered = {0};
    ws_depth *raw = camera->has_depth_lens ? &unregistered : depth;
    int orientation = 0;
    WS_TRY(read_upright(path, camera->depth_unit_mm, raw, &orientation, err));
    if (orientation != turned)
        WS_TRY(WS_WITHIN(check_upright(raw, camera, width, height, turned, err), err, "%s", path));
    return WS_WITHIN(fit(raw, camera, registration, width, height, depth, err), err, "%s", path);
}

ws_status ws_depth_read_for(const char *path, const ws_rgbd_camera *camera, int width, int height,
                            ws_depth *depth, ws_error *err)
{
    ws_registration *registration = NULL;
    const ws_status status = ws_depth_read_next(path, camera, &registration, width, height, 0, depth, err);
    ws_registration_free(registration);
    return status;
}

bool ws_depth_find(const char *folder, const char *picture, ws_path *depth)
{
    static const char *const extensions[] = {"png", "tif", "tiff", "exr",  "npy",
                                             "pgm", "PNG", "TIF",  "TIFF", "EXR"};
    for (int i = 0; i < WS_COUNT(extensions); i++) {
        *depth = ws_path_of("%s/%s.%s", folder, ws_path_stem(picture).text, extensions[i]);
        if (ws_is_file(depth->text))
            return true;
    }
    *depth = ws_path_of("%s/%s.png", folder, ws_path_stem(picture).text);
    return false;
}
