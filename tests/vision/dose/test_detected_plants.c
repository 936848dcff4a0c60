/* The verdicts on a detector's boxes. */
#include "base/num.h"
#include "base/random.h"
#include "support/check.h"
#include "vision/detect/detected_plants.h"
#include "vision/detect/suppress.h"
#include "vision/plants/decide.h"

static const ws_model_info info = {.species_count = 2,
                                   .species = {{"leek", WS_ROLE_CROP}, {"dock", WS_ROLE_WEED}}};

static ws_detection leek(ws_box box, float score)
{
    return (ws_detection){.box = box, .score = score, .crop_score = score};
}

static ws_detection dock(ws_box box, float score, float crop_score)
{
    return (ws_detection){
        .box = box, .score = score, .crop_score = crop_score, .species = 1, .role = WS_ROLE_WEED};
}

static ws_verdict alone(ws_detection detection)
{
    return ws_plant_of_detection(&detection, NULL).verdict;
}

static void a_weed_that_scores_half_as_well_as_crop_is_unsure(void **state)
{
    (void)state;
    const ws_box box = {0, 0, 10, 10};
    for (int percent = 1; percent <= 100; percent++) {
        const float score = (float)percent / 100;
        assert_int_equal(alone(dock(box, score, nextafterf(score / 2, 0))), WS_TREAT);
        assert_int_equal(alone(dock(box, score, score / 2)), WS_UNSURE);
        assert_int_equal(alone(dock(box, score, score)), WS_UNSURE);
        assert_int_equal(alone(leek(box, score)), WS_SPARE);
    }
}

static void a_faint_crop_plant_guards_down_to_half_the_least_score(void **state)
{
    (void)state;
    const ws_box first = {0, 0, 10, 10}, second = {20, 0, 30, 10}, third = {40, 0, 50, 10};
    const ws_detection all[] = {dock(first, 0.9F, 0),     dock(second, 0.9F, 0), dock(third, 0.9F, 0),
                                dock(third, 0.3F, 0.19F), leek(first, 0.2F),     leek(second, 0.19F)};
    ws_detected_plants list = {0};
    assert_ok(ws_detected_plants_decide(&list, &(ws_detections){.plants = all, .count = 3, .faint_count = 3},
                                        &info, 0.4, 0, &test_error));
    assert_true(list.count == 3 && list.faint_count == 1);
    assert_int_equal(list.plants[0].verdict, WS_UNSURE);
    assert_int_equal(list.plants[1].verdict, WS_TREAT);
    assert_int_equal(list.plants[2].verdict, WS_TREAT);
    assert_string_equal(list.plants[3].species, "leek");
    ws_detected_plants_free(&list);
}

static void many_boxes_get_the_verdicts_of_comparing_each_with_all(void **state)
{
    (void)state;
    enum { COUNT = 2000 };
    static ws_detection all[COUNT];
    ws_random random = {0};
    for (int i = 0; i < COUNT; i++) {
        const float x = ws_random_uniform(&random, -20, 3000), y = ws_random_uniform(&random, -20, 1000);
        const ws_box box = {x, y, x + ws_random_uniform(&random, 2, 120),
                            y + ws_random_uniform(&random, 2, 120)};
        all[i] = i % 5 == 0 ? leek(box, 0.8F) : dock(box, 0.8F, i % 5 == 1 ? 0.5F : 0.1F);
    }
    ws_detected_plants list = {0};
    assert_ok(ws_detected_plants_decide(&list, &(ws_detections){.plants = all, .count = COUNT}, &info, 0.4, 0,
                                        &test_error));
    int changed = 0;
    for (int i = 0; i < COUNT; i++) {
        ws_verdict wanted = alone(all[i]);
        for (int j = 0; wanted == WS_TREAT && j < COUNT; j++)
            if (j % 5 < 2 && 2 * ws_box_overlap(all[i].box, all[j].box) > ws_box_area(all[i].box))
                wanted = WS_UNSURE;
        changed += wanted != alone(all[i]);
        assert_int_equal(list.plants[i].verdict, wanted);
        assert_int_equal(ws_decide(&list.plants[i], WS_BOX_THRESHOLD), wanted);
    }
    assert_in_range(changed, 100, 1100);
    ws_detected_plants_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weed_that_scores_half_as_well_as_crop_is_unsure),
        cmocka_unit_test(a_faint_crop_plant_guards_down_to_half_the_least_score),
        cmocka_unit_test(many_boxes_get_the_verdicts_of_comparing_each_with_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
