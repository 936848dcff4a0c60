#include "eval/detect_match.h"

#include <math.h>
#include <stdlib.h>

#include "vision/detect/suppress.h"

typedef struct truth {
    const ws_annotation *label;
    uint16_t taken; /* by level */
} truth;

bool ws_label_in_group(const ws_match_setup *setup, const ws_annotation *label, int group)
{
    const int species = setup->species_of[label->category];
    const ws_role role = setup->info->species[species].role;
    return group == species || group == ws_role_group(setup, role) ||
           (group == ws_damage_group(setup) && role == WS_ROLE_CROP);
}

static bool in_group(const ws_match_setup *setup, const ws_detection *plant, int group)
{
    if (group == plant->species)
        return true;
    return !plant->runner_up && (group == ws_role_group(setup, plant->role) ||
                                 (group == ws_damage_group(setup) && plant->role == WS_ROLE_WEED));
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

static void measure(const ws_detection *plant, const ws_annotation *label, ws_box_match *match)
{
    const ws_box box = plant->box;
    match->iou = (float)iou_of(box, label);
    if (!label->has_stem)
        return;
    match->stem_error = (float)hypot(plant->stem_x - label->stem_x, plant->stem_y - label->stem_y);
    match->centre_error =
        (float)hypot((box.left + box.right) / 2 - label->stem_x, (box.top + box.bottom) / 2 - label->stem_y);
}

static ws_box_match match_box(const ws_detection *plant, truth *truths, int count)
{
    ws_box_match match = {.score = plant->score, .stem_error = NAN, .centre_error = NAN};
    truth *best[WS_IOU_LEVELS] = {0};
    double best_iou[WS_IOU_LEVELS] = {0};
    for (truth *other = truths; other < truths + count; other++) {
        const double iou = iou_of(plant->box, other->label);
        for (int level = 0; level < WS_IOU_LEVELS && iou >= level_iou(level); level++) {
            if (other->label->crowd) {
                match.excused |= 1U << level;
            } else if (!(other->taken >> level & 1) && iou >= best_iou[level]) {
                best[level] = other;
                best_iou[level] = iou;
            }
        }
    }
    for (int level = 0; level < WS_IOU_LEVELS; level++)
        if (best[level]) {
            best[level]->taken |= 1U << level;
            match.hits |= 1U << level;
        }
    match.excused &= ~match.hits;
    if (best[0])
        measure(plant, best[0]->label, &match);
    return match;
}

/* Returns how many there are, and adds those that are no crowd to `plants`. */
static int list_truths(const ws_match_setup *setup, const ws_annotated_image *labels, int group,
                       truth *truths, int *plants)
{
    int count = 0;
    for (int i = 0; i < labels->count; i++)
        if (ws_label_in_group(setup, &labels->plants[i], group)) {
            truths[count++] = (truth){&labels->plants[i], 0};
            *plants += !labels->plants[i].crowd;
        }
    return count;
}

static ws_box_plant_counts count_plants(const ws_match_setup *setup, const ws_annotated_image *labels,
                                        const ws_detected_plants *decided, truth *weeds)
{
    ws_box_plant_counts counts = {0};
    const int weed_count =
        list_truths(setup, labels, ws_role_group(setup, WS_ROLE_WEED), weeds, &counts.weeds);
    truth *crops = weeds + weed_count;
    const int crop_count =
        list_truths(setup, labels, ws_role_group(setup, WS_ROLE_CROP), crops, &counts.crops);
    for (const ws_plant *plant = decided->plants; plant < decided->plants + decided->count; plant++) {
        if (plant->verdict != WS_TREAT)
            continue;
        const bool on_weed = match_box(&(ws_detection){.box = plant->box}, weeds, weed_count).hits & 1;
        counts.weeds_found += on_weed;
        for (truth *crop = crops; crop < crops + crop_count; crop++) {
            const ws_box box = ws_annotation_box(crop->label);
            const float twice_overlap = 2 * ws_box_overlap(plant->box, box);
            const bool harms =
                twice_overlap > ws_box_area(box) || (!on_weed && twice_overlap > plant->area_px);
            counts.crops_harmed += harms && !crop->taken && !crop->label->crowd;
            crop->taken |= harms;
        }
    }
    return counts;
}

static void match_group(const ws_match_setup *setup, const ws_annotated_image *labels,
                        const ws_detections *found, int group, truth *truths, ws_image_matches *matched)
{
    const bool by_role = group >= ws_role_group(setup, 0) && group < ws_damage_group(setup);
    int plants = 0;
    const int count = list_truths(setup, labels, group, truths, &plants);
    matched->missed += by_role ? plants : 0;
    const float least_used = fminf((float)setup->min_score, WS_RUNNER_UP_LIMIT);
    int rank = 0;
    for (const ws_detection *plant = found->plants; plant < found->plants + found->count; plant++) {
        if (!in_group(setup, plant, group) || (rank >= WS_RANKED_PER_IMAGE && plant->score < least_used))
            continue;
        ws_box_match *match = &matched->matches[matched->count++];
        *match = match_box(plant, truths, count);
        match->group = group;
        match->rank = rank++;
        if (by_role && plant->score >= (float)setup->min_score) {
            matched->missed -= match->hits & 1;
            matched->false_alarms += !((match->hits | match->excused) & 1);
        }
    }
}

ws_status ws_match_image(const ws_match_setup *setup, const ws_annotated_image *labels,
                         const ws_detections *found, const ws_detected_plants *decided,
                         ws_image_matches *matched, ws_error *err)
{
    /* A detection is in three groups at most. */
    *matched = (ws_image_matches){.matches = calloc((size_t)found->count + 1, 3 * sizeof(ws_box_match))};
    truth *truths = calloc((size_t)labels->count + 1, sizeof *truths);
    const bool room = truths && matched->matches;
    for (int group = 0; room && group <= ws_damage_group(setup); group++)
        match_group(setup, labels, found, group, truths, matched);
    if (room)
        matched->plants = count_plants(setup, labels, decided, truths);
    free(truths);
    ws_box_match *fitted =
        room ? realloc(matched->matches, ((size_t)matched->count + 1) * sizeof *fitted) : NULL;
    matched->matches = fitted ? fitted : matched->matches;
    return fitted ? WS_OK : WS_FAIL_MEMORY(err);
}
