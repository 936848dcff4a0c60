#include "eval/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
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
                tally->confusion[labels[i]][answers[i]]++;
    }
}

static uint64_t labelled_as(const uint64_t confusion[][WS_CLASS_COUNT], int label)
{
    return confusion[label][WS_SOIL] + confusion[label][WS_CROP] + confusion[label][WS_WEED];
}

static uint64_t answered_as(const uint64_t confusion[][WS_CLASS_COUNT], int answer)
{
    return confusion[WS_SOIL][answer] + confusion[WS_CROP][answer] + confusion[WS_WEED][answer];
}

ws_status ws_tally_image(uint8_t *labels, const uint8_t *answers, int width, int height, ws_tally *tally,
                         ws_error *err)
{
    *tally = (ws_tally){0};
    const size_t count = (size_t)width * (size_t)height;
    count_pixels(labels, answers, count, tally);
    const uint64_t weed_pixels = labelled_as(((const ws_tally *)tally)->confusion, WS_WEED);
    int *pixels = malloc(((size_t)weed_pixels + 1) * sizeof *pixels);
    if (!pixels)
        return WS_FAIL_MEMORY(err);
    for (uint8_t *at = labels; (at = memchr(at, WS_WEED, count - (size_t)(at - labels))) != NULL;) {
        const size_t area = ws_mask_take_plant(labels, width, height, (int)(at - labels), pixels);
        size_t hits = 0;
        for (size_t i = 0; i < area; i++)
            hits += answers[pixels[i]] == WS_WEED;
        int size = WS_WEED_SIZES - 1;
        while (size > 0 && area < weed_min_pixels[size])
            size--;
        tally->weeds[size]++;
        tally->found[size] += 2 * hits >= area;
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
        const uint64_t both = labelled_as(tally->confusion, c) + answered_as(tally->confusion, c);
        sum += both ? ws_percent(2 * tally->confusion[c][c], both) : 100;
        all += both;
    }
    return all ? sum / WS_CLASS_COUNT : NAN;
}

static void derive_shares(ws_scores *scores)
{
    const uint64_t(*confusion)[WS_CLASS_COUNT] = ((const ws_scores *)scores)->confusion;
    double sum = 0;
    int present = 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        const uint64_t either = labelled_as(confusion, c) + answered_as(confusion, c) - confusion[c][c];
        scores->iou[c] = ws_percent(confusion[c][c], either);
        sum += either ? scores->iou[c] : 0;
        present += either != 0;
    }
    scores->miou = present ? sum / present : NAN;
    scores->weed_recall = ws_percent(confusion[WS_WEED][WS_WEED], labelled_as(confusion, WS_WEED));
    scores->weed_precision = ws_percent(confusion[WS_WEED][WS_WEED], answered_as(confusion, WS_WEED));
    scores->crop_as_weed = ws_percent(confusion[WS_CROP][WS_WEED], labelled_as(confusion, WS_CROP));
}

static void add_confusion(ws_scores *scores, const ws_tally *tally)
{
    for (int label = 0; label < WS_CLASS_COUNT; label++)
        for (int answer = 0; answer < WS_CLASS_COUNT; answer++)
            scores->confusion[label][answer] += tally->confusion[label][answer];
}

ws_scores ws_scores_of(const ws_tally *tallies, int count)
{
    ws_scores scores = {0};
    double dice_sum = 0;
    for (const ws_tally *tally = tallies; tally < tallies + count; tally++) {
        add_confusion(&scores, tally);
        for (int size = 0; size < WS_WEED_SIZES; size++) {
            scores.weeds[size].weeds += tally->weeds[size];
            scores.weeds[size].found += tally->found[size];
        }
        const double dice = dice_of(tally);
        dice_sum += isnan(dice) ? 0 : dice;
        scores.images += !isnan(dice);
    }
    for (int size = 0; size < WS_WEED_SIZES; size++)
        scores.weeds[size].min_pixels = weed_min_pixels[size];
    scores.dice_error = scores.images ? 100 - dice_sum / scores.images : NAN;
    derive_shares(&scores);
    return scores;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of the score at `offset` in ws_scores. Resamples in which it has nothing to divide by are left out. */
static ws_interval interval_of(size_t offset, const ws_tally *tallies, int count)
{
    double values[RESAMPLES];
    size_t kept = 0;
    ws_random random = {SEED};
    for (int resample = 0; resample < RESAMPLES; resample++) {
        ws_scores drawn = {0};
        for (int i = 0; i < count; i++)
            add_confusion(&drawn, &tallies[ws_random_below(&random, count)]);
        derive_shares(&drawn);
        memcpy(&values[kept], (const char *)&drawn + offset, sizeof *values);
        kept += !isnan(values[kept]);
    }
    if (kept == 0)
        return (ws_interval){NAN, NAN};
    qsort(values, kept, sizeof *values, compare_doubles);
    const size_t tail = kept / 40;
    return (ws_interval){values[tail], values[kept - 1 - tail]};
}

void ws_scores_add_intervals(ws_scores *scores, const ws_tally *tallies, int count)
{
    /* Every resample of one image is that image, which would claim certainty. */
    const int drawn = scores->images > 1 ? count : 0;
    scores->intervals.miou = interval_of(offsetof(ws_scores, miou), tallies, drawn);
    scores->intervals.weed_recall = interval_of(offsetof(ws_scores, weed_recall), tallies, drawn);
    scores->intervals.weed_precision = interval_of(offsetof(ws_scores, weed_precision), tallies, drawn);
    scores->intervals.crop_as_weed = interval_of(offsetof(ws_scores, crop_as_weed), tallies, drawn);
}

ws_metric ws_metric_at(const ws_scores *scores, int index)
{
    const ws_metric metrics[WS_METRICS] = {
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
