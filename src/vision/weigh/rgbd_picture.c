#include "vision/weigh/rgbd_picture.h"

#include <stdlib.h>
#include <string.h>

#include "base/stamp.h"
#include "image/codec.h"
#include "image/depth_parts.h"
#include "vision/weigh/cutout.h"

ws_path ws_part_of_picture(const char *path)
{
    const ws_path folder = ws_path_folder(path);
    if (strcmp(ws_path_name(folder.text), "images") == 0)
        return ws_path_folder(folder.text);
    char real[PATH_MAX];
    return realpath(folder.text, real) && strcmp(ws_path_name(real), "images") == 0 ? ws_path_folder(real)
                                                                                    : folder;
}

static ws_status enter_part(ws_rgbd_picture *rgbd, const ws_path *part, ws_error *err)
{
    if (strcmp(part->text, rgbd->part.text) == 0)
        return WS_OK;
    ws_registration_free(rgbd->registration);
    rgbd->registration = NULL;
    rgbd->part.text[0] = 0;
    const ws_path path = ws_path_join(part->text, "camera.json");
    rgbd->has_camera = ws_is_file(path.text);
    if (rgbd->has_camera)
        WS_TRY(ws_rgbd_camera_read(path.text, &rgbd->camera, err));
    rgbd->part = *part;
    return WS_OK;
}

ws_status ws_rgbd_picture_read(ws_rgbd_picture *rgbd, const char *path, ws_depth_use use, ws_error *err)
{
    WS_TRY(ws_image_read(path, 0, &rgbd->colour, err));
    const ws_path part = ws_part_of_picture(path);
    WS_TRY(enter_part(rgbd, &part, err));
    const ws_frame *colour = &rgbd->colour.frame;
    rgbd->input = (ws_weigh_input){colour, NULL, rgbd->has_camera ? &rgbd->camera.colour : NULL};
    const bool has_depth = ws_depth_find(ws_path_join(part.text, "depth").text, path, &rgbd->depth_path);
    if (use == WS_DEPTH_REQUIRED && !has_depth)
        return WS_FAIL(err, WS_ERR_IO, "%s: its depth is missing, and the model needs it; put it in %s", path,
                       rgbd->depth_path.text);
    if (use == WS_DEPTH_REQUIRED && !rgbd->has_camera)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: there is no camera.json to give the depth's unit and the focal length; see "
                       "docs/reference/depth.md",
                       part.text);
    if (has_depth && rgbd->has_camera) {
        const ws_status status = ws_depth_read_next(rgbd->depth_path.text, &rgbd->camera, &rgbd->registration,
                                                    colour->width, colour->height, rgbd->colour.turned,
                                                    &rgbd->depth, use == WS_DEPTH_REQUIRED ? err : NULL);
        if (status == WS_OK)
            rgbd->input.depth = &rgbd->depth;
        else if (use == WS_DEPTH_REQUIRED)
            return status;
    }
    return WS_WITHIN(ws_weigh_input_check(&rgbd->input, err), err, "%s", path);
}

uint64_t ws_rgbd_picture_stamp(uint64_t stamp, const char *path)
{
    const ws_path part = ws_part_of_picture(path);
    ws_path depth;
    ws_depth_find(ws_path_join(part.text, "depth").text, path, &depth);
    stamp = ws_stamp_file(ws_stamp_file(stamp, path), depth.text);
    stamp = ws_stamp_file(stamp, ws_path_join(part.text, "camera.json").text);
    stamp = ws_stamp_file(stamp, ws_path_join(part.text, "weights.csv").text);
    return ws_stamp_file(stamp, ws_path_join(part.text, "annotations.json").text);
}

void ws_rgbd_picture_free(ws_rgbd_picture *rgbd)
{
    ws_image_free(&rgbd->colour);
    ws_depth_free(&rgbd->depth);
    ws_registration_free(rgbd->registration);
    rgbd->registration = NULL;
}
