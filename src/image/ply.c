/* Coloured point clouds, as MeshLab, CloudCompare and Open3D read them. */
#include <endian.h>
#include <string.h>

#include "base/file.h"
#include "image/depth_parts.h"
#include "image/formats.h"
#include "image/lens.h"

static void put_point(FILE *stream, ws_ray ray, float z_m, const uint8_t *rgb)
{
    const float xyz[3] = {ray.x * z_m, -ray.y * z_m, -z_m};
    uint32_t words[4];
    memcpy(words, xyz, sizeof xyz);
    for (int i = 0; i < 3; i++)
        words[i] = htole32(words[i]);
    memcpy(words + 3, rgb, 3);
    fwrite_unlocked(words, 1, sizeof xyz + 3, stream);
}

ws_status ws_ply_write(const char *path, const ws_frame *colour, const ws_depth *depth,
                       const ws_intrinsics *lens, ws_error *err)
{
    WS_TRY(ws_depth_check(depth, err));
    if (colour->width != lens->width || colour->height != lens->height || depth->width != lens->width ||
        depth->height != lens->height)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: colour is %dx%d and depth %dx%d, but the camera's size is %dx%d", path,
                       colour->width, colour->height, depth->width, depth->height, lens->width, lens->height);
    WS_SCOPED(ws_image_free) ws_image spare = {0};
    const ws_frame *rgbx = NULL;
    WS_TRY(ws_frame_as_rgbx(colour, &spare, &rgbx, err));
    size_t points = 0;
    for (size_t i = 0; i < (size_t)depth->width * (size_t)depth->height; i++)
        points += depth->values[i] != 0;
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    fprintf(file.stream,
            "ply\nformat binary_little_endian 1.0\ncomment Weedsight, in metres\nelement vertex %zu\n"
            "property float x\nproperty float y\nproperty float z\n"
            "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
            points);
    const uint16_t *value = depth->values;
    for (int y = 0; y < depth->height; y++)
        for (int x = 0; x < depth->width; x++, value++)
            if (*value)
                put_point(file.stream, ws_lens_ray(lens, x, y), (float)(*value * depth->unit_mm / 1000),
                          rgbx->planes[0] + (size_t)y * rgbx->strides[0] + 4 * (size_t)x);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
