#include "eval/weigh_scores.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"

enum { SIZE_STAGES = 6, IOU_BANDS = 5, ENOUGH_FOR_A_SLOPE = 60 };

/* A plant counts as uncovered up to this share, and as much covered from the second. */
static const double COVER_LIMITS[] = {0, 0.25};

static double log_error(const ws_estimate *estimate)
{
    return fabs(log(estimate->grams / estimate->true_grams));
}

ws_weight_scores ws_weight_scores_of(const ws_estimate *estimates, int count)
{
    double mean_g = 0, squares = 0, variation = 0, relative = 0, bias = 0, inside = 0;
    for (int i = 0; i < count; i++)
        mean_g += estimates[i].true_grams / count;
    for (const ws_estimate *at = estimates; at < estimates + count; at++) {
        const double error = at->grams - at->true_grams;
        squares += error * error;
        variation += (at->true_grams - mean_g) * (at->true_grams - mean_g);
        relative += fabs(error) / at->true_grams;
        bias += error / at->true_grams;
        inside += isnan(at->half_width) ? NAN : (double)(log_error(at) <= at->half_width);
    }
    const double each = count > 0 ? 1.0 / count : NAN;
    return (ws_weight_scores){count,
                              sqrt(squares * each),
                              variation > 1e-12 * mean_g * mean_g ? 1 - squares / variation : NAN,
                              100 * relative * each,
                              100 * bias * each,
                              100 * inside * each};
}

/* An estimate with the number that it is sorted by. */
typedef struct ranked {
    double rank;
    ws_estimate estimate;
} ranked;

static int by_rank(const void *a, const void *b)
{
    const double one = ((const ranked *)a)->rank, other = ((const ranked *)b)->rank;
    return (one > other) - (one < other);
}

/* Negative for a plant that is in no group. */
static double rank_of(const ws_estimate *estimate, ws_breakdown by)
{
    if (by == WS_BY_SPECIES)
        return estimate->species;
    if (by == WS_BY_SIZE)
        return estimate->true_grams;
    if (by == WS_BY_COVER)
        return estimate->covered < 0
                   ? -1
                   : (estimate->covered > COVER_LIMITS[0]) + (estimate->covered > COVER_LIMITS[1]);
    return ws_clamp((int)((1 - estimate->iou) * 10), 0, IOU_BANDS - 1);
}

static void label_group(ws_weight_group *group, const ranked *first, const ranked *last, ws_breakdown by,
                        const ws_species *species)
{
    static const char *const covers[] = {"uncovered", "up to 25% covered", "over 25% covered"};
    if (by == WS_BY_SIZE)
        snprintf(group->label, sizeof group->label, "%.3g to %.3g g", first->rank, last->rank);
    else if (by == WS_BY_IOU)
        snprintf(group->label, sizeof group->label, "%.0f to %.0f%%", 90 - 10 * first->rank,
                 100 - 10 * first->rank);
    else
        snprintf(group->label, sizeof group->label, "%s",
                 by == WS_BY_COVER ? covers[(int)first->rank] : species[(int)first->rank].name);
}

ws_status ws_weight_groups_of(const ws_estimate *estimates, int count, ws_breakdown by,
                              const ws_species *species, ws_region *memory, ws_weight_groups *groups,
                              ws_error *err)
{
    ranked *sorted = ws_region_alloc(memory, (size_t)count + 1, sizeof *sorted);
    ws_estimate *members = ws_region_alloc(memory, (size_t)count + 1, sizeof *members);
    *groups = (ws_weight_groups){ws_region_alloc(memory, WS_MAX_SPECIES, sizeof(ws_weight_group)), 0};
    if (!sorted || !members || !groups->groups)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < count; i++)
        sorted[i] = (ranked){rank_of(&estimates[i], by), estimates[i]};
    qsort(sorted, (size_t)count, sizeof *sorted, by_rank);
    for (int first = 0, end = 0; first < count; first = end) {
        const int64_t stage = (int64_t)first * SIZE_STAGES / count;
        for (; end < count && (by == WS_BY_SIZE ? (int64_t)end * SIZE_STAGES / count == stage
                                                : sorted[end].rank == sorted[first].rank);
             end++)
            members[end - first] = sorted[end].estimate;
        if (sorted[first].rank < 0)
            continue;
        ws_weight_group *group = &groups->groups[groups->count++];
        group->scores = ws_weight_scores_of(members, end - first);
        label_group(group, &sorted[first], &sorted[end - 1], by, species);
    }
    return WS_OK;
}

/* How the error's size goes with the estimate, from the lighter half to the heavier. */
static double error_slope(const ranked *by_grams, int count)
{
    double errors[2] = {1e-9, 1e-9}, sizes[2] = {0};
    const int half = count / 2;
    for (int i = 0; i < 2 * half; i++) {
        errors[i >= half] += log_error(&by_grams[i].estimate);
        sizes[i >= half] += log(by_grams[i].rank) / half;
    }
    return fmax(-0.5, fmin(0.5, log(errors[1] / errors[0]) / fmax(sizes[1] - sizes[0], 0.5)));
}

ws_status ws_weight_interval_fit(const ws_estimate *estimates, int count, ws_weight_interval *interval,
                                 ws_error *err)
{
    if (count < WS_FEWEST_CALIBRATION_PLANTS)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "a 90%% interval needs %d plants that were not trained on, and there are %d; weigh more plants",
            WS_FEWEST_CALIBRATION_PLANTS, count);
    ranked *sorted = WS_TRY_ALLOC(calloc((size_t)count, sizeof *sorted), err);
    for (int i = 0; i < count; i++)
        sorted[i] = (ranked){estimates[i].grams, estimates[i]};
    qsort(sorted, (size_t)count, sizeof *sorted, by_rank);
    *interval = (ws_weight_interval){1, count >= ENOUGH_FOR_A_SLOPE ? error_slope(sorted, count) : 0,
                                     sorted[0].rank, sorted[count - 1].rank};
    for (ranked *at = sorted; at < sorted + count; at++)
        at->rank = log_error(&at->estimate) / ws_interval_half_width(interval, at->estimate.grams);
    qsort(sorted, (size_t)count, sizeof *sorted, by_rank);
    interval->width = fmin(sorted[ws_div_up(9 * (count + 1), 10) - 1].rank, 1e3);
    free(sorted);
    return WS_OK;
}

void ws_quadratic_add(ws_quadratic *fit, double area, double grams)
{
    for (int i = 0; i < WS_COUNT(fit->powers); i++)
        fit->powers[i] += pow(area, i);
    for (int i = 0; i < WS_COUNT(fit->moments); i++)
        fit->moments[i] += pow(area, i) * grams;
}

double ws_quadratic_at(const ws_quadratic *fit, double area)
{
    double rows[3][4];
    for (int r = 0; r < 3; r++) {
        memcpy(rows[r], fit->powers + r, 3 * sizeof(double));
        rows[r][3] = fit->moments[r];
    }
    /* A power that the areas cannot tell from the lower ones is left out. */
    int terms = 0;
    for (; terms < 3 && rows[terms][terms] > 1e-9 * fit->powers[2 * terms]; terms++)
        for (int r = 0; r < 3; r++) {
            const double factor = r == terms ? 0 : rows[r][terms] / rows[terms][terms];
            for (int c = 0; c < 4; c++)
                rows[r][c] -= factor * rows[terms][c];
        }
    double grams = 0;
    for (int i = 0; i < terms; i++)
        grams += rows[i][3] / rows[i][i] * pow(area, i);
    return fmax(grams, 0);
}
