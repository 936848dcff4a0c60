#include "train/teach/pupil.h"

#include "base/num.h"
#include "base/scope.h"
#include "train/int8/int8.h"
#include "train/loop/record_fields.h"
#include "train/losses/segment_loss.h"
#include "train/losses/small_plants.h"
#include "train/teach/beliefs.h"

enum { SIDE = WS_PUPIL_CROP / WS_CELL_PIXELS, AREAS = WS_CLASS_COUNT * SIDE * SIDE };
enum { ASIDE_EVERY = 6, CALIBRATION_SIDE = 128 };

static const float class_weights[WS_CLASS_COUNT] = {1, 2, 2};
static const double aim_shares[WS_AIMS] = {0.35, 0.35, 0.1, 0.1};
/* The camera will stay as it is, so a plant's size says much about it. */
static const double most_zoom = 1.3;
static const double small_plants = 3;

/* A picture is not set aside if the model was corrected in it, or if it has the only plants of a kind. */
static void set_aside(ws_lesson *lesson)
{
    int trained[WS_CLASS_UNSURE + 1] = {0};
    for (int i = 0; i < lesson->picture_count; i++)
        lesson->pictures[i].aside = i % ASIDE_EVERY == ASIDE_EVERY / 2;
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++)
        lesson->pictures[plant->picture].aside &= !(plant->looked && plant->answer == WS_ANSWER_CROP);
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++)
        trained[ws_believed_class(plant)] += !lesson->pictures[plant->picture].aside;
    for (int i = 0; i < lesson->picture_count; i++)
        lesson->pictures[i].aside &= trained[WS_CROP] > 0 && trained[WS_WEED] > 0;
}

static bool is_aimed_at(const ws_studied_plant *plant, ws_aim aim)
{
    if (aim == WS_AIM_ANSWERED)
        return plant->answer != WS_ANSWER_NONE && plant->answer != WS_ANSWER_SKIP && !plant->doubted;
    if (aim == WS_AIM_LOOKED)
        return plant->looked && plant->answer == WS_ANSWER_CROP;
    return plant->cells >= WS_LEAST_SHOWN_CELLS &&
           ws_believed_class(plant) == (aim == WS_AIM_CROP ? WS_CROP : WS_WEED);
}

ws_status ws_pupil_init(ws_pupil *p, ws_lesson *lesson, ws_error *err)
{
    *p = (ws_pupil){.lesson = lesson, .set.part.name = lesson->options.crop};
    set_aside(lesson);
    ws_picture_list *lists[] = {&p->set.loaded, &p->set.weedy, &p->set.train};
    for (int i = 0; i < WS_COUNT(lists); i++)
        lists[i]->pictures = (const ws_picture **)WS_TRY_ALLOC(
            ws_region_alloc(&p->memory, (size_t)lesson->picture_count, sizeof(void *)), err);
    for (ws_studied_picture *own = lesson->pictures; own < lesson->pictures + lesson->picture_count; own++) {
        WS_TRY(ws_beliefs_draw(lesson, own, err));
        ws_picture_label(&own->kept, &lesson->classes);
        p->set.train.pictures[p->set.train.count++] = &own->kept;
        if (!own->aside)
            p->set.loaded.pictures[p->set.loaded.count++] = &own->kept;
    }
    ws_corpus_set_list_weedy(&p->set);
    for (int aim = 0; aim < WS_AIMS; aim++)
        for (int i = 0; i < lesson->plant_count; i++)
            if (!lesson->pictures[lesson->plants[i].picture].aside &&
                is_aimed_at(&lesson->plants[i], (ws_aim)aim) &&
                !WS_APPEND(&p->memory, p->aims[aim].plants, p->aims[aim].count, i))
                return WS_FAIL_MEMORY(err);
    p->areas = WS_TRY_ALLOC(ws_region_alloc(&p->memory, WS_PUPIL_BATCH, AREAS * sizeof(float)), err);
    p->scratch = WS_TRY_ALLOC(ws_region_alloc(&p->memory, WS_PUPIL_BATCH, AREAS * sizeof(float)), err);
    return WS_OK;
}

static ws_sample draw_sample(const ws_pupil *p, int size, ws_random *random)
{
    const ws_picture *picture = p->set.loaded.pictures[ws_random_below(random, p->set.loaded.count)];
    ws_spots spot = {0};
    double place = ws_random_uniform(random, 0, 1);
    for (int aim = 0; aim < WS_AIMS && place >= 0; aim++) {
        const struct ws_aim_list *list = &p->aims[aim];
        if ((place -= aim_shares[aim]) >= 0 || list->count == 0)
            continue;
        const ws_studied_plant *plant =
            &p->lesson->plants[list->plants[ws_random_below(random, list->count)]];
        picture = &p->lesson->pictures[plant->picture].kept;
        spot = (ws_spots){1, {WS_CELL_PIXELS * (plant->y * picture->image.frame.width + plant->x)}};
    }
    const float step = ws_random_factor(random, (float)most_zoom);
    ws_sample sample = {.place = ws_placement_random(picture, step, size, &spot, random)};
    ws_sample_recolour(&sample, random);
    ws_sample_clutter(&sample, &p->set, size, 1, random);
    ws_sample_spoil(&sample, size, random);
    return sample;
}

static void sample(void *context, int image, ws_random *random, float *input)
{
    const ws_pupil *p = context;
    const ws_sample view = draw_sample(p, WS_PUPIL_CROP, random);
    ws_sample_render(&view, WS_PUPIL_CROP, input, p->areas + image * AREAS);
    ws_stress_small_plants(p->areas + image * AREAS, SIDE, (float)small_plants, p->scratch + image * AREAS);
}

static double loss(void *context, ws_session *session)
{
    const ws_pupil *p = context;
    ws_loss_image images[WS_PUPIL_BATCH];
    for (int i = 0; i < WS_PUPIL_BATCH; i++)
        images[i] = ws_loss_image_of(session, 0, i, p->areas + i * AREAS);
    return ws_segmentation_loss(images, WS_PUPIL_BATCH, SIDE * SIDE, class_weights, p->lesson->pool);
}

ws_status ws_pupil_train(ws_pupil *p, ws_graph *model, const ws_schedule *schedule, ws_error *err)
{
    WS_SCOPED(ws_graph_free) ws_graph view = {0};
    WS_TRY(ws_training_view(model, &view, err));
    const ws_task task = {p,
                          &view,
                          {4, {WS_PUPIL_BATCH, 3, WS_PUPIL_CROP, WS_PUPIL_CROP}},
                          .sample = sample,
                          .loss = loss,
                          .areas = p->areas,
                          .class_weights = class_weights};
    ws_history history;
    return ws_train(&task, schedule, p->lesson->pool, &p->lesson->progress, &history, err);
}

static void calibration_sample(void *context, int index, int count, ws_random *random, float *input)
{
    (void)index, (void)count;
    const ws_sample view = draw_sample(context, CALIBRATION_SIDE, random);
    ws_sample_render(&view, CALIBRATION_SIDE, input, NULL);
}

ws_status ws_pupil_quantize(ws_pupil *p, const ws_graph *model, ws_graph *int8, ws_error *err)
{
    const ws_int8_task task = {
        p, model, CALIBRATION_SIDE, CALIBRATION_SIDE, true, .sample = calibration_sample};
    ws_int8_scores scores;
    return ws_int8_make(&task, &(ws_int8_options){0}, p->lesson->pool, &p->lesson->progress, int8, &scores,
                        err);
}

ws_status ws_pupil_record_field(const ws_pupil *p, ws_graph *model, ws_error *err)
{
    ws_corpus_set set = p->set;
    return ws_record_fields(model, &(ws_corpus){.sets = &set, .count = 1}, p->lesson->pool,
                            &p->lesson->progress, err);
}
