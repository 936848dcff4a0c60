#include "vision/detect/detector.h"

#include <stdlib.h>

#include "base/num.h"
#include "image/codec.h"
#include "vision/detect/detected_plants.h"
#include "vision/detect/heads.h"
#include "vision/model/known_fields.h"
#include "vision/model/model.h"
#include "vision/model/tiler.h"

/* Enough for a folder of upright and sideways photos from two cameras. */
enum { KEPT_PLANS = 4 };

#define SAME_PLANT_IOU 0.5F
#define ULTRALYTICS_IOU 0.7F

/* Everything between frames of one format and size and their plants. */
typedef struct plan {
    int width, height; /* of the picture before any scaled decoding; 0 in an unused plan */
    ws_tiler tiler;
    ws_session *session;
    ws_suppressor suppressor;
    ws_recogniser recogniser;
    ws_region memory;
} plan;

struct ws_detector {
    const ws_model *model;
    const ws_model_info *info;
    ws_heads heads;
    ws_detector_setup setup;
    ws_suppression suppression;
    ws_isa isa;
    ws_pool *own_pool;
    plan plans[KEPT_PLANS]; /* the most recently used first */
    ws_image decoded;
    ws_detections found; /* in the last picture */
    ws_detected_plants decided;
    bool broken; /* the present frame's outputs are */
};

double ws_min_score(const ws_model_info *info, double wanted)
{
    const double own = info->min_score > 0 ? info->min_score : WS_USUAL_MIN_SCORE;
    return wanted > 0 ? wanted : own;
}

ws_status ws_detector_create_on(const ws_model *model, const ws_detector_setup *setup, ws_detector **detector,
                                ws_error *err)
{
    *detector = NULL;
    WS_TRY(ws_model_require(model, WS_TASK_DETECT, err));
    WS_TRY(ws_ground_scale_check(setup->mm_per_pixel, err));
    if (!(setup->min_score == 0 || (setup->min_score >= WS_LEAST_SCORE && setup->min_score <= 1)))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "a least score of %g: give a number from %g to 1, or 0 for the model's own",
                       setup->min_score, WS_LEAST_SCORE);
    ws_detector made = {.model = model, .info = ws_model_describe(model), .setup = *setup};
    WS_TRY(ws_heads_read(ws_model_member(model, 0), made.info, &made.heads, err));
    /* Another maker's model gives the boxes that it gives there. */
    const bool theirs = made.heads.kind == WS_HEAD_LIST && !setup->one_box;
    made.setup.min_score = ws_min_score(made.info, setup->min_score);
    made.suppression = (ws_suppression){theirs ? ULTRALYTICS_IOU : SAME_PLANT_IOU,
                                        (float)ws_guarding_score(made.setup.min_score), theirs};
    WS_TRY(ws_isa_choose(&made.isa, err));
    *detector = malloc(sizeof **detector);
    if (!*detector)
        return WS_FAIL_MEMORY(err);
    **detector = made;
    return WS_OK;
}

ws_status ws_detector_create(const ws_model *model, const ws_detect_options *options, ws_detector **detector,
                             ws_error *err)
{
    *detector = NULL;
    const ws_detect_options chosen = options ? *options : (ws_detect_options){0};
    ws_detector_setup setup = {.mm_per_pixel = chosen.mm_per_pixel, .min_score = chosen.min_score};
    WS_TRY(ws_pool_create(chosen.threads, &setup.pool, err));
    WS_TRY(WS_OR_RELEASE(ws_detector_create_on(model, &setup, detector, err), ws_pool_free, &setup.pool));
    (*detector)->own_pool = setup.pool;
    return WS_OK;
}

static void free_plan(plan *p)
{
    ws_recogniser_free(&p->recogniser);
    ws_session_free(p->session);
    ws_tiler_free(&p->tiler);
    ws_region_free(&p->memory);
    *p = (plan){0};
}

void ws_detector_free(ws_detector *detector)
{
    if (!detector)
        return;
    for (int i = 0; i < KEPT_PLANS; i++)
        free_plan(&detector->plans[i]);
    ws_image_free(&detector->decoded);
    ws_detected_plants_free(&detector->decided);
    ws_pool_free(detector->own_pool);
    free(detector);
}

static ws_status make_plan(const ws_detector *d, const ws_image *image, plan *p, ws_error *err)
{
    ws_layout layout;
    WS_TRY(ws_layout_choose(d->info, image->full_width, image->full_height, d->setup.mm_per_pixel, &layout,
                            err));
    const ws_session_options running = {
        .pool = d->setup.pool, .isa = d->isa, .backend = d->setup.backend, .pixels = true};
    const ws_shape input = {4, {1, 3, layout.y.tile, layout.x.tile}};
    WS_TRY(ws_session_create(ws_model_member(d->model, 0), &input, &running, &p->session, err));
    WS_TRY(ws_tiler_create(&layout, &image->frame, d->setup.pool, d->isa, &p->tiler, err));
    const int capacity = d->heads.kind == WS_HEAD_LIST
                             ? ws_session_output_shape(p->session, 0).dim[2]
                             : ws_heads_capacity(&d->heads, layout.x.padded, layout.y.padded);
    WS_TRY(ws_suppressor_create(capacity, layout.x.padded, layout.y.padded, &p->memory, &p->suppressor, err));
    WS_TRY(
        ws_recogniser_init(&p->recogniser, ws_model_member(d->model, 0), &image->frame, d->setup.pool, err));
    p->width = image->full_width;
    p->height = image->full_height;
    return WS_OK;
}

static bool fits(const plan *p, const ws_image *image)
{
    return p->width == image->full_width && p->height == image->full_height &&
           ws_resampler_fits(p->tiler.resampler, &image->frame);
}

/* Puts a plan that fits at the front, replacing the one used longest ago if there is none. */
static ws_status choose_plan(ws_detector *d, const ws_image *image, ws_error *err)
{
    int at = 0;
    while (at < KEPT_PLANS - 1 && !fits(&d->plans[at], image))
        at++;
    if (!fits(&d->plans[at], image)) {
        free_plan(&d->plans[at]);
        WS_TRY(make_plan(d, image, &d->plans[at], err));
    }
    const plan chosen = d->plans[at];
    for (; at > 0; at--)
        d->plans[at] = d->plans[at - 1];
    d->plans[0] = chosen;
    return WS_OK;
}

/* Each tile answers from the end of its margin to where the next one takes over. */
static void part_of_tile(const ws_axis *axis, int start, float *first, float *end)
{
    const int last_start = axis->padded - axis->tile;
    const int next = ws_min(start + axis->tile - 2 * axis->margin, last_start);
    *first = (float)(start > 0 ? start + axis->margin : 0);
    *end = (float)(start < last_start ? next + axis->margin : axis->start + axis->size);
}

static void run_tile(void *context, int left, int top, ws_pixel_row_fn *row, void *rows)
{
    ws_detector *d = context;
    plan *p = &d->plans[0];
    ws_session_run_pixels(p->session, row, rows);
    ws_head_window window = {.left = left, .top = top};
    part_of_tile(&p->tiler.layout.x, left, &window.part.left, &window.part.right);
    part_of_tile(&p->tiler.layout.y, top, &window.part.top, &window.part.bottom);
    d->broken |= !ws_heads_decode(&d->heads, d->info, p->session, &window,
                                  WS_VOTING_SHARE * d->suppression.min_score, &p->suppressor);
}

static float to_picture(float place, const ws_axis *axis, int size)
{
    return ws_minf(ws_maxf((place - (float)axis->start) * (float)size / (float)axis->size, 0), (float)size);
}

/* Returns how many of the plants are left: a box may lie wholly in the padding. */
static int place_in_picture(const ws_detector *d, const plan *p, int count)
{
    const ws_axis *x = &p->tiler.layout.x, *y = &p->tiler.layout.y;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        ws_detection plant = p->suppressor.plants[i];
        const ws_box box = {to_picture(plant.box.left, x, p->width), to_picture(plant.box.top, y, p->height),
                            to_picture(plant.box.right, x, p->width),
                            to_picture(plant.box.bottom, y, p->height)};
        plant.box = box;
        plant.stem_x = d->info->stems ? to_picture(plant.stem_x, x, p->width) : (box.left + box.right) / 2;
        plant.stem_y = d->info->stems ? to_picture(plant.stem_y, y, p->height) : (box.top + box.bottom) / 2;
        plant.role = d->info->species[plant.species].role;
        if (box.right > box.left && box.bottom > box.top)
            p->suppressor.plants[kept++] = plant;
    }
    return kept;
}

ws_status ws_detect_image(ws_detector *detector, const ws_image *image, ws_detections *result, ws_error *err)
{
    *result = detector->found = (ws_detections){0};
    WS_TRY(ws_frame_check(&image->frame, err));
    WS_TRY(choose_plan(detector, image, err));
    plan *p = &detector->plans[0];
    detector->broken = false;
    ws_tiler_run(&p->tiler, &image->frame, run_tile, detector);
    const int count = place_in_picture(detector, p, ws_suppress(&p->suppressor, &detector->suppression));
    if (detector->broken)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the model's output is not all finite numbers; the model is damaged");
    const bool unfamiliar = !ws_recognises(&p->recogniser, &image->frame);
    for (ws_detection *at = p->suppressor.plants; unfamiliar && at < p->suppressor.plants + count; at++)
        at->crop_score = ws_maxf(at->crop_score, at->score);
    const bool shrunk =
        ws_layout_shrinks_blindly(detector->info, p->width, p->height, detector->setup.mm_per_pixel);
    int listed = 0;
    while (listed < count && p->suppressor.plants[listed].score >= (float)detector->setup.min_score)
        listed++;
    *result = detector->found = (ws_detections){.plants = p->suppressor.plants,
                                                .count = listed,
                                                .width = p->width,
                                                .height = p->height,
                                                .faint_count = count - listed,
                                                .unfamiliar = unfamiliar,
                                                .shrunk = shrunk};
    return WS_OK;
}

ws_status ws_detect_frame(ws_detector *detector, const ws_frame *frame, ws_detections *result, ws_error *err)
{
    const ws_image borrowed = {.frame = *frame, .full_width = frame->width, .full_height = frame->height};
    return ws_detect_image(detector, &borrowed, result, err);
}

ws_status ws_detector_read(const ws_detector *detector, const char *path, ws_image *image, ws_error *err)
{
    WS_TRY(
        ws_image_read(path, ws_layout_short_side(detector->info, detector->setup.mm_per_pixel), image, err));
    return ws_known_fields_check_colour(ws_model_member(detector->model, 0), image, path, err);
}

ws_status ws_detect_file(ws_detector *detector, const char *path, ws_detections *result, ws_error *err)
{
    *result = detector->found = (ws_detections){0};
    WS_TRY(ws_detector_read(detector, path, &detector->decoded, err));
    return WS_WITHIN(ws_detect_image(detector, &detector->decoded, result, err), err, "%s", path);
}

ws_status ws_detector_plants(ws_detector *detector, const ws_plant **plants, int *count, ws_error *err)
{
    ws_detected_plants *list = &detector->decided;
    const ws_status status = ws_detected_plants_decide(
        list, &detector->found, detector->info, detector->setup.min_score, detector->setup.mm_per_pixel, err);
    *plants = list->plants;
    *count = list->count;
    return status;
}
