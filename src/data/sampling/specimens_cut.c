/* Reading each picture once, and cutting its plants out. */
#include "base/num.h"
#include "base/tasks.h"
#include "data/sampling/specimens.h"
#include "data/sampling/weigh_augment.h"
#include "vision/detect/detected_plants.h"
#include "vision/detect/detector.h"
#include "vision/weigh/rgbd_picture.h"

/* A detection is of a plant from this overlap on, as for mAP50. */
static const float MATCHING_IOU = 0.5F;

typedef struct cut_worker {
    ws_rgbd_picture rgbd;
    ws_patch_scratch scratch;
    ws_detector *detector;
} cut_worker;

typedef struct cut_job {
    ws_specimens *set;
    const ws_cutting *cutting;
    cut_worker *workers;
} cut_job;

/* Spreads the overlaps with the true box over about 50 to 100%. */
static ws_box misplaced(ws_box box, int index)
{
    ws_random random = ws_random_stream(1, (uint64_t)index);
    return ws_box_shake(box, ws_random_uniform(&random, 0.02F, 0.3F), &random);
}

static ws_weigh_target target_of(const cut_job *run, int index, const ws_frame *picture,
                                 const ws_detections *found)
{
    const ws_specimen *plant = &run->set->plants[index];
    ws_weigh_target target = {plant->box, run->set->species[plant->species].name};
    if (run->cutting->misplace && plant->boxed)
        target.box = misplaced(plant->box, index);
    if (!run->cutting->detector)
        return target;
    const ws_model_info *info = ws_model_describe(run->cutting->detector);
    target.box = (ws_box){0};
    for (const ws_detection *at = found->plants; at < found->plants + found->count; at++)
        if (!at->runner_up && ws_box_iou(at->box, plant->box) > ws_box_iou(target.box, plant->box))
            target =
                (ws_weigh_target){ws_box_to_weigh(at->box, info, picture), info->species[at->species].name};
    return target;
}

static ws_status cut_plant(const cut_job *run, cut_worker *own, int index, const ws_detections *found,
                           ws_error *err)
{
    const ws_cutting *cutting = run->cutting;
    ws_specimen *plant = &run->set->plants[index];
    const ws_weigh_target target = target_of(run, index, own->rgbd.input.colour, found);
    plant->short_side_px = ws_min(own->rgbd.colour.frame.width, own->rgbd.colour.frame.height);
    plant->iou = ws_box_iou(target.box, plant->box);
    plant->missed = plant->iou < MATCHING_IOU;
    plant->outcome = WS_WEIGH_UNKNOWN_SPECIES;
    plant->patch.head = ws_weigh_head(cutting->known, cutting->spec, target.species);
    if (plant->missed || plant->patch.head < 0)
        return WS_OK;
    WS_TRY(ws_patch_cut(cutting->spec, &own->rgbd.input, target.box, cutting->spare, &own->scratch,
                        &plant->patch, &plant->outcome, err));
    if (plant->outcome == WS_WEIGHED && cutting->spec->far_mm > 0 &&
        !ws_depth_plausible(cutting->spec, plant->patch.ground_mm))
        plant->outcome = WS_WEIGH_IMPLAUSIBLE_DEPTH;
    return WS_OK;
}

static ws_status check_depth(const ws_weigh_spec *spec, const ws_rgbd_picture *rgbd, ws_error *err)
{
    const ws_depth *depth = rgbd->input.depth;
    return WS_WITHIN(spec->far_mm > 0
                         ? ws_depth_require_plausible(spec, ws_depth_median_mm(depth), depth->unit_mm, err)
                         : WS_OK,
                     err, "%s", rgbd->depth_path.text);
}

/* A picture's first plant does the work for all of them. */
static ws_status cut_picture(void *context, int first, int thread, ws_error *err)
{
    const cut_job *run = context;
    const ws_cutting *cutting = run->cutting;
    const ws_specimen *plants = run->set->plants;
    cut_worker *own = &run->workers[thread];
    if (first > 0 && plants[first - 1].picture == plants[first].picture)
        return WS_OK;
    if (cutting->stop && atomic_load(cutting->stop))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request");
    WS_TRY(ws_rgbd_picture_read(&own->rgbd, plants[first].picture,
                                cutting->spec->depth ? WS_DEPTH_REQUIRED : WS_DEPTH_IF_PRESENT, err));
    if (cutting->spec->depth)
        WS_TRY(check_depth(cutting->spec, &own->rgbd, err));
    ws_detections found = {0};
    if (cutting->detector && !own->detector)
        WS_TRY(ws_detector_create_on(cutting->detector,
                                     &(ws_detector_setup){.min_score = cutting->min_score, .one_box = true},
                                     &own->detector, err));
    if (cutting->detector)
        WS_TRY(ws_detect_frame(own->detector, own->rgbd.input.colour, &found, err));
    for (int i = first; i < run->set->count && plants[i].picture == plants[first].picture; i++)
        WS_TRY(cut_plant(run, own, i, &found, err));
    return WS_OK;
}

ws_status ws_specimens_cut(ws_specimens *set, const ws_cutting *cutting, ws_error *err)
{
    ws_region memory = {0};
    const int threads = ws_pool_threads(cutting->pool);
    cut_job run = {set, cutting, ws_region_alloc(&memory, (size_t)threads, sizeof(cut_worker))};
    if (!run.workers)
        return WS_FAIL_MEMORY(err);
    const ws_status status = ws_tasks_run(cutting->pool, set->count, cut_picture, &run, err);
    for (cut_worker *own = run.workers; own < run.workers + threads; own++) {
        ws_rgbd_picture_free(&own->rgbd);
        ws_patch_scratch_free(&own->scratch);
        ws_detector_free(own->detector);
    }
    ws_region_free(&memory);
    return status;
}
