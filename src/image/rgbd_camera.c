/* camera.json. */
#include <math.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/json.h"
#include "base/num.h"
#include "image/depth_parts.h"

enum { VERSION = 1, MAX_FILE_BYTES = 1 << 20 };

static ws_status get_number(const json_t *object, const char *key, double *value, ws_error *err)
{
    const json_t *number = json_object_get(object, key);
    if (!json_is_number(number))
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%s\" %s", key,
                       number ? "must be a number, without quotes" : "is missing");
    *value = json_number_value(number);
    return WS_OK;
}

static ws_status get_side(const json_t *object, const char *key, int *side, ws_error *err)
{
    double value = 0;
    WS_TRY(get_number(object, key, &value, err));
    if (value < 1 || value > WS_MAX_SIDE || value != floor(value))
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%s\" must be a whole number from 1 to %d", key, WS_MAX_SIDE);
    *side = (int)value;
    return WS_OK;
}

/* Takes a flat list, or the list of rows that NumPy and OpenCV give. */
static ws_status get_list(const json_t *object, const char *key, int fewest, int most, double *values,
                          ws_error *err)
{
    const json_t *list = json_object_get(object, key);
    int count = 0;
    bool fits = true;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *row = json_array_get(list, i);
        for (size_t j = 0; fits && j < (json_is_array(row) ? json_array_size(row) : 1); j++) {
            const json_t *number = json_is_array(row) ? json_array_get(row, j) : row;
            fits = json_is_number(number) && count < most;
            if (fits)
                values[count++] = json_number_value(number);
        }
    }
    if (!fits || count < fewest)
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%s\" must be a list of %d numbers", key, most);
    return WS_OK;
}

static ws_status get_lens(const json_t *object, ws_intrinsics *lens, ws_error *err)
{
    WS_TRY(get_side(object, "width", &lens->width, err));
    WS_TRY(get_side(object, "height", &lens->height, err));
    WS_TRY(get_number(object, "fx", &lens->fx, err));
    WS_TRY(get_number(object, "fy", &lens->fy, err));
    WS_TRY(get_number(object, "cx", &lens->cx, err));
    WS_TRY(get_number(object, "cy", &lens->cy, err));
    if (json_object_get(object, "distortion"))
        WS_TRY(get_list(object, "distortion", 4, WS_COUNT(lens->distortion), lens->distortion, err));
    return WS_OK;
}

static ws_status check_lens(const ws_intrinsics *lens, const char *name, ws_error *err)
{
    WS_TRY(ws_size_check(lens->width, lens->height, err));
    /* A focal length in millimetres, or as a share of the width, would mean a view of over 160 degrees. */
    if (!(lens->fx > lens->width / 12.0 && lens->fy > lens->height / 12.0 && lens->fx + lens->fy < 1e7))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the %s lens's fx %g and fy %g do not suit a picture of %dx%d; give them in pixels",
                       name, lens->fx, lens->fy, lens->width, lens->height);
    if (!(fabs(lens->cx) + fabs(lens->cy) < 1e6))
        return WS_FAIL(err, WS_ERR_FORMAT, "the %s lens's cx and cy must be in pixels", name);
    return WS_OK;
}

static bool is_rotation(const double r[9])
{
    double error = 0;
    for (size_t i = 0; i < 9; i += 3)
        for (size_t j = 0; j < 9; j += 3)
            error += fabs(r[i] * r[j] + r[i + 1] * r[j + 1] + r[i + 2] * r[j + 2] - (i == j));
    const double determinant = r[0] * (r[4] * r[8] - r[5] * r[7]) - r[1] * (r[3] * r[8] - r[5] * r[6]) +
                               r[2] * (r[3] * r[7] - r[4] * r[6]);
    return error < 0.05 && determinant > 0;
}

ws_status ws_rgbd_camera_check(const ws_rgbd_camera *camera, ws_error *err)
{
    WS_TRY(check_lens(&camera->colour, "colour", err));
    if (!(camera->depth_unit_mm >= 0.01 && camera->depth_unit_mm <= 10))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "\"depth_unit_mm\" is %g, outside 0.01 to 10; give the millimetres of one step, not metres "
            "(a RealSense's depth scale of 0.001 is 1)",
            camera->depth_unit_mm);
    if (!camera->has_depth_lens)
        return WS_OK;
    WS_TRY(check_lens(&camera->depth, "depth", err));
    if (!is_rotation(camera->rotation))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "\"rotation\" is no rotation matrix; give its 9 numbers row by row");
    const double *t = camera->translation_mm, apart_mm = sqrt(t[0] * t[0] + t[1] * t[1] + t[2] * t[2]);
    if (!(apart_mm == 0 || (apart_mm >= 0.5 && apart_mm <= 5000)))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "\"translation_mm\" puts the lenses %g mm apart; give it in millimetres, not metres",
                       apart_mm);
    return WS_OK;
}

ws_status ws_rgbd_camera_from_json(const json_t *root, ws_rgbd_camera *camera, ws_error *err)
{
    const json_t *version = json_object_get(root, "version"), *lens = json_object_get(root, "depth");
    if (version && json_number_value(version) != VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this Weedsight reads only \"version\": %d", VERSION);
    *camera = (ws_rgbd_camera){.has_depth_lens = lens != NULL};
    WS_TRY(get_lens(root, &camera->colour, err));
    WS_TRY(get_number(root, "depth_unit_mm", &camera->depth_unit_mm, err));
    if (camera->depth_unit_mm == 1000) /* only fractions can be metres, and they are recognised as such */
        camera->depth_unit_mm = 1;
    if (!lens && (json_object_get(root, "rotation") || json_object_get(root, "translation_mm")))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "a registration also needs \"depth\", with the depth lens's intrinsics");
    if (lens) {
        WS_TRY(WS_WITHIN(get_lens(lens, &camera->depth, err), err, "in \"depth\""));
        WS_TRY(get_list(root, "rotation", 9, 9, camera->rotation, err));
        WS_TRY(get_list(root, "translation_mm", 3, 3, camera->translation_mm, err));
    }
    return ws_rgbd_camera_check(camera, err);
}

ws_status ws_rgbd_camera_read(const char *path, ws_rgbd_camera *camera, ws_error *err)
{
    json_auto_t *root = NULL;
    WS_TRY(ws_json_read(path, MAX_FILE_BYTES, &root, err));
    return WS_WITHIN(ws_rgbd_camera_from_json(root, camera, err), err, "%s", path);
}

static json_t *lens_json(const ws_intrinsics *lens)
{
    return json_pack("{si si sf sf sf sf so}", "width", lens->width, "height", lens->height, "fx", lens->fx,
                     "fy", lens->fy, "cx", lens->cx, "cy", lens->cy, "distortion",
                     ws_json_list(lens->distortion, WS_COUNT(lens->distortion)));
}

ws_status ws_rgbd_camera_write(const char *path, const ws_rgbd_camera *camera, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_TRY(ws_rgbd_camera_check(camera, err));
    json_auto_t *root = json_pack("{si sf}", "version", VERSION, "depth_unit_mm", camera->depth_unit_mm);
    int failed = json_object_update_new(root, lens_json(&camera->colour));
    if (camera->has_depth_lens)
        failed |= WS_JSON_ADD(root, "{so so so}", "depth", lens_json(&camera->depth), "rotation",
                              ws_json_list(camera->rotation, 9), "translation_mm",
                              ws_json_list(camera->translation_mm, 3));
    WS_SCOPED_MEMORY char *text = failed ? NULL : json_dumps(root, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    return text ? ws_file_write(path, text, strlen(text), WS_FILE_REMAKEABLE, err) : WS_FAIL_MEMORY(err);
}
