/* What goes along in every format: images, depth, the camera and the weights. */
#include <string.h>

#include "base/json.h"
#include "data/sets/export_parts.h"
#include "image/formats.h"

/* A row that names its plant by a tag gets the id too, since not every format keeps tags. */
static int64_t new_id(const ws_item *item, const ws_annotated_image *image, const ws_weight_row *row)
{
    const ws_annotation *plant = ws_weights_find_plant(row, item->plants);
    if (plant)
        return image->plants[plant - item->plants->plants].id;
    return image->count > 0 ? -1 : row->annotation;
}

ws_status ws_write_part_weights(ws_output_part *part, bool with_plants, ws_error *err)
{
    ws_weight_row *rows = NULL;
    int count = 0;
    for (int i = 0; i < part->plants.image_count; i++) {
        const ws_annotated_image *image = &part->plants.images[i];
        for (int j = 0; j < part->items[i]->row_count; j++) {
            ws_weight_row row = *part->items[i]->rows[j];
            row.image = ws_path_name(image->file_name);
            row.annotation = with_plants ? new_id(part->items[i], image, &row) : -1;
            if (!WS_APPEND(&part->plants.memory, rows, count, row))
                return WS_FAIL_MEMORY(err);
        }
    }
    return count ? ws_weights_write(ws_path_join(part->folder.text, "weights.csv").text, rows, count, err)
                 : WS_OK;
}

static ws_status require_same_camera(const char *first, const char *second, ws_error *err)
{
    enum { LIMIT = 1 << 20 };
    json_auto_t *a = NULL, *b = NULL;
    WS_TRY(ws_json_read(first, LIMIT, &a, err));
    WS_TRY(ws_json_read(second, LIMIT, &b, err));
    if (!json_equal(a, b))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s and %s differ, so their images cannot share a part", first,
                       second);
    return WS_OK;
}

static ws_status copy_into(const ws_output_part *part, const char *from, const char *name, ws_error *err)
{
    const ws_path to = ws_path_join(part->folder.text, name), folder = ws_path_folder(to.text);
    if (!ws_is_folder(folder.text))
        WS_TRY(ws_make_folder(folder.text, err));
    return ws_file_copy(from, to.text, WS_MAX_IMAGE_FILE_BYTES, err);
}

ws_status ws_copy_part_files(const ws_output_part *part, ws_error *err)
{
    const char *camera = NULL;
    for (int i = 0; i < part->plants.image_count; i++) {
        const ws_item *item = part->items[i];
        const ws_annotated_image *image = &part->plants.images[i];
        WS_TRY(ws_job_step(part->job, "images copied", i, part->plants.image_count, err));
        if (item->part->camera && item->part->camera != camera) {
            WS_TRY(camera ? require_same_camera(camera, item->part->camera, err)
                          : copy_into(part, item->part->camera, "camera.json", err));
            camera = item->part->camera;
        }
        if (item->depth)
            WS_TRY(copy_into(part, item->depth,
                             ws_path_of("depth/%s%s", image->stem, strrchr(item->depth, '.')).text, err));
        WS_TRY(copy_into(part, item->example->image, image->file_name, err));
    }
    return WS_OK;
}
