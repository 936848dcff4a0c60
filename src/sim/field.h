/* A generated field with exact labels: rows of crop and three weed species on textured soil. The ground is
 * endless and measured in millimetres. Rows run along y, and one of them lies on x = 0. */
#ifndef WS_SIM_FIELD_H
#define WS_SIM_FIELD_H

#include "base/pool.h"
#include "image/mask.h"

/* A window on the ground, seen from straight above. */
typedef struct ws_field_view {
    uint64_t seed;          /* decides the soil, the light, the crop and every plant */
    double left_mm, top_mm; /* the outer corner of the first pixel */
    float mm_per_pixel;
    int width, height;
} ws_field_view;

/* A view of a crop row of the field `seed`, with a camera height and position that the seed decides. */
ws_field_view ws_field_typical_view(uint64_t seed, int width, int height);

typedef struct ws_field_set {
    uint64_t seed;
    int train_images, val_images; /* each from a field of its own; a part with none is not made */
    int width, height;
} ws_field_set;

/* Writes FOLDER/{train,val} with images/synthetic*.jpg, masks/, depth/, camera.json, annotations.json and
 * weights.csv. Refuses a part that holds other pictures than those that it would replace. */
ws_status ws_field_write_set(const char *folder, const ws_field_set *set, ws_pool *pool, ws_error *err);

#endif
