#include "sim/field.h"

#include <stdlib.h>

#include "base/num.h"
#include "sim/ground.h"

static ws_light choose_light(uint64_t seed)
{
    ws_random random = ws_random_stream(seed, WS_LAYER_LIGHT);
    const float bearing = ws_random_uniform(&random, 0, 2 * (float)M_PI);
    const float cloud = ws_random_uniform(&random, 0, 1);
    const float exposure = ws_random_uniform(&random, 0.88F, 1.25F);
    const float warmth = ws_random_uniform(&random, -0.05F, 0.05F);
    return (ws_light){.sun_x = cosf(bearing),
                      .sun_y = sinf(bearing),
                      .shadow_length = ws_random_uniform(&random, 0.35F, 1) * (1 - 0.5F * cloud),
                      .shadow_depth = 0.62F - 0.24F * cloud,
                      .shadow_blur = 0.08F + 0.5F * cloud * cloud,
                      .cast = {exposure * (1 + warmth), exposure, exposure * (1 - warmth)}};
}

ws_field_view ws_field_typical_view(uint64_t seed, int width, int height)
{
    ws_random random = ws_random_stream(seed, WS_LAYER_VIEW);
    ws_field_view view = {.seed = seed, .width = width, .height = height};
    view.mm_per_pixel = ws_random_uniform(&random, 320, 520) / (float)ws_max(ws_min(width, height), 1);
    view.left_mm = -view.mm_per_pixel * (float)width * ws_random_uniform(&random, 0.3F, 0.7F);
    view.top_mm = ws_random_uniform(&random, 0, 10000);
    return view;
}

/* The work grows with the ground that is covered, and cells are numbered in 64 bits. */
static ws_status check_view(const ws_field_view *view, ws_error *err)
{
    enum { WIDEST_M = 100 };
    WS_TRY(ws_size_check(view->width, view->height, err));
    const float side_mm = view->mm_per_pixel * (float)ws_max(view->width, view->height);
    if (view->mm_per_pixel >= 0.001F && side_mm <= WIDEST_M * 1000 && fabs(view->left_mm) < 1e12 &&
        fabs(view->top_mm) < 1e12)
        return WS_OK;
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "a view of the field needs a finite position, at least 0.001 mm a pixel and at most %d m a side",
        WIDEST_M);
}

ws_status ws_field_render(const ws_field_view *view, ws_image *picture, ws_image *mask, ws_error *err)
{
    WS_TRY(check_view(view, err));
    WS_TRY(ws_image_reserve(picture, WS_PIXEL_RGBX, view->width, view->height, err));
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, view->width, view->height, err));
    ws_canvas canvas = {.view = *view, .light = choose_light(view->seed), .classes = mask->pixels};
    canvas.spots = reallocarray(NULL, (size_t)view->width * (size_t)view->height, sizeof *canvas.spots);
    const ws_status status = canvas.spots ? ws_paint_soil(&canvas, err) : WS_FAIL_MEMORY(err);
    if (status == WS_OK) {
        ws_paint_plants(&canvas);
        ws_canvas_develop(&canvas, picture->pixels);
    }
    free(canvas.spots);
    return status;
}
