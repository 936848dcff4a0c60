#include "eval/tradeoff.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/num.h"
#include "base/random.h"
#include "vision/segment/classify.h"
#include "vision/segment/picture_plants.h"

#define LOG_ODDS_STEP (1.0 / 32)

enum { RESAMPLES = 1000, RESAMPLES_TO_MEET = 900, SEED = 1 };

double ws_level_threshold(int level)
{
    return level == WS_LEVELS - 1 ? 1 : 1 / (1 + exp(-level * LOG_ODDS_STEP));
}

/* The last level whose threshold is below `probability`, which is above a half. */
static int last_level_passed(double probability)
{
    return (int)ws_limit(ceil(log(probability / (1 - probability)) / LOG_ODDS_STEP) - 1, 0, WS_LEVELS - 2);
}

typedef struct threshold_trace {
    ws_picture_plants found;
    ws_classifier *classifier;
    uint8_t *classes; /* the mask if every plant were treated */
    int width;
    ws_tradeoff *tradeoff;
} threshold_trace;

static void trace_plant(void *context, const ws_label_region *plant)
{
    const threshold_trace *t = context;
    uint64_t last_passed[WS_LEVELS] = {0}, treated = 0;
    float before = 0;
    for (size_t i = 0, level = 0; i < plant->area; i++) {
        const int pixel = plant->pixels[i];
        if (t->classes[pixel] != WS_WEED)
            continue;
        const float probability =
            ws_classifier_highest(t->classifier, t->found.treated_below, pixel % t->width, pixel / t->width);
        if (probability != before)
            level = (size_t)last_level_passed(before = probability);
        last_passed[level]++;
    }
    ws_treated *plants = plant->label == WS_CROP ? &t->tradeoff->crops : &t->tradeoff->weeds;
    ws_treated *pixels = plant->label == WS_CROP ? &t->tradeoff->crop_pixels : &t->tradeoff->weed_pixels;
    plants->labelled += plant->counts;
    pixels->labelled += plant->area;
    for (int level = WS_LEVELS - 1; level >= 0; level--) {
        treated += last_passed[level];
        pixels->at_level[level] += treated;
        plants->at_level[level] += plant->counts && ws_label_region_is_hit(plant, treated);
    }
}

static ws_status draw_all_treated(threshold_trace *t, const ws_segmentation *answer, ws_error *err)
{
    const ws_probabilities *cells = &answer->probabilities;
    const ws_picture_plants_options finding = {*cells, answer->width, answer->height, .threshold = 1,
                                               .every_threshold = true};
    WS_TRY(ws_picture_plants_init(&t->found, &finding, err));
    WS_TRY(ws_picture_plants_find(&t->found, cells->values, false, err));
    ws_classify_options drawing = ws_classify_options_for(cells, answer->width, answer->height);
    WS_TRY(ws_isa_choose(&drawing.isa, err));
    WS_TRY(ws_classifier_create(&drawing, &t->classifier, err));
    t->classes = WS_TRY_ALLOC(malloc((size_t)answer->width * (size_t)answer->height), err);
    ws_classifier_bind(t->classifier, cells->values, t->found.marks);
    ws_classifier_rows(t->classifier, 0, answer->height, t->classes, 0);
    return WS_OK;
}

ws_status ws_tradeoff_count(const ws_segmentation *answer, uint8_t *labels, ws_tally *tally,
                            ws_tradeoff *tradeoff, ws_error *err)
{
    *tradeoff = (ws_tradeoff){0};
    threshold_trace t = {.width = answer->width, .tradeoff = tradeoff};
    ws_status status = draw_all_treated(&t, answer, err);
    if (status == WS_OK)
        status = ws_tally_image(labels, answer->classes, answer->width, answer->height,
                                &(ws_label_region_sink){trace_plant, &t}, tally, err);
    free(t.classes);
    ws_classifier_free(t.classifier);
    ws_picture_plants_free(&t.found);
    return status;
}

static void add_treated(ws_treated *sum, const ws_treated *more)
{
    sum->labelled += more->labelled;
    for (int level = 0; level < WS_LEVELS; level++)
        sum->at_level[level] += more->at_level[level];
}

void ws_tradeoff_add(ws_tradeoff *sum, const ws_tradeoff *image)
{
    add_treated(&sum->crops, &image->crops);
    add_treated(&sum->weeds, &image->weeds);
    add_treated(&sum->crop_pixels, &image->crop_pixels);
    add_treated(&sum->weed_pixels, &image->weed_pixels);
}

typedef struct image_draw {
    const ws_tradeoff *images;
    int *picks; /* indices of images, or NULL for each once */
    int count;
} image_draw;

static bool within_budget(const image_draw *drawn, int level, double budget)
{
    uint64_t labelled = 0, harmed = 0;
    for (int i = 0; i < drawn->count; i++) {
        const ws_treated *crop = &drawn->images[drawn->picks ? drawn->picks[i] : i].crops;
        labelled += crop->labelled;
        harmed += crop->at_level[level];
    }
    return 100 * (double)harmed <= budget * (double)labelled;
}

/* Damage never rises with the level, and the last does none. */
static int lowest_level(const image_draw *drawn, double budget)
{
    int low = 0;
    for (int high = WS_LEVELS - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (within_budget(drawn, middle, budget))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int ws_budget_level(const ws_tradeoff *images, int count, double budget)
{
    return lowest_level(&(image_draw){images, NULL, count}, budget);
}

ws_status ws_safe_level(const ws_tradeoff *images, int count, double budget, int *level, ws_error *err)
{
    const image_draw drawn = {images, calloc((size_t)count + 1, sizeof(int)), count};
    if (!drawn.picks)
        return WS_FAIL_MEMORY(err);
    int first_met[WS_LEVELS] = {0};
    ws_random random = {SEED};
    for (int resample = 0; resample < RESAMPLES; resample++) {
        for (int i = 0; i < count; i++)
            drawn.picks[i] = ws_random_below(&random, count);
        first_met[lowest_level(&drawn, budget)]++;
    }
    free(drawn.picks);
    int bound = 0;
    for (int met = first_met[0]; met < RESAMPLES_TO_MEET;)
        met += first_met[++bound];
    *level = ws_max(ws_budget_level(images, count, budget), bound);
    uint64_t crops = 0;
    for (int i = 0; i < count; i++)
        crops += images[i].crops.labelled;
    if (budget * (double)crops < 100 && *level < WS_LEVELS - 1)
        *level = ws_min(*level + (int)ceil(M_LN2 / LOG_ODDS_STEP), WS_LEVELS - 2);
    return WS_OK;
}
