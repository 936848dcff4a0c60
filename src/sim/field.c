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

/* Counts what shows of each plant, and drops those of which nothing does. */
static ws_status keep_seen_plants(ws_field_scene *scene, ws_error *err)
{
    const int width = scene->view.width, height = scene->view.height, all = scene->plant_count;
    int32_t *numbers = calloc((size_t)all + 1, sizeof *numbers); /* first of pixels, then the new indices */
    if (!numbers)
        return WS_FAIL_MEMORY(err);
    const int32_t *owner = scene->owners;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++, owner++) {
            if (*owner < 0)
                continue;
            ws_field_plant *p = &scene->plants[*owner];
            const bool first = numbers[*owner]++ == 0;
            p->left = first ? x : ws_min(p->left, x);
            p->top = first ? y : p->top;
            p->right = ws_max(p->right, x + 1);
            p->bottom = y + 1;
        }
    scene->plant_count = 0;
    for (int i = 0; i < all; i++) {
        ws_field_plant p = scene->plants[i];
        if (numbers[i] == 0)
            continue;
        p.covered = (float)(p.pixels - numbers[i]) / (float)p.pixels;
        p.pixels = numbers[i];
        p.cut |= p.left == 0 || p.top == 0 || p.right == width || p.bottom == height;
        numbers[i] = scene->plant_count;
        scene->plants[scene->plant_count++] = p;
    }
    for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
        scene->owners[i] = scene->owners[i] < 0 ? -1 : numbers[scene->owners[i]];
    free(numbers);
    return WS_OK;
}

static ws_status reserve_scene(const ws_field_view *view, ws_field_scene *scene, ws_error *err)
{
    WS_TRY(ws_image_reserve(&scene->picture, WS_PIXEL_RGBX, view->width, view->height, err));
    WS_TRY(ws_image_reserve(&scene->mask, WS_PIXEL_GREY, view->width, view->height, err));
    if (!scene->owners || !scene->heights_mm || view->width != scene->view.width ||
        view->height != scene->view.height) {
        const size_t pixels = (size_t)view->width * (size_t)view->height;
        free(scene->heights_mm);
        free(scene->owners);
        scene->heights_mm = malloc(pixels * sizeof *scene->heights_mm);
        scene->owners = malloc(pixels * sizeof *scene->owners);
    }
    scene->view = *view;
    return scene->heights_mm && scene->owners ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_field_render(const ws_field_view *view, float camera_height_mm, ws_field_scene *scene,
                          ws_error *err)
{
    enum { LOWEST_MM = 300, HIGHEST_MM = 60000 };
    WS_TRY(check_view(view, err));
    if (camera_height_mm != 0 && !(camera_height_mm >= LOWEST_MM && camera_height_mm <= HIGHEST_MM))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a camera over the field must be %d to %d mm high", LOWEST_MM,
                       HIGHEST_MM);
    WS_TRY(reserve_scene(view, scene, err));
    scene->camera_height_mm = camera_height_mm;
    ws_canvas canvas = {.view = *view,
                        .camera_height_mm = camera_height_mm,
                        .light = choose_light(view->seed),
                        .classes = scene->mask.pixels,
                        .heights_mm = scene->heights_mm,
                        .owners = scene->owners,
                        .plants = scene->plants};
    canvas.spots = reallocarray(NULL, (size_t)view->width * (size_t)view->height, sizeof *canvas.spots);
    ws_status status = canvas.spots ? ws_paint_soil(&canvas, err) : WS_FAIL_MEMORY(err);
    if (status == WS_OK)
        status = ws_paint_plants(&canvas, err);
    if (status == WS_OK)
        ws_canvas_develop(&canvas, scene->picture.pixels);
    free(canvas.spots);
    scene->plants = canvas.plants;
    scene->plant_count = canvas.plant_count;
    return status == WS_OK ? keep_seen_plants(scene, err) : status;
}

void ws_field_scene_free(ws_field_scene *scene)
{
    ws_image_free(&scene->picture);
    ws_image_free(&scene->mask);
    free(scene->heights_mm);
    free(scene->owners);
    free(scene->plants);
    *scene = (ws_field_scene){0};
}
