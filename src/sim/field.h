/* A generated field with exact labels: rows of crop and three weed species on textured soil. The ground is
 * endless and measured in millimetres. Rows run along y, and one of them lies on x = 0. */
#ifndef WS_SIM_FIELD_H
#define WS_SIM_FIELD_H

#include "base/pool.h"
#include "sim/scene.h"

/* A view of a crop row of the field `seed`, with a camera height and position that the seed decides. */
ws_field_view ws_field_typical_view(uint64_t seed, int width, int height);

/* Seen through a pinhole `camera_height_mm` (at least 300) above the view's centre, so that the view's scale
 * holds at the mean level and leaves look larger. With 0, every pixel is seen from straight above.
 * Overlapping views of one field show the same plants. The caller frees `scene`, on failure too. */
ws_status ws_field_render(const ws_field_view *view, float camera_height_mm, ws_field_scene *scene,
                          ws_error *err);
void ws_field_scene_free(ws_field_scene *scene);

/* These two need a scene with a camera height. The unit is 1 mm, and depth is registered. */
ws_rgbd_camera ws_field_camera(const ws_field_scene *scene);
/* What a depth camera measures: with noise, shadows beside edges and patches that the sun blinds. The caller
 * frees `depth`, on failure too. */
ws_status ws_field_sense_depth(const ws_field_scene *scene, ws_depth *depth, ws_error *err);

typedef struct ws_field_set {
    uint64_t seed;
    int train_images, val_images; /* each from a field of its own; a part with none is not made */
    int width, height;
} ws_field_set;

/* Writes FOLDER/{train,val} with images/synthetic*.jpg, masks/, depth/, camera.json, annotations.json and
 * weights.csv. Refuses a part that holds other pictures than those that it would replace. */
ws_status ws_field_write_set(const char *folder, const ws_field_set *set, ws_pool *pool, ws_error *err);

#endif
