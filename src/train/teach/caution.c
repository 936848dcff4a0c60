/* The model learnt from the lesson's own beliefs, so it agrees with them even where they are wrong, and a
 * threshold that only spared the believed crop would be far too low. It is therefore never below a floor,
 * which rises when there is little evidence, and it also spares the plants that were in doubt. */
#include "train/teach/caution.h"

#include <stdarg.h>
#include <string.h>

#include "base/num.h"
#include "base/order.h"
#include "base/scope.h"
#include "train/teach/beliefs.h"
#include "vision/model/model.h"
#include "vision/segment/picture_plants.h"
#include "vision/segment/segmenter.h"

enum { ENOUGH_OF_EACH = 8 };

static const double least_odds = 40;
static const double most_odds = 2000;
/* The share of the believed crop that may be treated. Some of it is weed. */
static const double crop_share = 0.02;

/* A plant counts as treated where a quarter of its cells are. */
static void measure_plant(const ws_studied_picture *picture, int number, ws_studied_plant *plant,
                          const ws_picture_plants *found, double *values)
{
    int count = 0;
    for (int y = (int)plant->box.top; y < (int)plant->box.bottom; y++)
        for (int x = (int)plant->box.left; x < (int)plant->box.right; x++)
            if (picture->plants[y * picture->columns + x] == number)
                values[count++] = found->treated_below[y * found->options.grid.columns + x];
    plant->treated_below = (float)ws_quantile(values, count, 0.75);
}

static ws_status measure_picture(ws_lesson *lesson, ws_segmenter *segmenter,
                                 const ws_studied_picture *picture, ws_error *err)
{
    const ws_frame *frame = &picture->kept.image.frame;
    ws_probabilities grid;
    WS_TRY(ws_segment_probabilities(segmenter, frame, &grid, err));
    WS_SCOPED(ws_picture_plants_free) ws_picture_plants found = {0};
    const ws_picture_plants_options options = {grid, frame->width, frame->height, .threshold = 1,
                                               .every_threshold = true};
    WS_TRY(ws_picture_plants_init(&found, &options, err));
    WS_TRY(ws_picture_plants_find(&found, grid.values, false, err));
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    double *values = WS_TRY_ALLOC(
        ws_region_alloc(&memory, (size_t)picture->columns * (size_t)picture->rows, sizeof *values), err);
    for (int i = picture->first_plant; i < picture->first_plant + picture->plant_count; i++)
        measure_plant(picture, i, &lesson->plants[i], &found, values);
    return WS_OK;
}

static ws_status measure(ws_lesson *lesson, const ws_graph *graph, ws_error *err)
{
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_SCOPED(ws_segmenter_free_at) ws_segmenter *segmenter = NULL;
    WS_TRY(ws_model_from_graph(graph, &model, err));
    const ws_segmenter_setup setup = {lesson->pool, .scale = 1, .any_field = true};
    WS_TRY(ws_segmenter_create_on(model, &setup, &segmenter, err));
    for (int i = 0; i < lesson->picture_count; i++) {
        WS_TRY(ws_lesson_tick(lesson, (double)i / lesson->picture_count, "checking the model", err));
        WS_TRY(measure_picture(lesson, segmenter, &lesson->pictures[i], err));
    }
    return WS_OK;
}

static bool has_rows(const ws_lesson *lesson)
{
    for (int i = 0; i < lesson->plant_count; i++)
        if (lesson->plants[i].row_weight > 0)
            return true;
    return false;
}

/* 1, or more where there are no rows and few answers of one kind. */
static double thinness(const ws_lesson *lesson)
{
    const ws_lesson_state state = ws_lesson_describe(lesson);
    const int fewest = ws_max(ws_min(state.crop_answers, state.weed_answers), 1);
    return has_rows(lesson) ? 1 : fmax(1, (double)ENOUGH_OF_EACH / fewest);
}

/* What spares nearly all of the believed crop, in the pictures set aside or in the others. */
static double sparing_believed(const ws_lesson *lesson, bool aside, double *values)
{
    int count = 0;
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++)
        if (lesson->pictures[plant->picture].aside == aside && plant->cells >= WS_LEAST_SHOWN_CELLS &&
            ws_believed_class(plant) == WS_CROP && !plant->doubted)
            values[count++] = plant->treated_below;
    return count > 0 ? ws_quantile(values, count, 1 - crop_share) : 0;
}

ws_status ws_caution_choose(ws_lesson *lesson, ws_graph *model, ws_error *err)
{
    WS_TRY(measure(lesson, model, err));
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    double *values = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)lesson->plant_count, sizeof *values), err);
    double threshold = fmax(sparing_believed(lesson, false, values), sparing_believed(lesson, true, values));
    threshold = ws_threshold_with_odds(fmax(threshold, least_odds / (1 + least_odds)), thinness(lesson));
    threshold = fmin(threshold, most_odds / (1 + most_odds));
    /* A margin, so that the same plant is also spared in the next frame. */
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++)
        if (plant->answer == WS_ANSWER_CROP && (plant->looked || !plant->doubted))
            threshold = fmax(threshold, ws_threshold_with_odds(plant->treated_below, 1.5));
    ws_model_info info;
    WS_TRY(ws_metadata_read(model, &info, err));
    info.weed_threshold = lesson->threshold = fmin(threshold, 1);
    return ws_metadata_write(model, &info, err);
}

__attribute__((format(printf, 2, 3))) static void say(ws_teach_report *report, const char *format, ...)
{
    const size_t length = strlen(report->harm);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->harm + length, sizeof report->harm - length, format, arguments);
    va_end(arguments);
}

static void describe_harm(const ws_lesson *lesson, int harmed, ws_teach_report *r)
{
    if (r->plants_treated == 0)
        say(r, "It treats no plant at all, so check the taps and add more. ");
    if (r->crop_answers == 0)
        say(r, "Crop harm was not measured, because nobody named a crop plant. ");
    else
        say(r, "The model treats %d of the %d plants that were named crop. ", harmed, r->crop_answers);
    if (r->crop_answers > 0 && r->checked_crops == 0)
        say(r, "It trained on all of them, so that says nothing about other plants. ");
    else if (r->crop_answers > 0)
        say(r, "It did not train on %d of them, and treats %d of those. They helped to set its threshold. ",
            r->checked_crops, r->checked_crops_harmed);
    if (thinness(lesson) > 1)
        say(r, "With under %d answers of one kind, it is set to spare more. ", ENOUGH_OF_EACH);
    say(r, "Showing that under 2%% are harmed takes about 150 crop plants, so look over its masks on new "
           "pictures before a tool acts.");
}

ws_teach_report ws_caution_report(const ws_lesson *lesson)
{
    const ws_lesson_state state = ws_lesson_describe(lesson);
    ws_teach_report r = {state.pictures,
                         state.plants,
                         state.pictures_with_rows,
                         state.crop_answers,
                         state.weed_answers,
                         .weed_threshold = lesson->threshold,
                         .mm_per_pixel = lesson->mm_per_pixel};
    int harmed = 0;
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++) {
        const bool treated = plant->treated_below > lesson->threshold;
        const bool crop = plant->answer == WS_ANSWER_CROP, weed = plant->answer == WS_ANSWER_WEED;
        r.doubted_answers += plant->doubted;
        r.plants_treated += treated;
        harmed += crop && treated;
        if (!lesson->pictures[plant->picture].aside)
            continue;
        r.checked_crops += crop;
        r.checked_crops_harmed += crop && treated;
        r.checked_weeds += weed;
        r.checked_weeds_found += weed && treated;
    }
    describe_harm(lesson, harmed, &r);
    return r;
}
