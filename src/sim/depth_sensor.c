/* A depth camera over the generated field, with the faults of a real one. Their sizes are plausible, not
 * measured. */
#include "base/num.h"
#include "sim/field.h"
#include "sim/ground.h"

#define BASELINE_MM 40.0F    /* from the lens to the projector on its left */
#define NOISE_AT_1_M_MM 1.8F /* a standard deviation, which grows with the square of the distance */
#define EDGE_MM 15.0F        /* a step at which the two surfaces can confuse a pixel */
#define LOST_AT_EDGES 0.25F
#define LOST_ANYWHERE 0.003F
#define BLIND_PATCHES_PER_M2 12.0F

ws_rgbd_camera ws_field_camera(const ws_field_scene *scene)
{
    const ws_field_view *view = &scene->view;
    const double focal = round(100.0 * scene->camera_height_mm / view->mm_per_pixel) / 100;
    return (ws_rgbd_camera){.colour = {.width = view->width,
                                       .height = view->height,
                                       .fx = focal,
                                       .fy = focal,
                                       .cx = (view->width - 1) / 2.0,
                                       .cy = (view->height - 1) / 2.0},
                            .depth_unit_mm = 1};
}

static void sense_row(const ws_field_scene *scene, int y, uint16_t *values, ws_random *random)
{
    const int width = scene->view.width;
    const float *levels = scene->heights_mm + (size_t)y * (size_t)width,
                *above = y > 0 ? levels - width : levels;
    const float disparity = BASELINE_MM * scene->camera_height_mm / scene->view.mm_per_pixel;
    float lit_up_to = -INFINITY; /* in the projector's columns: what falls back behind it is in shadow */
    for (int x = 0; x < width; x++) {
        const float distance_mm = scene->camera_height_mm - levels[x],
                    column = (float)x + disparity / distance_mm;
        const bool edge =
            fabsf(levels[x] - levels[ws_max(x - 1, 0)]) > EDGE_MM || fabsf(levels[x] - above[x]) > EDGE_MM;
        const bool lost = ws_random_uniform(random, 0, 1) < (edge ? LOST_AT_EDGES : LOST_ANYWHERE);
        const float noise_mm = NOISE_AT_1_M_MM * 1e-6F * distance_mm * distance_mm * ws_random_normal(random);
        values[x] = lost || column < lit_up_to
                        ? 0
                        : (uint16_t)ws_clamp((int)(distance_mm + noise_mm + 0.5F), 0, UINT16_MAX);
        lit_up_to = column > lit_up_to ? column : lit_up_to;
    }
}

/* An oval with a ragged rim, where sunlight drowns the projector. */
static void blind_patch(ws_depth *depth, float mm_per_pixel, ws_random *random)
{
    const int centre_x = ws_random_below(random, depth->width),
              centre_y = ws_random_below(random, depth->height);
    const float size = ws_random_uniform(random, 0, 1), radius_x = (4 + 30 * size * size) / mm_per_pixel;
    const float radius_y = radius_x * ws_random_uniform(random, 0.6F, 1.5F);
    for (int y = ws_max(centre_y - (int)radius_y, 0);
         y <= ws_min(centre_y + (int)radius_y, depth->height - 1); y++)
        for (int x = ws_max(centre_x - (int)radius_x, 0);
             x <= ws_min(centre_x + (int)radius_x, depth->width - 1); x++)
            if (hypotf((float)(x - centre_x) / radius_x, (float)(y - centre_y) / radius_y) <
                ws_random_uniform(random, 0.75F, 1))
                depth->values[(size_t)y * (size_t)depth->width + (size_t)x] = 0;
}

ws_status ws_field_sense_depth(const ws_field_scene *scene, ws_depth *depth, ws_error *err)
{
    const ws_field_view *view = &scene->view;
    if (scene->camera_height_mm == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "depth needs a view of the field with a camera height");
    WS_TRY(ws_depth_reserve(depth, view->width, view->height, 1, err));
    ws_random random = ws_cell_random(ws_random_stream(view->seed, WS_LAYER_SENSOR).state,
                                      llround(view->left_mm), llround(view->top_mm));
    for (int y = 0; y < view->height; y++)
        sense_row(scene, y, depth->values + (size_t)y * (size_t)view->width, &random);
    const float area_m2 =
        1e-6F * view->mm_per_pixel * view->mm_per_pixel * (float)view->width * (float)view->height;
    for (int i = (int)(ws_random_uniform(&random, 0, 2) * BLIND_PATCHES_PER_M2 * area_m2 + 0.5F); i > 0; i--)
        blind_patch(depth, view->mm_per_pixel, &random);
    return WS_OK;
}
