/* A view of the generated field in three dimensions, with the truth about every plant in it. */
#ifndef WS_SIM_SCENE_H
#define WS_SIM_SCENE_H

#include <weedsight/depth.h>

#include "image/mask.h"

/* A window on the ground, seen from straight above. */
typedef struct ws_field_view {
    uint64_t seed;          /* decides the soil, the light, the crop and every plant */
    double left_mm, top_mm; /* the outer corner of the first pixel */
    float mm_per_pixel;
    int width, height;
} ws_field_view;

typedef enum ws_field_species {
    WS_FIELD_CROP,
    WS_FIELD_GRASS,
    WS_FIELD_ROSETTE,
    WS_FIELD_BROADLEAF,
    WS_FIELD_SPECIES
} ws_field_species;

/* "crop", "grass", "rosette" or "broadleaf". */
const char *ws_field_species_name(ws_field_species which);

typedef struct ws_field_plant {
    uint64_t id; /* the same in every view of the field */
    ws_field_species species;
    double x_mm, y_mm; /* where the stem leaves the ground */
    float height_mm, grams;
    /* The rest is about this view, in pixels. */
    float stem_x, stem_y;
    int left, top, right, bottom; /* around what shows of it; right and bottom lie just outside */
    int pixels;                   /* that show it; at least 1 */
    float covered;                /* the share of its outline in the view that other plants hide */
    bool cut;                     /* by the view's edge */
} ws_field_plant;

/* Start with {0}. Rendering again reuses the memory. */
typedef struct ws_field_scene {
    ws_field_view view;
    float camera_height_mm;
    ws_image picture, mask; /* RGBX, and grey: soil, crop, weed */
    float *heights_mm;      /* of each pixel's surface above the ground's mean level, which is 0 */
    int32_t *owners;        /* each pixel's index in `plants`, or -1 for soil */
    ws_field_plant *plants;
    int plant_count;
} ws_field_scene;

#endif
