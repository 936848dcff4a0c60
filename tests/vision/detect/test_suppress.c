#include "support/check.h"

#include "base/random.h"
#include "vision/detect/suppress.h"

enum { SIDE = 700, CANDIDATES = 1500 };

static void add(ws_suppressor *s, ws_box box, float score, int species)
{
    s->candidates[s->count++] = (ws_candidate){.plant = {.box = box, .score = score, .species = species}};
}

/* From specks to boxes larger than the picture, with scores that fall. */
static void add_random(ws_suppressor *s)
{
    ws_random random = {1};
    for (int i = 0; i < CANDIDATES; i++) {
        const float size = 60 * ws_random_factor(&random, 8);
        const float x = ws_random_uniform(&random, -40, SIDE), y = ws_random_uniform(&random, -40, SIDE);
        const float width = size * ws_random_factor(&random, 2);
        add(s, (ws_box){x - width, y - size, x + width, y + size}, 1 - (float)i / CANDIDATES, i % 2);
    }
}

static void the_grid_keeps_what_comparing_all_pairs_keeps(void **state)
{
    (void)state;
    ws_region memory = {0};
    ws_suppressor s;
    assert_ok(ws_suppressor_create(CANDIDATES, SIDE, SIDE, &memory, &s, &test_error));
    static const float ious[] = {0.2F, 0.5F, 0.7F};
    for (int i = 0; i < WS_COUNT(ious); i++) {
        add_random(&s);
        const int count =
            ws_suppress(&s, &(ws_suppression){.iou = ious[i], .min_score = 1e-6F, .plain = true});
        int kept = 0;
        for (int c = 0; c < CANDIDATES; c++) {
            const ws_detection *plant = &s.candidates[c].plant;
            bool alone = true;
            for (int k = 0; k < kept; k++)
                alone &= s.plants[k].species != plant->species ||
                         ws_box_iou(s.plants[k].box, plant->box) <= ious[i];
            if (alone)
                assert_memory_equal(&s.plants[kept++].box, &plant->box, sizeof plant->box);
        }
        assert_int_equal(count, kept);
        assert_in_range(count, 100, CANDIDATES - 100);
    }
    ws_region_free(&memory);
}

static void add_disputed_plant(ws_suppressor *s)
{
    add(s, (ws_box){13, 10, 33, 30}, 0.4F, 0);
    s->candidates[0].plant.crop_score = 0.4F;
    add(s, (ws_box){10, 10, 30, 30}, 0.75F, 1);
    add(s, (ws_box){10, 13, 30, 33}, 0.1F, 1);
    add(s, (ws_box){100, 10, 120, 30}, 0.15F, 1);
}

static void a_plant_has_one_box_and_its_doubt_is_kept(void **state)
{
    (void)state;
    ws_region memory = {0};
    ws_suppressor s;
    assert_ok(ws_suppressor_create(4, SIDE, SIDE, &memory, &s, &test_error));
    add_disputed_plant(&s);
    assert_int_equal(ws_suppress(&s, &(ws_suppression){.iou = 0.5F, .min_score = WS_RUNNER_UP_LIMIT}), 1);
    const ws_detection best = s.plants[0];
    assert_int_equal(best.species, 1);
    assert_float_equal(best.crop_score, 0.4F, 0);
    assert_float_equal(best.box.left, 10 + 3 * 0.4 / 1.15, 1e-4);
    assert_float_equal(best.box.top, 10, 1e-4);

    add_disputed_plant(&s);
    assert_int_equal(ws_suppress(&s, &(ws_suppression){.iou = 0.5F, .min_score = 0.01F}), 3);
    assert_memory_equal(&s.plants[0].box, &best.box, sizeof best.box);
    assert_true(s.plants[1].runner_up && s.plants[1].species == 0 && s.plants[1].score < WS_RUNNER_UP_LIMIT);
    assert_true(!s.plants[2].runner_up && s.plants[2].score < s.plants[1].score);
    ws_region_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grid_keeps_what_comparing_all_pairs_keeps),
        cmocka_unit_test(a_plant_has_one_box_and_its_doubt_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
