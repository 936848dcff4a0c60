#include "eval/detect_metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/order.h"
#include "base/random.h"
#include "eval/metrics.h"

enum { RECALL_POINTS = 101, RESAMPLES = 1000, MIN_SCORE_STEPS = 10 };

#define MIN_SCORE_STEP 0.05

typedef struct group {
    const ws_box_match *matches; /* the best first */
    size_t count;
    int *plants; /* by image */
} group;

typedef struct match_table {
    const ws_match_setup *setup;
    const ws_image_matches *matched; /* by image */
    int images;
    group *groups;
    int *draws;     /* how often each image counts */
    double *values; /* room for one for each match or resample */
} match_table;

static int compare_matches(const void *first, const void *second)
{
    const ws_box_match *a = first, *b = second;
    if (a->group != b->group)
        return a->group - b->group;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->image != b->image ? a->image - b->image : a->rank - b->rank;
}

static ws_status gather(match_table *s, const ws_annotated_image *const *labels, ws_region *memory,
                        ws_error *err)
{
    const ws_image_matches *matched = s->matched;
    const size_t groups = (size_t)ws_damage_group(s->setup) + 1, images = (size_t)s->images;
    size_t total = 0;
    for (size_t i = 0; i < images; i++)
        total += (size_t)matched[i].count;
    ws_box_match *all = ws_region_alloc(memory, total + 1, sizeof *all);
    int *plants = ws_region_alloc(memory, groups, images * sizeof *plants);
    s->groups = ws_region_alloc(memory, groups, sizeof *s->groups);
    s->draws = ws_region_alloc(memory, images, sizeof *s->draws);
    s->values = ws_region_alloc(memory, total + RESAMPLES, sizeof *s->values);
    if (!all || !plants || !s->groups || !s->draws || !s->values)
        return WS_FAIL_MEMORY(err);
    for (size_t i = 0, at = 0; i < images; i++) {
        s->draws[i] = 1;
        for (int j = 0; j < matched[i].count; j++, at++) {
            all[at] = matched[i].matches[j];
            all[at].image = (int)i;
            s->groups[all[at].group].count++;
        }
    }
    qsort(all, total, sizeof *all, compare_matches);
    for (size_t g = 0; g < groups; all += s->groups[g++].count) {
        s->groups[g].matches = all;
        s->groups[g].plants = plants + g * images;
        for (size_t i = 0; i < images; i++)
            for (const ws_annotation *label = labels[i]->plants;
                 label && label < labels[i]->plants + labels[i]->count; label++)
                s->groups[g].plants[i] += !label->crowd && ws_label_in_group(s->setup, label, (int)g);
    }
    return WS_OK;
}

static int plants_in(const match_table *s, const group *g)
{
    int plants = 0;
    for (int i = 0; i < s->images; i++)
        plants += s->draws[i] * g->plants[i];
    return plants;
}

static int weight_of(const match_table *s, const ws_box_match *match, int level)
{
    return match->rank < WS_RANKED_PER_IMAGE && !(match->excused >> level & 1) ? s->draws[match->image] : 0;
}

/* The mean, over 101 recalls, of the best precision with at least that recall. It goes from the worst score
 * up, so that the best precision so far is the one wanted. */
static double average_precision(const match_table *s, const group *g, int level)
{
    const double plants = plants_in(s, g);
    double hits = 0, listed = 0;
    for (size_t i = 0; i < g->count; i++) {
        listed += weight_of(s, &g->matches[i], level);
        hits += weight_of(s, &g->matches[i], level) * (g->matches[i].hits >> level & 1);
    }
    double best = 0, sum = 0;
    int point = RECALL_POINTS - 1;
    for (size_t i = g->count; i-- > 0 && listed > 0;) {
        for (; point > 0 && point * 0.01 > hits / plants; point--)
            sum += best;
        best = hits / listed > best ? hits / listed : best;
        listed -= weight_of(s, &g->matches[i], level);
        hits -= weight_of(s, &g->matches[i], level) * (g->matches[i].hits >> level & 1);
    }
    return plants > 0 ? 100 * (sum + (point + 1) * best) / RECALL_POINTS : NAN;
}

static ws_kind_scores scores_at(const match_table *s, const group *g, double min_score)
{
    uint64_t hits = 0, listed = 0;
    for (size_t i = 0; i < g->count && g->matches[i].score >= (float)min_score; i++) {
        hits += g->matches[i].hits & 1;
        listed += !(g->matches[i].excused & 1);
    }
    const int plants = plants_in(s, g);
    return (ws_kind_scores){.plants = plants,
                            .precision = ws_percent(hits, listed),
                            .recall = ws_percent(hits, (uint64_t)plants)};
}

static ws_kind_scores scores_of(const match_table *s, const group *g)
{
    ws_kind_scores scores = scores_at(s, g, s->setup->min_score);
    scores.ap50 = average_precision(s, g, 0);
    for (int level = 0; level < WS_IOU_LEVELS; level++)
        scores.ap50_95 += average_precision(s, g, level) / WS_IOU_LEVELS;
    return scores;
}

static double mean_ap(const match_table *s, int levels)
{
    double sum = 0;
    int count = 0;
    for (int species = 0; species < s->setup->info->species_count; species++)
        for (int level = 0; level < levels && plants_in(s, &s->groups[species]) > 0; level++, count++)
            sum += average_precision(s, &s->groups[species], level);
    return count > 0 ? sum / count : NAN;
}

/* Puts in `values` the field at `offset` of each hit that has one, in some groups. Returns how many. */
static int list_hits(const match_table *s, int first_group, int end_group, size_t offset)
{
    int count = 0;
    for (const group *g = s->groups + first_group; g < s->groups + end_group; g++)
        for (size_t i = 0; i < g->count && g->matches[i].score >= (float)s->setup->min_score; i++) {
            float value = 0;
            memcpy(&value, (const char *)&g->matches[i] + offset, sizeof value);
            if ((g->matches[i].hits & 1) && !isnan(value))
                s->values[count++] = value;
        }
    return count;
}

static ws_stem_errors stem_errors(const match_table *s, size_t offset, int *count)
{
    *count = list_hits(s, ws_role_group(s->setup, 0), ws_damage_group(s->setup), offset);
    if (*count == 0)
        return (ws_stem_errors){NAN, NAN};
    const double median = ws_quantile(s->values, *count, 0.5);
    return (ws_stem_errors){median, ws_quantile(s->values, *count, 0.9)};
}

static double mean_iou(const match_table *s)
{
    const int count = list_hits(s, 0, s->setup->info->species_count, offsetof(ws_box_match, iou));
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += s->values[i];
    return count > 0 ? 100 * sum / count : NAN;
}

static double best_min_score(const match_table *s)
{
    double best = 0, chosen = 0;
    for (int step = 0; step < MIN_SCORE_STEPS; step++) {
        const double min_score = WS_RUNNER_UP_LIMIT + step * MIN_SCORE_STEP;
        double sum = 0;
        for (ws_role role = 0; role < WS_ROLE_COUNT; role++) {
            const ws_kind_scores at = scores_at(s, &s->groups[ws_role_group(s->setup, role)], min_score);
            sum += at.recall > 0 ? at.precision * at.recall / (at.precision + at.recall) : 0;
        }
        if (step == 0 || sum > best) {
            best = sum;
            chosen = min_score;
        }
    }
    return chosen;
}

static ws_box_plant_counts count_plants(const match_table *s)
{
    ws_box_plant_counts sum = {0};
    for (int i = 0; i < s->images; i++) {
        const ws_box_plant_counts *image = &s->matched[i].plants;
        sum.weeds += s->draws[i] * image->weeds;
        sum.weeds_found += s->draws[i] * image->weeds_found;
        sum.crops += s->draws[i] * image->crops;
        sum.crops_harmed += s->draws[i] * image->crops_harmed;
    }
    return sum;
}

static double weeds_found(const match_table *s)
{
    const ws_box_plant_counts sum = count_plants(s);
    return ws_percent((uint64_t)sum.weeds_found, (uint64_t)sum.weeds);
}

static double crops_harmed(const match_table *s)
{
    const ws_box_plant_counts sum = count_plants(s);
    return ws_percent((uint64_t)sum.crops_harmed, (uint64_t)sum.crops);
}

static double map50(const match_table *s)
{
    return mean_ap(s, 1);
}

/* Leaves the draws as in its last round. */
static ws_interval resample(const match_table *s, int rounds, double (*score)(const match_table *))
{
    ws_random random = {0};
    int kept = 0;
    for (int round = 0; round < rounds; round++) {
        memset(s->draws, 0, (size_t)s->images * sizeof *s->draws);
        for (int i = 0; i < s->images; i++)
            s->draws[ws_random_below(&random, s->images)]++;
        s->values[kept] = score(s);
        kept += !isnan(s->values[kept]);
    }
    if (kept == 0)
        return (ws_interval){NAN, NAN};
    const double low = ws_quantile(s->values, kept, 0.025);
    return (ws_interval){low, ws_quantile(s->values, kept, 0.975)};
}

ws_status ws_detect_scores_of(const ws_match_setup *setup, const ws_annotated_image *const *labels,
                              const ws_image_matches *matched, int images, bool interval,
                              ws_detect_scores *scores, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    match_table *s = &(match_table){.setup = setup, .matched = matched, .images = images};
    WS_TRY(gather(s, labels, &memory, err));
    *scores = (ws_detect_scores){
        .plants = count_plants(s),
        .weeds_found = weeds_found(s),
        .crops_harmed = crops_harmed(s),
        .map50 = map50(s),
        .map50_95 = mean_ap(s, WS_IOU_LEVELS),
        .crop_as_weed = scores_at(s, &s->groups[ws_damage_group(setup)], setup->min_score).recall,
        .min_score = setup->min_score,
        .best_min_score = best_min_score(s),
        .images = s->images};
    for (int species = 0; species < setup->info->species_count; species++)
        scores->species[species] = scores_of(s, &s->groups[species]);
    for (ws_role role = 0; role < WS_ROLE_COUNT; role++)
        scores->roles[role] = scores_of(s, &s->groups[ws_role_group(setup, role)]);
    scores->mean_iou = mean_iou(s);
    scores->stem = stem_errors(s, offsetof(ws_box_match, stem_error), &scores->stems);
    scores->centre = stem_errors(s, offsetof(ws_box_match, centre_error), &scores->stems);
    /* Every resample of one image is that image, which would claim certainty. */
    const int rounds = interval && s->images > 1 ? RESAMPLES : 0;
    scores->weeds_found_interval = resample(s, rounds, weeds_found);
    scores->crops_harmed_interval = resample(s, rounds, crops_harmed);
    scores->map50_interval = resample(s, rounds, map50);
    return WS_OK;
}
