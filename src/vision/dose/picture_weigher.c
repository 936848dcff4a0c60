#include "vision/dose/picture_weigher.h"

#include <math.h>
#include <stdlib.h>

#include "image/depth_parts.h"
#include "vision/dose/frame_doses.h"
#include "vision/weigh/cutout.h"
#include "vision/weigh/rgbd_picture.h"

struct ws_picture_weigher {
    ws_dose_setup setup;
    ws_pool *pool;
    ws_doser doser;
    ws_detected_plants known;
    ws_rgbd_picture file;
    /* For frames. */
    bool has_camera;
    ws_rgbd_camera camera;
    ws_registration *registration;
    ws_depth registered;
};

static ws_status begin(ws_picture_weigher *weigher, const ws_picture_weigher_options *options, ws_error *err)
{
    if (options->model_count < 1)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "weighing needs a model from 'weedsight train weigh'");
    if (options->min_score != 0 && !options->detector)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a least score needs a detector");
    if (options->camera) {
        WS_TRY(ws_rgbd_camera_check(options->camera, err));
        weigher->has_camera = true;
        weigher->camera = *options->camera;
    }
    weigher->setup.views = options->views;
    weigher->setup.min_score = options->min_score;
    WS_TRY(ws_dose_setup_load(&weigher->setup, options->models, options->model_count, options->detector,
                              options->product, err));
    WS_TRY(ws_pool_create(options->threads, &weigher->pool, err));
    return ws_doser_begin(&weigher->doser, &weigher->setup, weigher->pool, err);
}

ws_status ws_picture_weigher_create(const ws_picture_weigher_options *options, ws_picture_weigher **weigher,
                                    ws_error *err)
{
    *weigher = calloc(1, sizeof **weigher);
    if (!*weigher)
        return WS_FAIL_MEMORY(err);
    return WS_OR_RELEASE(begin(*weigher, options, err), ws_picture_weigher_free, weigher);
}

void ws_picture_weigher_free(ws_picture_weigher *weigher)
{
    if (!weigher)
        return;
    ws_depth_free(&weigher->registered);
    ws_registration_free(weigher->registration);
    ws_rgbd_picture_free(&weigher->file);
    ws_detected_plants_free(&weigher->known);
    ws_doser_end(&weigher->doser);
    ws_pool_free(weigher->pool);
    ws_dose_setup_unload(&weigher->setup);
    free(weigher);
}

const ws_dose_setup *ws_picture_weigher_setup(const ws_picture_weigher *weigher)
{
    return &weigher->setup;
}

static ws_status list_known(ws_detected_plants *list, const ws_known_plants *known, ws_error *err)
{
    WS_TRY(ws_detected_plants_reserve(list, known->count, err));
    for (; list->count < known->count; list->count++) {
        const ws_known_plant *from = &known->plants[list->count];
        const ws_box box = from->box;
        if (!(fabsf(box.left) + fabsf(box.top) + fabsf(box.right) + fabsf(box.bottom) < 8 * WS_MAX_SIDE) ||
            box.right < box.left || box.bottom < box.top)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "the box of plant %d has a negative size, or is not in pixels", list->count + 1);
        const ws_detection named = {box, (box.left + box.right) / 2, (box.top + box.bottom) / 2, .score = 1,
                                    .role = from->verdict == WS_SPARE ? WS_ROLE_CROP : WS_ROLE_WEED};
        list->plants[list->count] = ws_plant_of_detection(&named, from->species);
        if (from->verdict != WS_SPARE && from->verdict != WS_TREAT)
            ws_doubt_weed(&list->plants[list->count]);
    }
    /* They may well be some detector's, and its rule spares more. */
    ws_doubt_weeds_on_crop(list->plants, list->count, WS_BOXES_DETECTED, list->scratch);
    return WS_OK;
}

static ws_status sum_doses(const ws_product *product, ws_weighed_picture *result, ws_error *err)
{
    WS_SCOPED(ws_dose_tally_free) ws_dose_tally tally = {.ground_m2 = result->ground_m2};
    for (int i = 0; i < result->count; i++) {
        const ws_dose_plant counted = ws_plant_to_dose(&result->plants[i]);
        WS_TRY(ws_dose_tally_add(&tally, &counted, &result->plants[i].dose, err));
    }
    result->doses = ws_dose_summarise(product, &tally);
    return WS_OK;
}

static ws_status weigh(ws_picture_weigher *weigher, const ws_weigh_input *input, const ws_known_plants *known,
                       ws_weighed_picture *result, ws_error *err)
{
    const ws_known_plants facts = known ? *known : (ws_known_plants){0};
    if ((weigher->setup.detector != NULL) + (facts.plants != NULL) + (facts.species != NULL) > 1)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give only one of a detector, the plants and the species");
    ws_given_plants given = {.species = facts.species};
    if (facts.plants) {
        WS_TRY(list_known(&weigher->known, &facts, err));
        given = (ws_given_plants){.plants = weigher->known.plants, .count = weigher->known.count};
    }
    ws_doser *doser = &weigher->doser;
    WS_TRY(ws_doser_take_frame(doser, input, &given, err));
    *result = (ws_weighed_picture){doser->list.plants, doser->list.count, doser->ground_m2,
                                   .unfamiliar = doser->unfamiliar};
    return weigher->setup.product ? sum_doses(weigher->setup.product, result, err) : WS_OK;
}

ws_status ws_weigh_picture_frame(ws_picture_weigher *weigher, const ws_frame *colour, const ws_depth *depth,
                                 const ws_known_plants *known, ws_weighed_picture *result, ws_error *err)
{
    *result = (ws_weighed_picture){0};
    if (!depth && ws_weigher_needs_depth(weigher->doser.weigher))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the model needs the picture's depth");
    if (depth && !weigher->has_camera)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "depth needs its camera, for the unit and the focal length");
    ws_weigh_input input = {colour, NULL, weigher->has_camera ? &weigher->camera.colour : NULL};
    ws_depth lent = {0};
    if (depth) {
        lent =
            (ws_depth){depth->values, depth->width, depth->height, .unit_mm = weigher->camera.depth_unit_mm};
        WS_TRY(ws_depth_check(&lent, err));
        input.depth = &lent;
    }
    if (depth && weigher->camera.has_depth_lens) {
        if (!weigher->registration)
            WS_TRY(ws_registration_create(&weigher->camera, &weigher->registration, err));
        WS_TRY(ws_depth_register(weigher->registration, &lent, &weigher->registered, err));
        input.depth = &weigher->registered;
    }
    WS_TRY(ws_weigh_input_check(&input, err));
    if (depth && ws_depth_median_mm(&lent) > 0)
        WS_TRY(ws_weigher_check_depth(weigher->doser.weigher, input.depth, err));
    return weigh(weigher, &input, known, result, err);
}

ws_status ws_weigh_picture_file(ws_picture_weigher *weigher, const char *path, const ws_known_plants *known,
                                ws_weighed_picture *result, ws_error *err)
{
    *result = (ws_weighed_picture){0};
    ws_rgbd_picture *file = &weigher->file;
    const ws_weigher *models = weigher->doser.weigher;
    WS_TRY(ws_rgbd_picture_read(
        file, path, ws_weigher_needs_depth(models) ? WS_DEPTH_REQUIRED : WS_DEPTH_IF_PRESENT, err));
    WS_TRY(
        WS_WITHIN(ws_weigher_check_depth(models, file->input.depth, err), err, "%s", file->depth_path.text));
    return WS_WITHIN(weigh(weigher, &file->input, known, result, err), err, "%s", path);
}
