#include "train/teach/rows.h"

#include "base/num.h"
#include "base/scope.h"
#include "train/teach/traits.h"

enum { LEAST_PLANTS = 5, ROUNDS = 14 };

/* The chance that a piece of crop lies clear of the rows: a stray plant, or a row that was missed. */
static const double stray_crop = 0.05;
/* All that the rows say counts as this many answers. */
static const double row_answers = 40;
/* In half widths from a row's middle. */
static const double clear_of_row = 1.3;
/* Of the plants' cover in given rows to that between them. */
static const double least_given_contrast = 1.5;

typedef enum row_place { PLACE_UNKNOWN, PLACE_IN, PLACE_BETWEEN } row_place;

/* From a cell to the nearest row's middle, in its half widths. */
static float distance_of(const ws_studied_picture *picture, int column, int row)
{
    const float side = ws_cell_side_px(picture);
    const float x = side * ((float)column + 0.5F), y = side * ((float)row + 0.5F);
    float least = INFINITY;
    for (int i = 0; i < picture->line_count; i++) {
        const ws_row_line *line = &picture->lines[i];
        const float dx = line->x[1] - line->x[0], dy = line->y[1] - line->y[0];
        const float away = fabsf(dx * (y - line->y[0]) - dy * (x - line->x[0])) / hypotf(dx, dy);
        least = ws_minf(least, 2 * away / line->width_px);
    }
    return least;
}

/* A leaf between the rows may belong to a plant in one, or to the next row beyond the picture's edge. */
static void place_plants(const ws_lesson *lesson, row_place *places, bool *reaches_row)
{
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < lesson->plant_count; i++) {
            const ws_studied_plant *plant = &lesson->plants[i];
            const ws_studied_picture *picture = &lesson->pictures[plant->picture];
            const float distance = distance_of(picture, plant->x, plant->y);
            reaches_row[plant->clump] |= distance < 1 || plant->at_edge;
            const bool clear =
                distance > clear_of_row && picture->line_count > 0 && !reaches_row[plant->clump];
            places[i] = distance < 1 ? PLACE_IN : clear ? PLACE_BETWEEN : PLACE_UNKNOWN;
        }
}

typedef struct row_tally {
    double ground[PLACE_BETWEEN + 1], plants[PLACE_BETWEEN + 1]; /* cells, by their place */
} row_tally;

static row_tally tally_of(const ws_studied_picture *pictures, int count)
{
    enum { STEP = 4 };
    row_tally tally = {{0}, {0}};
    for (const ws_studied_picture *p = pictures; p < pictures + count; p++)
        for (int y = 0; p->line_count > 0 && y < p->rows; y += STEP)
            for (int x = 0; x < p->columns; x += STEP) {
                const float distance = distance_of(p, x, y);
                const row_place place = distance < 1              ? PLACE_IN
                                        : distance > clear_of_row ? PLACE_BETWEEN
                                                                  : PLACE_UNKNOWN;
                tally.ground[place]++;
                tally.plants[place] += p->plants[y * p->columns + x] >= 0;
            }
    return tally;
}

static bool is_thinner_in_rows(row_tally t, double contrast)
{
    return t.plants[PLACE_IN] * t.ground[PLACE_BETWEEN] <
           contrast * t.plants[PLACE_BETWEEN] * t.ground[PLACE_IN];
}

void ws_rows_check_given(ws_lesson *lesson)
{
    const bool all_wrong =
        is_thinner_in_rows(tally_of(lesson->pictures, lesson->picture_count), least_given_contrast);
    for (ws_studied_picture *p = lesson->pictures; p < lesson->pictures + lesson->picture_count; p++)
        if (all_wrong || is_thinner_in_rows(tally_of(p, 1), 1)) {
            p->lines = NULL;
            p->line_count = 0;
        }
    if (all_wrong)
        ws_progress_note(&lesson->progress,
                         "The plants do not stand in the rows that were given, so those are "
                         "not used; check [rows], and drive with the camera over them");
}

/* Weeds grow anywhere, so this is also the chance that a weed stands in a row. */
static float ground_in_rows(const ws_lesson *lesson)
{
    const row_tally t = tally_of(lesson->pictures, lesson->picture_count);
    return (float)ws_limit(t.ground[PLACE_IN] / (1 + t.ground[PLACE_IN] + t.ground[PLACE_BETWEEN]), 0.05,
                           0.7);
}

ws_status ws_rows_learn(ws_lesson *lesson, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const size_t count = (size_t)lesson->plant_count;
    row_place *places = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *places), err);
    place_plants(lesson, places, WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof(bool)), err));
    const float in_row = ground_in_rows(lesson);
    const ws_trait_example labels[] = {
        [PLACE_IN] = {.target = 0, .chance = {1 - (float)stray_crop, in_row}},
        [PLACE_BETWEEN] = {.target = 1, .chance = {(float)stray_crop, 1 - in_row}}};
    ws_example_set *examples = &lesson->examples;
    float weights[WS_COUNT(labels)] = {0};
    examples->count = 0;
    for (int i = 0; i < lesson->plant_count; i += ws_plant_step(lesson)) {
        ws_trait_example *example = &examples->items[examples->count];
        *example = labels[places[i]];
        example->traits = &lesson->traits[i];
        weights[places[i]] += example->weight = ws_plant_weight(&lesson->plants[i]);
        examples->count += places[i] != PLACE_UNKNOWN;
    }
    if (weights[PLACE_IN] < LEAST_PLANTS || weights[PLACE_BETWEEN] < LEAST_PLANTS)
        return WS_OK;
    for (int i = 0; i < examples->count; i++)
        examples->items[i].weight *= 4 * (float)row_answers / (weights[PLACE_IN] + weights[PLACE_BETWEEN]);
    ws_logistic *fit = &lesson->weeds;
    ws_logistic_fit(examples, ROUNDS, fit);
    float crop = 1e-6F, weed = 1e-6F;
    for (int i = 0; i < examples->count; i++) {
        ws_studied_plant *plant = &lesson->plants[examples->items[i].traits - lesson->traits];
        plant->row_weed = ws_logistic_belief(fit, &examples->items[i]);
        plant->row_weight = ws_plant_weight(plant);
        crop += plant->row_weight * (1 - plant->row_weed);
        weed += plant->row_weight * plant->row_weed;
    }
    /* Crop and weed then count the same, however many there are of each. */
    for (ws_studied_plant *plant = lesson->plants; plant < lesson->plants + count; plant++) {
        const float as_weed = plant->row_weed / weed, sum = as_weed + (1 - plant->row_weed) / crop;
        plant->row_weed = as_weed / sum;
        plant->row_weight *= sum * (float)row_answers / 2;
    }
    return WS_OK;
}
