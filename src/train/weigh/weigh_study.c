#include "train/weigh/weigh_study.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "data/sampling/weigh_augment.h"

/* No camera that weighs plants is nearer or farther, and none moves by more than this factor. */
static const double NEAREST_MM = 100, FARTHEST_MM = 6000, MOST_TRAVEL = 3;

static float canvas_for(ws_box box, bool whole, double scale)
{
    const float side = (float)scale * ws_box_longer_side(box);
    return whole ? side : ws_crop_side(WS_AUGMENT_GROWTH * side);
}

void ws_study_scale(const ws_specimens *set, int most_canvas, ws_weigh_spec *spec)
{
    const double focal_px = set->plants[0].focal_px;
    spec->scale = 1;
    for (const ws_specimen *plant = set->plants; plant < set->plants + set->count; plant++) {
        const double to_first = focal_px > 0 && plant->focal_px > 0 ? focal_px / plant->focal_px : 1;
        const double needed = canvas_for(plant->box, !plant->boxed, spec->scale * to_first);
        if (needed > most_canvas)
            spec->scale *= most_canvas / needed;
    }
    spec->focal_px = focal_px * spec->scale;
    spec->canvas = most_canvas;
}

int ws_study_canvas(const ws_specimen *const *plants, int count, int multiple)
{
    float side = 32;
    for (int i = 0; i < count; i++)
        side = fmaxf(side, canvas_for(plants[i]->patch.box, plants[i]->patch.whole, 1));
    return ws_div_up((int)side, multiple) * multiple;
}

int ws_study_short_side(const ws_specimen *const *plants, int count)
{
    for (int i = 1; i < count; i++)
        if (plants[i]->short_side_px != plants[0]->short_side_px)
            return 0;
    return plants[0]->short_side_px;
}

int ws_study_cutouts(const ws_specimen *const *plants, int count)
{
    for (int i = 0; i < count; i++)
        if (!ws_patch_lies_on_black(&plants[i]->patch))
            return 0;
    return ws_study_short_side(plants, count);
}

ws_status ws_study_depth(const ws_specimen *const *plants, int count, ws_weigh_spec *spec, ws_error *err)
{
    const ws_specimen *nearest = plants[0], *farthest = plants[0];
    for (int i = 0; i < count; i++) {
        nearest = plants[i]->patch.ground_mm < nearest->patch.ground_mm ? plants[i] : nearest;
        farthest = plants[i]->patch.ground_mm > farthest->patch.ground_mm ? plants[i] : farthest;
    }
    const double old_sum_mm = spec->near_mm + spec->far_mm;
    spec->near_mm = nearest->patch.ground_mm;
    spec->far_mm = farthest->patch.ground_mm;
    if (spec->near_mm < NEAREST_MM || spec->far_mm > FARTHEST_MM ||
        spec->far_mm > MOST_TRAVEL * spec->near_mm)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the depth is implausible for its unit: the ground would be from %.0f mm (%s) to %.0f "
                       "mm (%s) away; check depth_unit_mm in camera.json",
                       spec->near_mm, nearest->picture, spec->far_mm, farthest->picture);
    if (old_sum_mm > 0)
        spec->unit_g *= pow((spec->near_mm + spec->far_mm) / old_sum_mm, 2);
    return WS_OK;
}

double ws_study_unit_g(const ws_specimen *const *plants, int count)
{
    double grams = 0, pixels = 0;
    for (int i = 0; i < count; i++) {
        const ws_box window = ws_crop_window(&plants[i]->patch, plants[i]->patch.box);
        grams += plants[i]->grams;
        pixels += (window.right - window.left) * (window.bottom - window.top);
    }
    return grams / pixels;
}

ws_status ws_study_folds(const ws_specimen *const *plants, int count, int folds, double share, int *fold_of,
                         ws_error *err)
{
    int groups = 1;
    for (int i = 0; i < count; i++)
        groups = ws_max(groups, plants[i]->group + 1);
    int *dealt_to = calloc((size_t)groups, sizeof *dealt_to); /* a fold plus 2, or 0 before it is dealt */
    if (!dealt_to)
        return WS_FAIL_MEMORY(err);
    for (int i = 0, dealt = 0; i < count; i++) {
        int *mark = &dealt_to[plants[i]->group];
        if (*mark == 0) {
            const bool aside = lround((dealt + 1) * share) > lround(dealt * share);
            *mark = 2 + (folds > 1 ? dealt % folds : aside ? 0 : -1);
            dealt++;
        }
        fold_of[i] = *mark - 2;
    }
    free(dealt_to);
    return WS_OK;
}

ws_status ws_study_intervals(ws_estimate *estimates, const int *fold_of, int count,
                             ws_weight_interval *interval, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_estimate *others = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, sizeof *others), err);
    for (int fold = 0, done = 0; done < count; fold++) {
        int other_count = 0;
        for (int i = 0; i < count; i++)
            if (fold_of[i] != fold)
                others[other_count++] = estimates[i];
        ws_weight_interval of_others = {NAN, 0, 1, 1};
        if (other_count >= WS_FEWEST_CALIBRATION_PLANTS)
            WS_TRY(ws_weight_interval_fit(others, other_count, &of_others, err));
        for (int i = 0; i < count; i++)
            if (fold_of[i] == fold)
                estimates[i].half_width = ws_interval_half_width(&of_others, estimates[i].grams);
        done += count - other_count;
    }
    return ws_weight_interval_fit(estimates, count, interval, err);
}
