#include "train/teach/beliefs.h"

#include "base/num.h"
#include "train/teach/traits.h"

enum { ROUNDS = 7 };

static const double wrong_answers = 0.05;
/* Probabilities of weed. Between the first two, a plant is left out of training. */
static const double crop_below = 0.5;
static const double weed_above = 0.65;
static const double edge_weed_above = 0.85;
static const double least_leaf_cover = 0.45;
/* All that the starting model says about plant and soil counts as this many answers. */
static const double cover_answers = 6;

static void add_example(ws_lesson *lesson, int plant, ws_trait_example example)
{
    example.traits = &lesson->traits[plant];
    lesson->examples.items[lesson->examples.count++] = example;
}

/* Crop and weed count the same, however many answers there are of each. */
static ws_trait_example answer_example(const ws_studied_plant *plant, const int answers[])
{
    const bool weed = plant->answer == WS_ANSWER_WEED;
    const float all = (float)(answers[WS_ANSWER_CROP] + answers[WS_ANSWER_WEED]);
    ws_trait_example example = {.target = weed,
                                .weight = (all + 2) / (2 * (float)answers[plant->answer] + 2)};
    example.chance[weed] = 1 - (float)wrong_answers;
    example.chance[!weed] = (float)wrong_answers;
    return example;
}

static bool is_named(const ws_studied_plant *plant)
{
    return plant->answer == WS_ANSWER_CROP || plant->answer == WS_ANSWER_WEED;
}

static void learn_weeds(ws_lesson *lesson, const int answers[])
{
    bool rows = false;
    lesson->examples.count = 0;
    for (int i = 0; i < lesson->plant_count; i++) {
        const ws_studied_plant *plant = &lesson->plants[i];
        rows |= plant->row_weight > 0;
        if (is_named(plant))
            add_example(lesson, i, answer_example(plant, answers));
        else if (plant->row_weight > 0 && !plant->soil)
            add_example(lesson, i,
                        (ws_trait_example){.target = plant->row_weed, .weight = plant->row_weight});
    }
    lesson->knows_both = rows || (answers[WS_ANSWER_CROP] > 0 && answers[WS_ANSWER_WEED] > 0);
    ws_logistic_fit(&lesson->examples, ROUNDS, &lesson->weeds);
    for (int i = 0; i < lesson->plant_count; i++) {
        ws_studied_plant *plant = &lesson->plants[i];
        plant->weed = ws_logistic_probability(&lesson->weeds, &lesson->traits[i]);
        plant->doubted =
            is_named(plant) && (plant->answer == WS_ANSWER_WEED ? plant->weed < 0.4F : plant->weed > 0.6F);
    }
}

/* Stones, straw and parts of the machine that the starting model takes for plants. */
static void learn_soil(ws_lesson *lesson, const int answers[])
{
    const int step = ws_plant_step(lesson);
    float total = 0;
    for (int i = 0; i < lesson->plant_count; i += step)
        total += lesson->plants[i].cover * ws_plant_weight(&lesson->plants[i]);
    lesson->examples.count = 0;
    for (int i = 0; answers[WS_ANSWER_NOT_A_PLANT] > 0 && i < lesson->plant_count; i++) {
        const ws_studied_plant *plant = &lesson->plants[i];
        const float weight = (float)(cover_answers + answers[WS_ANSWER_NOT_A_PLANT]) * plant->cover *
                             ws_plant_weight(plant) / total;
        if (is_named(plant) || plant->answer == WS_ANSWER_NOT_A_PLANT)
            add_example(lesson, i, (ws_trait_example){.target = !is_named(plant), .weight = 1});
        else if (i % step == 0)
            add_example(lesson, i, (ws_trait_example){.weight = weight});
    }
    ws_logistic *fit = &lesson->weeds; /* as room to work in */
    ws_logistic_fit(&lesson->examples, ROUNDS, fit);
    for (int i = 0; i < lesson->plant_count; i++) {
        ws_studied_plant *plant = &lesson->plants[i];
        plant->soil = plant->answer == WS_ANSWER_NOT_A_PLANT ||
                      (!is_named(plant) && ws_traits_dot(&fit->weights, &lesson->traits[i]) > 0.5F);
    }
}

void ws_beliefs_update(ws_lesson *lesson)
{
    int answers[WS_ANSWER_SKIP + 1] = {0};
    for (int i = 0; i < lesson->plant_count; i++)
        answers[lesson->plants[i].answer]++;
    learn_soil(lesson, answers);
    learn_weeds(lesson, answers);
}

int ws_believed_class(const ws_studied_plant *plant)
{
    if (plant->soil)
        return WS_SOIL;
    if (plant->answer == WS_ANSWER_CROP)
        return WS_CROP;
    if (plant->answer == WS_ANSWER_WEED)
        return plant->doubted ? WS_CLASS_UNSURE : WS_WEED;
    if (plant->weed < crop_below)
        return WS_CROP;
    return plant->weed > (plant->at_edge ? edge_weed_above : weed_above) ? WS_WEED : WS_CLASS_UNSURE;
}

/* The cover is interpolated, and the class is that of the nearest plant among the four cells around. */
static int class_at(const ws_lesson *lesson, const ws_studied_picture *picture, int x, int y)
{
    const float across = (float)ws_limit((x + 0.5) / WS_CELL_PIXELS - 0.5, 0, picture->columns - 1);
    const float down = (float)ws_limit((y + 0.5) / WS_CELL_PIXELS - 0.5, 0, picture->rows - 1);
    const int left = (int)across, top = (int)down;
    float cover = 0, nearest = 0;
    int plant = -1;
    for (int corner = 0; corner < 4; corner++) {
        const int column = left + corner % 2, row = top + corner / 2;
        const float share = (1 - fabsf(across - (float)column)) * (1 - fabsf(down - (float)row));
        if (share <= 0)
            continue;
        const int cell = row * picture->columns + column;
        cover += share * (float)picture->cover[cell];
        if (picture->plants[cell] >= 0 && share > nearest) {
            nearest = share;
            plant = picture->plants[cell];
        }
    }
    return plant >= 0 && cover >= 255 * least_leaf_cover ? ws_believed_class(&lesson->plants[plant])
                                                         : WS_SOIL;
}

ws_status ws_beliefs_draw(ws_lesson *lesson, const ws_studied_picture *picture, ws_error *err)
{
    const ws_frame *frame = &picture->kept.image.frame;
    WS_TRY(ws_image_reserve(&lesson->classes, WS_PIXEL_GREY, frame->width, frame->height, err));
    for (int y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            ws_image_row(&lesson->classes, y)[x] = (uint8_t)class_at(lesson, picture, x, y);
    return WS_OK;
}

static ws_status explain_rows(const ws_lesson *lesson, ws_error *err)
{
    for (int i = 0; i < lesson->picture_count; i++)
        if (lesson->pictures[i].line_count > 0)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "too few plants stand in the rows, or between them, to learn crop from weed; give "
                           "pictures of weedier ground, or teach by taps");
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "found no rows in these pictures; give some that show a longer stretch of row, or teach by "
        "taps");
}

ws_status ws_beliefs_check(const ws_lesson *lesson, ws_error *err)
{
    int answers[WS_ANSWER_SKIP + 1] = {0}, believed[WS_CLASS_UNSURE + 1] = {0};
    bool rows = lesson->options.rows;
    for (int i = 0; i < lesson->plant_count; i++) {
        answers[lesson->plants[i].answer]++;
        believed[ws_believed_class(&lesson->plants[i])]++;
        rows |= lesson->pictures[lesson->plants[i].picture].line_count > 0;
    }
    const int crops = answers[WS_ANSWER_CROP], weeds = answers[WS_ANSWER_WEED];
    if (!lesson->knows_both && crops + weeds > 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT, "every tap is on %s, so nothing shows what %s looks like; tap some %s too",
            crops ? "crop" : "a weed", crops ? "a weed" : "the crop", crops ? "weeds" : "crop plants");
    if (!lesson->knows_both)
        return rows ? explain_rows(lesson, err)
                    : WS_FAIL(err, WS_ERR_FORMAT,
                              "no tap is on a plant in these pictures; tap some crop plants and some weeds");
    if (believed[WS_CROP] == 0 || believed[WS_WEED] == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "crop and weeds look too alike so far, and no plant is surely %s; tap more of each",
                       believed[WS_CROP] == 0 ? "crop" : "a weed");
    return WS_OK;
}
