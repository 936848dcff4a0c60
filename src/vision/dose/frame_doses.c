#include "vision/dose/frame_doses.h"

#include <math.h>

#include "vision/detect/detector.h"
#include "vision/weigh/weigher.h"

ws_status ws_doser_begin(ws_doser *doser, const ws_dose_setup *setup, ws_pool *pool, ws_error *err)
{
    *doser = (ws_doser){.setup = setup};
    const ws_detector_setup detecting = {.pool = pool, .min_score = setup->min_score, .one_box = true};
    if (setup->detector)
        WS_TRY(ws_detector_create_on(setup->detector, &detecting, &doser->detector, err));
    if (setup->model_count > 0)
        WS_TRY(ws_weigher_create_on(setup->models, setup->model_count, setup->views, pool, &doser->weigher,
                                    err));
    return WS_OK;
}

void ws_doser_end(ws_doser *doser)
{
    ws_detector_free(doser->detector);
    ws_weigher_free(doser->weigher);
    ws_detected_plants_free(&doser->list);
    *doser = (ws_doser){0};
}

ws_status ws_doser_decide(ws_doser *doser, const ws_detections *found, ws_error *err)
{
    const ws_model_info *info = ws_model_describe(doser->setup->detector);
    return ws_detected_plants_decide(&doser->list, found, info, ws_min_score(info, doser->setup->min_score),
                                     0, err);
}

ws_dose_plant ws_plant_to_dose(const ws_plant *plant)
{
    ws_dose_plant asked = ws_weight_to_dose(&plant->weight, plant->species,
                                            plant->verdict == WS_SPARE ? WS_ROLE_CROP : WS_ROLE_WEED);
    asked.may_be_crop = plant->verdict != WS_TREAT;
    if (plant->area_cm2 > 0)
        asked.area_m2 = plant->area_cm2 * 1e-4;
    return asked;
}

ws_status ws_doser_dose(ws_doser *doser, const ws_weigh_input *input, ws_plant *plants, int count,
                        ws_error *err)
{
    const ws_dose_setup *setup = doser->setup;
    for (int i = 0; i < count; i++) {
        plants[i].weight = (ws_weight){.outcome = WS_WEIGH_NO_DEPTH};
        if (setup->detector)
            plants[i].box = ws_box_to_weigh(plants[i].box, ws_model_describe(setup->detector), input->colour);
    }
    doser->ground_m2 = 0;
    if (doser->weigher && (input->depth || !ws_weigher_needs_depth(doser->weigher)))
        WS_TRY(ws_weigh_list(doser->weigher, input, plants, count, &doser->ground_m2, err));
    for (int i = 0; setup->product && i < count; i++) {
        ws_plant *plant = &plants[i];
        const ws_dose_plant asked = ws_plant_to_dose(plant);
        plant->dose = ws_dose_for(setup->product, &asked);
        /* The volume for the smallest spot would be an underdose. */
        if (plant->dose.l_per_ha > 0 && plant->area_cm2 == 0 && doser->ground_m2 == 0)
            plant->dose.microlitres = NAN;
    }
    return WS_OK;
}

/* A weed only where the models know it as one, or else the product does. A plant without a name is one only
 * if the models know nothing else. */
static ws_role role_of_whole(const ws_dose_setup *setup, const char *name)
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

static ws_status list_given(ws_doser *doser, const ws_frame *frame, const ws_given_plants *given,
                            ws_error *err)
{
    if (given->width > 0 && (given->width != frame->width || given->height != frame->height))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the picture is %dx%d, and its boxes are for one of %dx%d",
                       frame->width, frame->height, given->width, given->height);
    ws_detected_plants *list = &doser->list;
    WS_TRY(ws_detected_plants_reserve(list, given->count, err));
    for (; list->count < given->count; list->count++)
        list->plants[list->count] = given->plants[list->count];
    return WS_OK;
}

static ws_status list_whole(ws_doser *doser, const ws_frame *frame, const char *species, ws_error *err)
{
    if (!species && doser->setup->product && ws_weigher_knows_boxes(doser->weigher))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "nothing says which plants in it are weeds, so none can get a dose; give --detector "
                       "or --boxes, or --species if it shows one plant");
    const ws_detection whole = {.box = {0, 0, (float)frame->width, (float)frame->height},
                                .score = 1,
                                .role = role_of_whole(doser->setup, species)};
    const ws_plant plant = ws_plant_of_detection(&whole, species);
    return list_given(doser, frame, &(ws_given_plants){.plants = &plant, .count = 1}, err);
}

ws_status ws_doser_take_frame(ws_doser *doser, const ws_weigh_input *input, const ws_given_plants *given,
                              ws_error *err)
{
    doser->whole = !doser->detector && !(given && given->plants);
    if (doser->detector) {
        ws_detections found;
        WS_TRY(ws_detect_frame(doser->detector, input->colour, &found, err));
        doser->unfamiliar = found.unfamiliar;
        WS_TRY(ws_doser_decide(doser, &found, err));
    } else if (given && given->plants) {
        WS_TRY(list_given(doser, input->colour, given, err));
    } else {
        WS_TRY(list_whole(doser, input->colour, given ? given->species : doser->setup->species, err));
    }
    return ws_doser_dose(doser, input, doser->list.plants, doser->list.count, err);
}
