/* Which plants to put to a person, and how they are shown. */
#include "base/num.h"
#include "train/teach/beliefs.h"
#include "train/teach/traits.h"

enum { RECENT_TAPS = 100 };

static bool is_open(const ws_studied_plant *plant)
{
    return plant->answer == WS_ANSWER_NONE && plant->cells >= WS_LEAST_SHOWN_CELLS;
}

bool ws_lesson_plant(const ws_lesson *lesson, int number, ws_plant_question *question)
{
    if (!lesson->studied || number < 0 || number >= lesson->plant_count)
        return false;
    const ws_studied_plant *plant = &lesson->plants[number];
    const ws_studied_picture *picture = &lesson->pictures[plant->picture];
    const float side = ws_cell_side_px(picture);
    const float width = (float)picture->kept.image.full_width,
                height = (float)picture->kept.image.full_height;
    const int class = ws_believed_class(plant);
    *question = (ws_plant_question){
        number,
        plant->picture,
        {side * plant->box.left, side * plant->box.top, ws_minf(side * plant->box.right, width),
         ws_minf(side * plant->box.bottom, height)},
        (side * (float)plant->x + ws_minf(side * (float)(plant->x + 1), width)) / 2,
        (side * (float)plant->y + ws_minf(side * (float)(plant->y + 1), height)) / 2,
        plant->weed,
        class == WS_WEED   ? WS_TREAT
        : class == WS_CROP ? WS_SPARE
                           : WS_UNSURE,
        plant->answer};
    return true;
}

/* "Not a plant" and "skip" leave the doubt between crop and weed as it was, so the same kind of thing would
 * be asked about again and again. Each such answer makes its like less worth asking. */
static float chance_of_a_name(const ws_lesson *lesson, const ws_traits *own)
{
    const ws_tap_list *list = &lesson->taps;
    const float square = ws_traits_dot(own, own);
    float chance = 1;
    for (int i = ws_max(list->count - RECENT_TAPS, 0); i < list->count; i++) {
        const ws_plant_tap *tap = &list->taps[i];
        if (tap->plant < 0 || lesson->plants[tap->plant].answer < WS_ANSWER_NOT_A_PLANT)
            continue;
        const ws_traits *other = &lesson->traits[tap->plant];
        const float likeness = ws_maxf(ws_traits_dot(own, other), 0);
        chance *= 1 - 0.9F * likeness * likeness / (square * ws_traits_dot(other, other));
    }
    return chance;
}

/* The least sure plant is often an oddity, whose answer says nothing about the others. So a question is worth
 * the doubt that its answer would take from all plants, and most from those whose verdict is open. */
bool ws_lesson_ask(ws_lesson *lesson, ws_plant_question *question)
{
    const ws_logistic *fit = &lesson->weeds;
    ws_trait_matrix open = {{{{0}}}};
    for (int i = 0; lesson->studied && i < lesson->plant_count; i += ws_plant_step(lesson)) {
        const ws_studied_plant *plant = &lesson->plants[i];
        if (!plant->soil)
            ws_traits_add_square(&open, &lesson->traits[i],
                                 ws_plant_weight(plant) * plant->weed * (1 - plant->weed));
    }
    int best = -1;
    float most = -1;
    for (int i = 0; lesson->studied && i < lesson->plant_count; i++) {
        const ws_studied_plant *plant = &lesson->plants[i];
        if (!is_open(plant))
            continue;
        const ws_traits shift = ws_traits_times(&fit->covariance, &lesson->traits[i]);
        const ws_traits felt = ws_traits_times(&open, &shift);
        const float p = ws_sigmoid(ws_traits_dot(&fit->weights, &lesson->traits[i])), news = p * (1 - p);
        float worth =
            ws_traits_dot(&shift, &felt) * news / (1 + news * ws_traits_dot(&shift, &lesson->traits[i]));
        /* A person must be able to tell what it is. Chance keeps near twins from being asked in a row. */
        ws_random random = ws_random_stream(lesson->options.seed, (uint64_t)i);
        worth *= ws_plant_weight(plant) * plant->cover * (plant->soil ? 0.1F : 1) *
                 chance_of_a_name(lesson, &lesson->traits[i]) * ws_random_factor(&random, 1.1F);
        if (worth > most) {
            most = worth;
            best = i;
        }
    }
    return ws_lesson_plant(lesson, best, question);
}

int ws_lesson_last_look(ws_lesson *lesson, ws_plant_question *plants, int most)
{
    int count = 0;
    for (int i = 0; lesson->int8.node_count > 0 && i < lesson->plant_count; i++) {
        const ws_studied_plant *plant = &lesson->plants[i];
        if (!is_open(plant) || plant->treated_below <= lesson->threshold)
            continue;
        int place = count;
        for (; place > 0 && plants[place - 1].weed_probability > plant->weed; place--)
            if (place < most)
                plants[place] = plants[place - 1];
        if (place >= most)
            continue;
        ws_lesson_plant(lesson, i, &plants[place]);
        plants[place].verdict = WS_TREAT;
        count = ws_min(count + 1, most);
    }
    return count;
}

ws_lesson_state ws_lesson_describe(const ws_lesson *lesson)
{
    if (!lesson->studied)
        return (ws_lesson_state){0};
    const ws_tap_list *list = &lesson->taps;
    ws_lesson_state state = {lesson->picture_count, lesson->plant_count,
                             .can_undo = list->count > 0 && list->taps[list->count - 1].plant >= 0,
                             .can_train = ws_beliefs_check(lesson, NULL) == WS_OK,
                             .trained = lesson->trained};
    for (int i = 0; i < lesson->picture_count; i++)
        state.pictures_with_rows += lesson->pictures[i].line_count > 0;
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++) {
        state.crop_answers += plant->answer == WS_ANSWER_CROP;
        state.weed_answers += plant->answer == WS_ANSWER_WEED;
        state.other_answers += plant->answer > WS_ANSWER_WEED;
        state.unsure_plants += is_open(plant) && ws_believed_class(plant) == WS_CLASS_UNSURE;
    }
    return state;
}

ws_status ws_lesson_view(ws_lesson *lesson, int picture, ws_lesson_picture *view, ws_error *err)
{
    WS_TRY(ws_lesson_check_studied(lesson, err));
    if (picture < 0 || picture >= lesson->picture_count)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no picture %d; there are %d", picture,
                       lesson->picture_count);
    ws_studied_picture *studied = &lesson->pictures[picture];
    const ws_image *image = &studied->kept.image;
    if (!studied->shown.planes[0]) {
        const size_t count = ws_picture_area(&studied->kept);
        uint8_t *rgb = WS_TRY_ALLOC(ws_region_alloc(&lesson->study_memory, count, 3), err);
        for (size_t i = 0; i < 3 * count; i++)
            rgb[i] = image->pixels[i + i / 3];
        studied->shown = ws_frame_packed(WS_PIXEL_RGB, image->frame.width, image->frame.height, rgb);
    }
    WS_TRY(ws_beliefs_draw(lesson, studied, err));
    *view = (ws_lesson_picture){studied->name,        studied->shown,         image->full_width,
                                image->full_height,   lesson->classes.pixels, studied->first_plant,
                                studied->plant_count, studied->lines,         studied->line_count};
    return WS_OK;
}
