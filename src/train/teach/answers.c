#include "train/teach/answers.h"

#include "base/num.h"
#include "train/teach/beliefs.h"

/* In cells. A finger is not exact, and neither is an outline. */
enum { TAP_REACH = 3, MOST_NOTES = 5 };

static int nearest_plant(const ws_lesson *lesson, int number, float x, float y, int reach)
{
    if (number < 0 || number >= lesson->picture_count)
        return -1;
    const ws_studied_picture *picture = &lesson->pictures[number];
    const ws_image *image = &picture->kept.image;
    if (!(x >= 0 && y >= 0 && x <= (float)image->full_width && y <= (float)image->full_height))
        return -1;
    const int column = (int)(x / ws_cell_side_px(picture)), row = (int)(y / ws_cell_side_px(picture));
    int plant = -1, nearest = reach * reach + 1;
    for (int r = ws_max(row - reach, 0); r <= ws_min(row + reach, picture->rows - 1); r++)
        for (int c = ws_max(column - reach, 0); c <= ws_min(column + reach, picture->columns - 1); c++) {
            const int distance = (r - row) * (r - row) + (c - column) * (c - column);
            if (picture->plants[r * picture->columns + c] >= 0 && distance < nearest) {
                nearest = distance;
                plant = picture->plants[r * picture->columns + c];
            }
        }
    return plant;
}

int ws_lesson_plant_at(const ws_lesson *lesson, int picture, float x, float y)
{
    return nearest_plant(lesson, picture, x, y, TAP_REACH);
}

/* Where taps disagree, the one that risks least holds. */
static const int caution_of[] = {
    [WS_ANSWER_SKIP] = 1, [WS_ANSWER_WEED] = 2, [WS_ANSWER_NOT_A_PLANT] = 3, [WS_ANSWER_CROP] = 4};

static void learn_from_taps(ws_lesson *lesson)
{
    for (int i = 0; i < lesson->plant_count; i++) {
        lesson->plants[i].answer = WS_ANSWER_NONE;
        lesson->plants[i].looked = false;
    }
    for (int i = 0; i < lesson->taps.count; i++) {
        const ws_plant_tap *tap = &lesson->taps.taps[i];
        if (tap->plant < 0 || tap->replaced_by >= 0)
            continue;
        ws_studied_plant *plant = &lesson->plants[tap->plant];
        plant->looked |= tap->last_look;
        if (caution_of[tap->answer] > caution_of[plant->answer])
            plant->answer = tap->answer;
    }
    ws_beliefs_update(lesson);
}

static int picture_of(const ws_lesson *lesson, const ws_plant_tap *tap)
{
    for (int i = 0; i < lesson->picture_count; i++)
        if (lesson->pictures[i].source == tap->source && lesson->pictures[i].frame == tap->frame)
            return i;
    return -1;
}

static ws_status place_tap(ws_lesson *lesson, ws_plant_tap *tap, int picture, ws_error *err)
{
    const ws_image *image = &lesson->pictures[picture].kept.image;
    if (tap->x < 0 || tap->y < 0 || tap->x > image->full_width || tap->y > image->full_height)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: line %d: the tap at %g, %g is outside %s, which is %dx%d; count pixels from the top "
            "left of the upright picture, at its full size",
            lesson->options.taps, tap->line, tap->x, tap->y, tap->image, image->full_width,
            image->full_height);
    /* A tap on soil beside a plant means the soil. */
    tap->plant = nearest_plant(lesson, picture, (float)tap->x, (float)tap->y,
                               tap->answer == WS_ANSWER_NOT_A_PLANT ? 0 : TAP_REACH);
    return WS_OK;
}

static void note_useless_taps(ws_lesson *lesson)
{
    const char *file = lesson->options.taps;
    int notes = 0;
    for (int i = 0; i < lesson->taps.count; i++) {
        const ws_plant_tap *tap = &lesson->taps.taps[i];
        if (tap->answer == WS_ANSWER_SKIP || picture_of(lesson, tap) < 0)
            continue;
        if (tap->plant < 0 && tap->answer != WS_ANSWER_NOT_A_PLANT && notes++ < MOST_NOTES)
            ws_progress_note(
                &lesson->progress,
                "%s: line %d: the tap at %g, %g of %s is on soil, as far as the model can see, and is "
                "not used; tap the middle of a leaf",
                file, tap->line, tap->x, tap->y, tap->image);
        if (tap->plant >= 0 && lesson->plants[tap->plant].answer != tap->answer && notes++ < MOST_NOTES)
            ws_progress_note(
                &lesson->progress,
                "%s: line %d: the taps contradict each other: this one says %s, and another on the "
                "same plant of %s says %s, which counts; remove the wrong one",
                file, tap->line, ws_tap_label(tap->answer), tap->image,
                ws_tap_label(lesson->plants[tap->plant].answer));
    }
    if (notes > MOST_NOTES)
        ws_progress_note(&lesson->progress, "%s: %d more taps are on soil or contradict another", file,
                         notes - MOST_NOTES);
}

ws_status ws_answers_from_taps(ws_lesson *lesson, ws_error *err)
{
    const ws_plant_tap *stray = NULL;
    int strays = 0;
    for (int i = 0; i < lesson->taps.count; i++) {
        ws_plant_tap *tap = &lesson->taps.taps[i];
        const int picture = picture_of(lesson, tap);
        if (picture >= 0)
            WS_TRY(place_tap(lesson, tap, picture, err));
        else if (strays++ == 0)
            stray = tap;
    }
    if (stray)
        ws_progress_note(
            &lesson->progress,
            "%s: line %d: %s is not among the pictures; %d of the %d taps name no picture, and are "
            "not used",
            lesson->options.taps, stray->line, stray->image, strays, lesson->taps.count);
    learn_from_taps(lesson);
    note_useless_taps(lesson);
    return WS_OK;
}

static ws_status save(ws_lesson *lesson, ws_error *err)
{
    return lesson->options.taps ? ws_tap_list_write(&lesson->taps, lesson->options.taps, err) : WS_OK;
}

/* Has the last tap replace the earlier ones on its plant, or gives those back. */
static void let_last_replace(ws_tap_list *list, bool replace)
{
    const int last = list->count - 1;
    for (ws_plant_tap *tap = list->taps; tap < list->taps + last; tap++)
        if (tap->plant >= 0 && tap->plant == list->taps[last].plant &&
            tap->replaced_by == (replace ? -1 : last))
            tap->replaced_by = replace ? last : -1;
}

ws_status ws_lesson_answer(ws_lesson *lesson, int plant, ws_answer answer, ws_error *err)
{
    ws_plant_question question;
    WS_TRY(ws_lesson_check_studied(lesson, err));
    if (!ws_lesson_plant(lesson, plant, &question))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no plant %d; there are %d", plant,
                       lesson->plant_count);
    if (answer < WS_ANSWER_CROP || answer > WS_ANSWER_SKIP)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%d is no answer; give crop, weed, not a plant or skip", answer);
    ws_tap_list *list = &lesson->taps;
    WS_TRY(ws_tap_list_add(list, lesson->pictures[question.picture].name, round(100.0 * question.x) / 100,
                           round(100.0 * question.y) / 100, answer, err));
    const ws_studied_plant *studied = &lesson->plants[plant];
    const bool treated = lesson->int8.node_count > 0 && studied->treated_below > lesson->threshold;
    list->taps[list->count - 1].plant = plant;
    list->taps[list->count - 1].last_look = treated || studied->looked;
    let_last_replace(list, true);
    const ws_status status = save(lesson, err);
    if (status != WS_OK) {
        let_last_replace(list, false);
        list->count--;
        return status;
    }
    if (answer != WS_ANSWER_SKIP && treated != (answer == WS_ANSWER_WEED))
        lesson->trained = false;
    learn_from_taps(lesson);
    return WS_OK;
}

ws_status ws_lesson_undo(ws_lesson *lesson, int *plant, ws_error *err)
{
    ws_tap_list *list = &lesson->taps;
    WS_TRY(ws_lesson_check_studied(lesson, err));
    if (!ws_lesson_describe(lesson).can_undo)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no answer to take back");
    let_last_replace(list, false);
    list->count--;
    const ws_status status = save(lesson, err);
    if (status != WS_OK) {
        list->count++;
        let_last_replace(list, true);
        return status;
    }
    if (plant)
        *plant = list->taps[list->count].plant;
    lesson->trained &= list->count >= lesson->trained_taps;
    learn_from_taps(lesson);
    return WS_OK;
}
