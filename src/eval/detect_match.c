/* Matching one image's detections with its labels, by COCO's rules: the best score chooses first, and takes
 * the free plant that it overlaps most. A crowd excuses any number of boxes that lie on it. */
#include "eval/detect_metrics.h"

#include <math.h>
#include <stdlib.h>

typedef struct truth {
    const ws_annotation *label;
    uint16_t taken; /* by level */
} truth;

bool ws_label_in_group(const ws_judging *judging, const ws_annotation *label, int group)
{
    const int species = judging->species_of[label->category];
    const ws_role role = judging->info->species[species].role;
    return group == species || group == ws_role_group(judging, role) ||
           (group == ws_damage_group(judging) && role == WS_ROLE_CROP);
}

static bool in_group(const ws_judging *judging, const ws_detection *plant, int group)
{
    if (group == plant->species)
        return true;
    return !plant->runner_up && (group == ws_role_group(judging, plant->role) ||
                                 (group == ws_damage_group(judging) && plant->role == WS_ROLE_WEED));
}

static double overlap_along(double low, double high, double start, double length)
{
    const double overlap = (high < start + length ? high : start + length) - (low > start ? low : start);
    return overlap > 0 ? overlap : 0;
}

static double iou_of(ws_box box, const ws_annotation *label)
{
    const double overlap = overlap_along(box.left, box.right, label->x, label->width) *
                           overlap_along(box.top, box.bottom, label->y, label->height);
    const double area = ((double)box.right - box.left) * ((double)box.bottom - box.top);
    return overlap > 0 ? overlap / (label->crowd ? area : area + label->width * label->height - overlap) : 0;
}

static double level_iou(int level)
{
    return 0.5 + level * ((0.95 - 0.5) / (WS_IOU_LEVELS - 1));
}

static void measure(const ws_detection *plant, const ws_annotation *label, ws_box_match *verdict)
{
    const ws_box box = plant->box;
    verdict->iou = (float)iou_of(box, label);
    if (!label->has_stem)
        return;
    verdict->stem_error = (float)hypot(plant->stem_x - label->stem_x, plant->stem_y - label->stem_y);
    verdict->centre_error =
        (float)hypot((box.left + box.right) / 2 - label->stem_x, (box.top + box.bottom) / 2 - label->stem_y);
}

static ws_box_match judge(const ws_detection *plant, truth *truths, int count)
{
    ws_box_match verdict = {.score = plant->score, .stem_error = NAN, .centre_error = NAN};
    truth *best[WS_IOU_LEVELS] = {0};
    double best_iou[WS_IOU_LEVELS] = {0};
    for (truth *other = truths; other < truths + count; other++) {
        const double iou = iou_of(plant->box, other->label);
        for (int level = 0; level < WS_IOU_LEVELS && iou >= level_iou(level); level++) {
            if (other->label->crowd) {
                verdict.excused |= 1U << level;
            } else if (!(other->taken >> level & 1) && iou >= best_iou[level]) {
                best[level] = other;
                best_iou[level] = iou;
            }
        }
    }
    for (int level = 0; level < WS_IOU_LEVELS; level++)
        if (best[level]) {
            best[level]->taken |= 1U << level;
            verdict.hits |= 1U << level;
        }
    verdict.excused &= ~verdict.hits;
    if (best[0])
        measure(plant, best[0]->label, &verdict);
    return verdict;
}

static void judge_group(const ws_judging *judging, const ws_annotated_image *labels,
                        const ws_detections *found, int group, truth *truths, ws_judged *judged)
{
    const bool by_role = group >= ws_role_group(judging, 0) && group < ws_damage_group(judging);
    int count = 0;
    for (const ws_annotation *label = labels->plants; label && label < labels->plants + labels->count;
         label++)
        if (ws_label_in_group(judging, label, group)) {
            truths[count++] = (truth){label, 0};
            judged->missed += by_role && !label->crowd;
        }
    const float least_used = fminf((float)judging->min_score, WS_RUNNER_UP_LIMIT);
    int rank = 0;
    for (const ws_detection *plant = found->plants; plant < found->plants + found->count; plant++) {
        if (!in_group(judging, plant, group) || (rank >= WS_RANKED_PER_IMAGE && plant->score < least_used))
            continue;
        ws_box_match *verdict = &judged->verdicts[judged->count++];
        *verdict = judge(plant, truths, count);
        verdict->group = group;
        verdict->rank = rank++;
        if (by_role && plant->score >= (float)judging->min_score) {
            judged->missed -= verdict->hits & 1;
            judged->false_alarms += !((verdict->hits | verdict->excused) & 1);
        }
    }
}

ws_status ws_judge_image(const ws_judging *judging, const ws_annotated_image *labels,
                         const ws_detections *found, ws_judged *judged, ws_error *err)
{
    /* A detection is in three groups at most. */
    *judged = (ws_judged){.verdicts = calloc((size_t)found->count + 1, 3 * sizeof(ws_box_match))};
    truth *truths = calloc((size_t)labels->count + 1, sizeof *truths);
    const bool room = truths && judged->verdicts;
    for (int group = 0; room && group <= ws_damage_group(judging); group++)
        judge_group(judging, labels, found, group, truths, judged);
    free(truths);
    ws_box_match *fitted =
        room ? realloc(judged->verdicts, ((size_t)judged->count + 1) * sizeof *fitted) : NULL;
    judged->verdicts = fitted ? fitted : judged->verdicts;
    return fitted ? WS_OK : WS_FAIL_MEMORY(err);
}
