#include "eval/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/order.h"
#include "base/random.h"
#include "image/mask.h"

enum { RESAMPLES = 1000, SEED = 1 };

static const uint64_t weed_min_pixels[WS_WEED_SIZES] = {1, 100, 400, 1600, 6400};

static void count_pixels(const uint8_t *labels, const uint8_t *answers, size_t count, ws_tally *tally)
{
    static const uint8_t soil[16] = {0};
    for (size_t i = 0; i < count;) {
        const size_t end = count - i < sizeof soil ? count : i + sizeof soil;
        /* Most of a field is soil in both masks. */
        if (end - i == sizeof soil && memcmp(labels + i, soil, sizeof soil) == 0 &&
            memcmp(answers + i, soil, sizeof soil) == 0) {
            tally->confusion[WS_SOIL][WS_SOIL] += sizeof soil;
            i = end;
        }
        for (; i < end; i++)
            if (labels[i] < WS_CLASS_COUNT)
                tally->confusion[labels[i]][ws_min(answers[i], WS_ANSWER_UNSURE)]++;
    }
}

static uint64_t labelled_as(const ws_tally *tally, int label)
{
    const uint64_t *row = tally->confusion[label];
    return row[WS_SOIL] + row[WS_CROP] + row[WS_WEED] + row[WS_ANSWER_UNSURE];
}

static uint64_t answered_as(const ws_tally *tally, int answer)
{
    return tally->confusion[WS_SOIL][answer] + tally->confusion[WS_CROP][answer] +
           tally->confusion[WS_WEED][answer];
}

bool ws_label_region_is_hit(const ws_label_region *plant, uint64_t treated)
{
    return plant->label == WS_WEED ? 4 * treated >= plant->area : 20 * treated > plant->area;
}

static void count_plant(const ws_label_region *plant, const uint8_t *answers, ws_tally *tally)
{
    uint64_t treated = 0;
    for (size_t i = 0; i < plant->area; i++)
        treated += answers[plant->pixels[i]] == WS_WEED;
    const bool hit = ws_label_region_is_hit(plant, treated);
    tally->true_plants[plant->label] += plant->counts;
    tally->hit_plants[plant->label] += plant->counts && hit;
    if (plant->label != WS_WEED)
        return;
    int size = WS_WEED_SIZES - 1;
    while (size > 0 && plant->area < weed_min_pixels[size])
        size--;
    tally->weeds[size]++;
    tally->found[size] += hit;
}

ws_status ws_tally_image(uint8_t *labels, const uint8_t *answers, int width, int height,
                         const ws_label_region_sink *also, ws_tally *tally, ws_error *err)
{
    *tally = (ws_tally){0};
    const size_t count = (size_t)width * (size_t)height;
    count_pixels(labels, answers, count, tally);
    int *pixels =
        malloc(((size_t)(labelled_as(tally, WS_CROP) + labelled_as(tally, WS_WEED)) + 1) * sizeof *pixels);
    if (!pixels)
        return WS_FAIL_MEMORY(err);
    for (ws_class label = WS_CROP; label <= WS_WEED; label++)
        for (uint8_t *at = labels; (at = memchr(at, (int)label, count - (size_t)(at - labels))) != NULL;) {
            const size_t area = ws_mask_take_plant(labels, width, height, (int)(at - labels), pixels);
            const ws_label_region plant = {label, pixels, area,
                                           10000 * (uint64_t)area >= 3 * (uint64_t)count};
            count_plant(&plant, answers, tally);
            if (also)
                also->take(also->context, &plant);
        }
    free(pixels);
    return WS_OK;
}

double ws_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : NAN;
}

/* The mean over classes, or NaN for an image without labels. */
static double dice_of(const ws_tally *tally)
{
    double sum = 0;
    uint64_t all = 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        const uint64_t both = labelled_as(tally, c) + answered_as(tally, c);
        sum += both ? ws_percent(2 * tally->confusion[c][c], both) : 100;
        all += both;
    }
    return all ? sum / WS_CLASS_COUNT : NAN;
}

static ws_scores shares_of(const ws_tally *all)
{
    ws_scores scores = {0};
    double sum = 0;
    int present = 0;
    uint64_t pixels = 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        const uint64_t either = labelled_as(all, c) + answered_as(all, c) - all->confusion[c][c];
        scores.iou[c] = ws_percent(all->confusion[c][c], either);
        sum += either ? scores.iou[c] : 0;
        present += either != 0;
        pixels += labelled_as(all, c);
        memcpy(scores.confusion[c], all->confusion[c], sizeof scores.confusion[c]);
        scores.unsure[c] = all->confusion[c][WS_ANSWER_UNSURE];
        scores.true_plants[c] = all->true_plants[c];
        scores.hit_plants[c] = all->hit_plants[c];
    }
    const uint64_t both_soil = all->confusion[WS_SOIL][WS_SOIL];
    scores.weeds_found = ws_percent(all->hit_plants[WS_WEED], all->true_plants[WS_WEED]);
    scores.crops_harmed = ws_percent(all->hit_plants[WS_CROP], all->true_plants[WS_CROP]);
    scores.plant_iou = ws_percent(pixels + both_soil - labelled_as(all, WS_SOIL) - answered_as(all, WS_SOIL),
                                  pixels - both_soil);
    scores.miou = present ? sum / present : NAN;
    scores.weed_recall = ws_percent(all->confusion[WS_WEED][WS_WEED], labelled_as(all, WS_WEED));
    scores.weed_precision = ws_percent(all->confusion[WS_WEED][WS_WEED], answered_as(all, WS_WEED));
    scores.crop_as_weed = ws_percent(all->confusion[WS_CROP][WS_WEED], labelled_as(all, WS_CROP));
    return scores;
}

static void add_tally(ws_tally *sum, const ws_tally *tally)
{
    for (int label = 0; label < WS_CLASS_COUNT; label++) {
        for (int answer = 0; answer < WS_ANSWERS; answer++)
            sum->confusion[label][answer] += tally->confusion[label][answer];
        sum->true_plants[label] += tally->true_plants[label];
        sum->hit_plants[label] += tally->hit_plants[label];
    }
    for (int size = 0; size < WS_WEED_SIZES; size++) {
        sum->weeds[size] += tally->weeds[size];
        sum->found[size] += tally->found[size];
    }
}

ws_scores ws_scores_of(const ws_tally *tallies, int count)
{
    ws_tally all = {0};
    double dice_sum = 0;
    int images = 0;
    for (const ws_tally *tally = tallies; tally < tallies + count; tally++) {
        add_tally(&all, tally);
        const double dice = dice_of(tally);
        dice_sum += isnan(dice) ? 0 : dice;
        images += !isnan(dice);
    }
    ws_scores scores = shares_of(&all);
    for (int size = 0; size < WS_WEED_SIZES; size++)
        scores.weeds[size] = (ws_weed_size){weed_min_pixels[size], all.weeds[size], all.found[size]};
    scores.images = images;
    scores.dice_error = images ? 100 - dice_sum / images : NAN;
    return scores;
}

void ws_interval_widen(ws_interval *interval, uint64_t part, uint64_t whole)
{
    const double z2 = 1.96 * 1.96, k = (double)part, n = (double)whole;
    if (whole == 0)
        return;
    const double middle = k + z2 / 2, half = sqrt(z2 * (k * (n - k) / n + z2 / 4));
    *interval = (ws_interval){fmin(interval->low, fmax(100 * (middle - half) / (n + z2), 0)),
                              fmax(interval->high, fmin(100 * (middle + half) / (n + z2), 100))};
}

void ws_scores_add_intervals(ws_scores *scores, const ws_tally *tallies, int count)
{
    /* A resample in which a score has nothing to divide by is left out for that score. */
    double values[WS_METRICS][RESAMPLES];
    int kept[WS_METRICS] = {0};
    ws_random random = {SEED};
    /* Every resample of one image is that image, which would claim certainty. */
    for (int resample = 0; scores->images > 1 && resample < RESAMPLES; resample++) {
        ws_tally all = {0};
        for (int i = 0; i < count; i++)
            add_tally(&all, &tallies[ws_random_below(&random, count)]);
        const ws_scores drawn = shares_of(&all);
        for (int m = 0; m < WS_METRICS; m++) {
            values[m][kept[m]] = ws_metric_at(&drawn, m).value;
            kept[m] += !isnan(values[m][kept[m]]);
        }
    }
    for (int m = 0; m < WS_METRICS; m++) {
        ws_interval *interval = (ws_interval *)ws_metric_at(scores, m).interval;
        if (interval)
            *interval = kept[m] ? (ws_interval){ws_quantile(values[m], kept[m], 0.025),
                                                ws_quantile(values[m], kept[m], 0.975)}
                                : (ws_interval){NAN, NAN};
    }
    ws_interval_widen(&scores->intervals.weeds_found, scores->hit_plants[WS_WEED],
                      scores->true_plants[WS_WEED]);
    ws_interval_widen(&scores->intervals.crops_harmed, scores->hit_plants[WS_CROP],
                      scores->true_plants[WS_CROP]);
}

ws_budget_words ws_budget_check(const ws_scores *scores, double budget)
{
    ws_budget_words words;
    const char *finding = "which is too few plants to show that it keeps";
    if (scores->crops_harmed > budget)
        finding = "which is OVER";
    else if (scores->intervals.crops_harmed.high <= budget)
        finding = "which, with its whole interval, is within";
    snprintf(words.text, sizeof words.text,
             "%" PRIu64 " of %" PRIu64 " crop plants were harmed, %s the budget of %g%%.",
             scores->hit_plants[WS_CROP], scores->true_plants[WS_CROP], finding, budget);
    return words;
}

ws_metric ws_metric_at(const ws_scores *scores, int index)
{
    const ws_metric metrics[WS_METRICS] = {
        {"weeds_found", "Weeds found", scores->weeds_found, &scores->intervals.weeds_found},
        {"crops_harmed", "Crop plants harmed", scores->crops_harmed, &scores->intervals.crops_harmed},
        {"plant_iou", "Plant IoU", scores->plant_iou, &scores->intervals.plant_iou},
        {"miou", "mIoU", scores->miou, &scores->intervals.miou},
        {"soil_iou", "Soil IoU", scores->iou[WS_SOIL], NULL},
        {"crop_iou", "Crop IoU", scores->iou[WS_CROP], NULL},
        {"weed_iou", "Weed IoU", scores->iou[WS_WEED], NULL},
        {"weed_recall", "Weed recall", scores->weed_recall, &scores->intervals.weed_recall},
        {"weed_precision", "Weed precision", scores->weed_precision, &scores->intervals.weed_precision},
        {"crop_as_weed", "Crop called weed", scores->crop_as_weed, &scores->intervals.crop_as_weed},
        {"dice_error", "Dice error", scores->dice_error, NULL},
    };
    return metrics[index];
}

ws_label ws_score_label(double value, int decimals, const char *unit)
{
    ws_label label = {"-"};
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, unit);
    return label;
}

ws_label ws_interval_label(const ws_interval *interval)
{
    ws_label label = {""};
    if (interval && !isnan(interval->low))
        snprintf(label.text, sizeof label.text, "%.2f-%.2f", interval->low, interval->high);
    return label;
}

ws_label ws_weed_size_label(const ws_scores *scores, int size)
{
    ws_label label;
    const uint64_t least = scores->weeds[size].min_pixels;
    if (size + 1 < WS_WEED_SIZES)
        snprintf(label.text, sizeof label.text, "%" PRIu64 "-%" PRIu64, least,
                 scores->weeds[size + 1].min_pixels - 1);
    else
        snprintf(label.text, sizeof label.text, "%" PRIu64 " or more", least);
    return label;
}
