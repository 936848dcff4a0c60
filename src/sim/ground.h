/* The layers of the generated field, and the grid that makes it endless: whatever lies in a cell comes from
 * random numbers seeded by that cell alone, so any view can be painted without the rest of the field. */
#ifndef WS_SIM_GROUND_H
#define WS_SIM_GROUND_H

#include "base/random.h"
#include "sim/canvas.h"

/* Each has its own stream of the field's seed. */
typedef enum ws_layer {
    WS_LAYER_VIEW,
    WS_LAYER_LIGHT,
    WS_LAYER_SOIL,
    WS_LAYER_CRUMBS,
    WS_LAYER_LITTER,
    WS_LAYER_PLANTING,
    WS_LAYER_WEEDS,
    WS_LAYER_CROP,
    WS_LAYER_RELIEF,
    WS_LAYER_SENSOR
} ws_layer;

typedef struct ws_grid {
    ws_layer layer;
    float cell_width_mm, cell_height_mm; /* a cell's centre lies on the origin */
    float reach_mm;                      /* how far outside its cell a thing or its shadow can show */
} ws_grid;

typedef void ws_cell_fn(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random);

/* Visits the cells that can show in the view, always in the same order. */
void ws_grid_paint(ws_canvas *canvas, ws_grid grid, ws_cell_fn *paint, const void *context);

static inline ws_random ws_cell_random(uint64_t seed, int64_t column, int64_t row)
{
    return (ws_random){seed + (uint64_t)column * 0xD1B54A32D192ED03U + (uint64_t)row * 0x8CB92BA72F3D8DD7U};
}

/* Anywhere within the given distances of `centre`. */
ws_point ws_point_near(ws_point centre, float x_mm, float y_mm, ws_random *random);

/* Covers the whole canvas: earth, crumbs, stones and straw. */
ws_status ws_paint_soil(ws_canvas *canvas, ws_error *err);
/* The level of the earth, without what lies on it. */
float ws_earth_level_mm(const ws_field_view *view, ws_point at);
ws_status ws_paint_plants(ws_canvas *canvas, ws_error *err);

#endif
