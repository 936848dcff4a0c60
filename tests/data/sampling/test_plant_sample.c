#include "support/plant_set.h"

#include <string.h>

#include "data/sampling/plant_sample.h"
#include "vision/detect/suppress.h"

enum { SIZE = 64, PLANE = SIZE * SIZE, SAMPLES = 200 };

typedef struct fixture {
    ws_corpus corpus;
    ws_model_info info;
    ws_plant_corpus plants;
} fixture;

static void start(fixture *f)
{
    plant_part_write("leek", "leek", 5, 1);
    const ws_corpus_options options = {
        .data = (const char *[]){"leek"}, .count = 1, .working_size = 64, .plants = true};
    assert_ok(ws_corpus_load(&options, NULL, &f->corpus, &test_error));
    assert_ok(ws_corpus_species(&f->corpus, &f->info, &test_error));
    assert_ok(ws_plant_corpus_make(&f->corpus, &f->info, &f->plants, &test_error));
}

static void end(fixture *f)
{
    ws_region_free(&f->plants.memory);
    ws_corpus_free(&f->corpus);
}

/* Green is species 0, red 1, a stem's blue 2, and soil -1. */
static int colour_at(const float *planes, int x, int y)
{
    const float *pixel = &planes[y * SIZE + x];
    return pixel[PLANE] > 0.6F ? 0 : pixel[0] > 0.6F ? 1 : pixel[2 * (size_t)PLANE] > 0.6F ? 2 : -1;
}

static bool in_a_box(const ws_box_targets *targets, int species, int x, int y)
{
    const ws_box around = {(float)x - 1, (float)y - 1, (float)x + 2, (float)y + 2};
    for (int i = 0; i < targets->count; i++)
        if (targets->items[i].species == species && ws_box_overlap(targets->items[i].box, around) > 0)
            return true;
    return false;
}

static double filled_share(const float *planes, const ws_box_target *target)
{
    int filled = 0;
    for (int y = (int)lroundf(target->box.top); y < (int)lroundf(target->box.bottom); y++)
        for (int x = (int)lroundf(target->box.left); x < (int)lroundf(target->box.right); x++)
            filled += colour_at(planes, x, y) == target->species || colour_at(planes, x, y) == 2;
    return filled / (double)ws_box_area(target->box);
}

static void boxes_and_stems_follow_their_plants(void **state)
{
    (void)state;
    static fixture f;
    start(&f);
    static float planes[3 * PLANE];
    ws_box_target items[WS_MOSAIC_PARTS * 2 + WS_MAX_PASTED];
    assert_int_equal(ws_box_targets_capacity(&f.plants), WS_COUNT(items));
    double filled = 0;
    int boxes = 0, stems = 0, stems_on_blue = 0, mosaics = 0, pasted = 0;
    for (int i = 0; i < SAMPLES; i++) {
        ws_random random = ws_random_stream(1, (uint64_t)i);
        ws_box_targets targets = {items, 0};
        ws_sample sample =
            ws_plant_sample(&f.plants, &(ws_plant_changes){50, 80, 2}, SIZE, 0, 1, &random, &targets);
        mosaics += sample.inlay_count >= WS_MOSAIC_PARTS;
        pasted += sample.inlays[sample.inlay_count - 1].only_class != WS_ALL_CLASSES;
        memcpy(sample.colour, (float[3][4]){{1}, {0, 1}, {0, 0, 1}}, sizeof sample.colour);
        sample.shadow.depth = 0;
        sample.blur[0] = sample.blur[1] = 0;
        ws_sample_render(&sample, SIZE, planes, NULL);
        for (int at = 0; at < PLANE; at++) {
            const int colour = colour_at(planes, at % SIZE, at / SIZE);
            assert_true(colour < 0 || colour == 2 || in_a_box(&targets, colour, at % SIZE, at / SIZE));
        }
        for (const ws_box_target *target = items; target < items + targets.count; target++) {
            boxes += !target->ignored;
            filled += target->ignored ? 0 : filled_share(planes, target);
            stems += target->has_stem;
            stems_on_blue +=
                target->has_stem && colour_at(planes, (int)target->stem[0], (int)target->stem[1]) == 2;
        }
    }
    /* A disc fills 79% of its box, and would fill 39% of the box around that box turned by 45 degrees. */
    assert_true(filled / boxes > 0.7);
    assert_true(stems_on_blue > 0.9 * stems && stems > SAMPLES);
    assert_in_range(mosaics, SAMPLES / 3, SAMPLES * 2 / 3);
    assert_true(pasted > SAMPLES / 3);
    end(&f);
}

static void anchors_fit_the_plants_sizes(void **state)
{
    (void)state;
    static fixture f;
    start(&f);
    const ws_plant_set *set = &f.plants.sets[0];
    for (int i = 0; i < set->source->part.count; i++) {
        set->pictures[i].plants[0].box = (ws_box){5, 5, 45, 25};
        set->pictures[i].plants[1].box = (ws_box){0, 0, i % 2 ? 6.2F : 5.9F, 12};
    }
    float anchors[2][2];
    assert_ok(ws_anchors_fit(&f.plants, anchors, 2, &test_error));
    assert_memory_equal(anchors, ((float[]){6, 12, 40, 20}), sizeof anchors);
    end(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(boxes_and_stems_follow_their_plants),
        scratch_test(anchors_fit_the_plants_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
