#include "eval/tradeoff.h"

#include <stdlib.h>

#include "base/num.h"
#include "base/random.h"
#include "vision/segment/classify.h"

#define LOWEST_LOG_ODDS (-4.0)
#define LOG_ODDS_STEP 0.0625

enum { RESAMPLES = 1000, RESAMPLES_TO_MEET = 900, SEED = 1 };

double ws_level_threshold(int level)
{
    if (level == 0 || level == WS_LEVELS - 1)
        return level != 0;
    return 1 / (1 + exp(-LOWEST_LOG_ODDS - level * LOG_ODDS_STEP));
}

/* The last level whose threshold is below a positive `share`. */
static int last_level_passed(double share)
{
    const double steps = (log(share / (1 - share)) - LOWEST_LOG_ODDS) / LOG_ODDS_STEP;
    return (int)fmin(fmax(ceil(steps) - 1, 0), WS_LEVELS - 2);
}

static void count_row(const ws_classifier *classifier, const uint8_t *labels, int width, int y,
                      ws_tradeoff *image)
{
    for (int x = 0; x < width; x++) {
        if (labels[x] != WS_CROP && labels[x] != WS_WEED)
            continue;
        ws_called_weed *pixels = labels[x] == WS_CROP ? &image->crop : &image->weed;
        const double share = ws_classifier_weed_share(classifier, x, y);
        pixels->labelled++;
        if (share > 0)
            pixels->at_level[last_level_passed(share)]++;
    }
}

ws_status ws_tradeoff_count(const ws_segmentation *answer, const uint8_t *labels, ws_tradeoff *image,
                            ws_error *err)
{
    *image = (ws_tradeoff){0};
    ws_classify_options options =
        ws_classify_options_for(&answer->probabilities, answer->width, answer->height);
    options.threshold = 1; /* the margins are then the rivals themselves, negated, with no rounding */
    WS_TRY(ws_isa_choose(&options.isa, err));
    ws_classifier *classifier = NULL;
    WS_TRY(ws_classifier_create(&options, &classifier, err));
    ws_classifier_bind(classifier, answer->probabilities.values);
    for (int y = 0; y < answer->height; y++)
        count_row(classifier, labels + (size_t)y * (size_t)answer->width, answer->width, y, image);
    ws_classifier_free(classifier);
    for (int level = WS_LEVELS - 2; level >= 0; level--) {
        image->crop.at_level[level] += image->crop.at_level[level + 1];
        image->weed.at_level[level] += image->weed.at_level[level + 1];
    }
    return WS_OK;
}

static void add_pixels(ws_called_weed *sum, const ws_called_weed *more)
{
    sum->labelled += more->labelled;
    for (int level = 0; level < WS_LEVELS; level++)
        sum->at_level[level] += more->at_level[level];
}

void ws_tradeoff_add(ws_tradeoff *sum, const ws_tradeoff *image)
{
    add_pixels(&sum->crop, &image->crop);
    add_pixels(&sum->weed, &image->weed);
}

typedef struct sample {
    const ws_tradeoff *images;
    int *picks; /* indices of images, or NULL for each once */
    int count;
} sample;

static bool within_budget(const sample *drawn, int level, double budget)
{
    uint64_t labelled = 0, harmed = 0;
    for (int i = 0; i < drawn->count; i++) {
        const ws_called_weed *crop = &drawn->images[drawn->picks ? drawn->picks[i] : i].crop;
        labelled += crop->labelled;
        harmed += crop->at_level[level];
    }
    return 100 * (double)harmed <= budget * (double)labelled;
}

/* Damage never rises with the level, and the last does none. */
static int lowest_level(const sample *drawn, double budget)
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
    return lowest_level(&(sample){images, NULL, count}, budget);
}

ws_status ws_safe_level(const ws_tradeoff *images, int count, double budget, int *level, ws_error *err)
{
    const sample drawn = {images, calloc((size_t)count + 1, sizeof(int)), count};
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
    return WS_OK;
}
