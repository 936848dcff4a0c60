#include "vision/dose/frame_doses.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/draw.h"
#include "image/resample.h"
#include "vision/detect/detector.h"
#include "vision/detect/suppress.h"
#include "vision/detect/targets.h"
#include "vision/weigh/weigher.h"

enum { LEGIBLE_SIDE = 384 };

ws_status ws_survey_begin(ws_survey *survey, const ws_survey_setup *setup, ws_pool *pool, ws_error *err)
{
    *survey = (ws_survey){.setup = *setup};
    if (setup->detector) {
        survey->setup.min_score = ws_min_score(ws_model_describe(setup->detector), setup->min_score);
        const ws_detector_setup detecting = {
            .pool = pool, .min_score = ws_doubting_score(survey->setup.min_score), .one_box = true};
        WS_TRY(ws_detector_create_on(setup->detector, &detecting, &survey->detector, err));
    }
    return ws_weigher_create_on(setup->models, setup->model_count, setup->views, pool, &survey->weigher, err);
}

static void release_arrays(ws_survey *survey)
{
    free(survey->plants);
    free(survey->targets);
    free(survey->weights);
}

void ws_survey_end(ws_survey *survey)
{
    ws_detector_free(survey->detector);
    ws_weigher_free(survey->weigher);
    release_arrays(survey);
    *survey = (ws_survey){0};
}

/* Empties the list. */
static ws_status make_room(ws_survey *survey, int count, ws_error *err)
{
    survey->count = 0;
    if (count < survey->capacity)
        return WS_OK;
    release_arrays(survey);
    const size_t room = 2 * (size_t)count + 16;
    survey->plants = calloc(room, sizeof *survey->plants);
    survey->targets = calloc(room, sizeof *survey->targets);
    survey->weights = calloc(room, sizeof *survey->weights);
    survey->capacity = survey->plants && survey->targets && survey->weights ? (int)room : 0;
    return survey->capacity > 0 ? WS_OK : WS_FAIL_MEMORY(err);
}

/* A weed's box that is much the same as a crop plant's shows that plant. A detector may also take one leaf of
 * it for a weed, which labels do not. */
static void spare_weeds_on(ws_survey *survey, ws_box crop, bool detected)
{
    for (ws_surveyed *plant = survey->plants; plant < survey->plants + survey->count; plant++) {
        const ws_box box = plant->target.box;
        plant->may_be_crop |=
            detected ? 2 * ws_box_overlap(box, crop) > ws_box_area(box) : ws_box_iou(box, crop) > 0.5F;
    }
}

static ws_status list_detected(ws_survey *survey, const ws_frame *frame, ws_error *err)
{
    ws_detections found;
    WS_TRY(ws_detect_frame(survey->detector, frame, &found, err));
    WS_TRY(make_room(survey, found.count, err));
    const ws_model_info *info = ws_model_describe(survey->setup.detector);
    const float min_score = (float)survey->setup.min_score;
    for (const ws_detection *at = found.plants; at < found.plants + found.count; at++)
        if (!at->runner_up && at->score >= min_score)
            survey->plants[survey->count++] =
                (ws_surveyed){.target = ws_target_of(at, info, frame), .role = at->role};
    for (const ws_detection *at = found.plants; at < found.plants + found.count; at++)
        if (!at->runner_up && ws_may_be_crop(at, min_score))
            spare_weeds_on(survey, at->box, true);
    return WS_OK;
}

/* A weed only where the models know it as one, or else the product does. A plant without a name is one only
 * if the models know nothing else. */
static ws_role role_of_whole(const ws_survey_setup *setup, const char *name)
{
    int weeds = 0, crops = 0;
    for (int m = 0; m < setup->model_count; m++) {
        const ws_model_info *info = ws_model_describe(setup->models[m]);
        const int named = name ? ws_weigh_species_index(info, name) : -1;
        for (int i = 0; i < info->species_count; i++)
            if (!name || i == named)
                ++*(info->species[i].role == WS_ROLE_WEED ? &weeds : &crops);
    }
    weeds += name && setup->product && ws_product_covers(setup->product, name);
    return weeds > 0 && crops == 0 ? WS_ROLE_WEED : WS_ROLE_CROP;
}

static ws_status list_plants(ws_survey *survey, const ws_frame *frame, const ws_given_plants *given,
                             ws_error *err)
{
    if (survey->detector)
        return list_detected(survey, frame, err);
    const char *species = given ? given->species : survey->setup.species;
    survey->whole = !given || !given->plants;
    if (survey->whole && !species && survey->setup.product && ws_weigher_knows_boxes(survey->weigher))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "nothing says which plants in it are weeds, so none can get a dose; give --detector "
                       "or --boxes, or --species if it shows one plant");
    const ws_surveyed whole = {.target = {{0, 0, (float)frame->width, (float)frame->height}, species},
                               .role = role_of_whole(&survey->setup, species)};
    const ws_given_plants listed = survey->whole ? (ws_given_plants){.plants = &whole, .count = 1} : *given;
    if (listed.width > 0 && (listed.width != frame->width || listed.height != frame->height))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the picture is %dx%d, and its boxes are for one of %dx%d",
                       frame->width, frame->height, listed.width, listed.height);
    WS_TRY(make_room(survey, listed.count, err));
    for (; survey->count < listed.count; survey->count++)
        survey->plants[survey->count] = listed.plants[survey->count];
    for (const ws_surveyed *at = listed.plants; at < listed.plants + listed.count; at++)
        if (at->role == WS_ROLE_CROP || at->may_be_crop)
            spare_weeds_on(survey, at->target.box, listed.detected);
    return WS_OK;
}

ws_status ws_survey_frame(ws_survey *survey, const ws_weigh_input *input, const ws_given_plants *given,
                          ws_error *err)
{
    WS_TRY(list_plants(survey, input->colour, given, err));
    for (int i = 0; i < survey->count; i++)
        survey->targets[i] = survey->plants[i].target;
    WS_TRY(ws_weigh_plants(survey->weigher, input, survey->targets, survey->count, survey->weights, err));
    survey->ground_m2 = ws_weigher_ground_m2(survey->weigher);
    for (int i = 0; i < survey->count; i++) {
        ws_surveyed *plant = &survey->plants[i];
        plant->weight = survey->weights[i];
        ws_dose_plant asked = ws_weight_to_dose(&plant->weight, plant->target.species, plant->role);
        asked.may_be_crop = plant->may_be_crop;
        plant->dose = survey->setup.product ? ws_dose_for(survey->setup.product, &asked) : (ws_dose){0};
        /* The volume for the smallest spot would be an underdose. */
        if (plant->dose.l_per_ha > 0 && survey->ground_m2 == 0)
            plant->dose.microlitres = NAN;
    }
    return WS_OK;
}

/* Each species that can be weighed has a colour, and the other weeds share the next. */
static ws_ink ink_of(const ws_survey_setup *setup, const ws_surveyed *plant)
{
    int before = 0, index = -1;
    for (int m = 0; plant->target.species && index < 0 && m < setup->model_count; m++) {
        const ws_model_info *info = ws_model_describe(setup->models[m]);
        index = ws_weigh_species_index(info, plant->target.species);
        before += index < 0 ? info->species_count : index;
    }
    return ws_ink_for(plant->role == WS_ROLE_CROP, before);
}

static void draw_caption(const ws_surveyed *plant, float zoom, ws_ink ink, ws_image *overlay)
{
    const double grams = plant->weight.grams;
    char weight[32] = "", dose[32] = "", text[128];
    if (plant->weight.outcome == WS_WEIGHED)
        snprintf(weight, sizeof weight, " %.*f g", grams < 1 ? 2 : grams < 100, grams);
    if (plant->dose.l_per_ha > 0)
        snprintf(dose, sizeof dose, " %.3g L/ha%s", plant->dose.l_per_ha, plant->dose.flagged ? "!" : "");
    else if (plant->dose.basis == WS_DOSE_MAY_BE_CROP)
        snprintf(dose, sizeof dose, " spared");
    snprintf(text, sizeof text, "%.60s%s%s", plant->target.species ? plant->target.species : "plant", weight,
             dose);
    ws_draw_label(overlay, zoom * plant->target.box.left, zoom * plant->target.box.top, text, ink);
}

ws_status ws_survey_draw(const ws_survey *survey, const ws_frame *frame, ws_image *overlay, ws_error *err)
{
    const int times = ws_div_up(LEGIBLE_SIDE, ws_max(frame->width, frame->height));
    const float zoom = (float)times;
    WS_TRY(ws_image_resize(frame, times * frame->width, times * frame->height, overlay, err));
    for (const ws_surveyed *plant = survey->plants; plant < survey->plants + survey->count; plant++) {
        const ws_box box = plant->target.box;
        ws_draw_box(overlay, zoom * box.left, zoom * box.top, zoom * (box.right - box.left),
                    zoom * (box.bottom - box.top), ink_of(&survey->setup, plant));
    }
    for (int i = 0; i < survey->count; i++)
        draw_caption(&survey->plants[i], zoom, ink_of(&survey->setup, &survey->plants[i]), overlay);
    return WS_OK;
}
