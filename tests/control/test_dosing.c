#include "base/num.h"
#include "control/map/dosing.h"
#include "support/domes.h"
#include "support/scratch.h"

typedef struct rig {
    ws_machine machine;
    ws_overhead view;
    ws_strip_evidence evidence;
    ws_ground_map *map;
    ws_reporter reporter;
    ws_weed_list roster;
    ws_model_info detects;
    ws_dosing dosing;
    dome_view dome;
} rig;

static rig r;

/* The dome's camera: 128 pixels of 1.25 mm. */
static int open_rig(void **state)
{
    r = (rig){.detects = {.min_score = 0.4,
                          .species_count = 2,
                          .species = {{"bean", WS_ROLE_CROP}, {"round", WS_ROLE_WEED}}}};
    const ws_camera_settings camera = ws_camera_looking_down(128, 128, 800, 1.25);
    ws_machine_typical(&r.machine, &camera, 1, 30, 100);
    assert_int_equal(scratch_enter(state), 0);
    write_text("product.ini",
               "[product]\nversion = 1\nname = Test\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n"
               "[round]\n100000 = 2\n");
    dome_write_model("weigher.onnx", "round");
    r.dosing.detects = &r.detects;
    assert_ok(ws_product_load("product.ini", &r.dosing.product, &test_error));
    assert_ok(ws_model_load("weigher.onnx", &r.dosing.weigher_model, &test_error));
    assert_ok(ws_weigher_create(&(const ws_model *){r.dosing.weigher_model}, 1,
                                &(ws_weigh_options){.threads = 1}, &r.dosing.weigher, &test_error));
    assert_ok(ws_overhead_init(&r.view, &camera, NULL, &test_error));
    assert_ok(ws_strip_evidence_init(
        &r.evidence, &(ws_strip_evidence_setup){.machine = &r.machine, .view = &r.view}, &test_error));
    assert_ok(ws_ground_map_create(2, 1000, 1e6, &r.map, &test_error));
    assert_ok(ws_weed_list_init(&r.roster, r.map, &r.reporter, 1e6, &test_error));
    dome_render((dome){0.5, 0.5, 15, 20}, 128, 800, &r.dome);
    return 0;
}

static int close_rig(void **state)
{
    dome_view_free(&r.dome);
    ws_weed_list_free(&r.roster);
    ws_ground_map_free(r.map);
    ws_strip_evidence_free(&r.evidence);
    ws_overhead_free(&r.view);
    ws_dosing_free(&r.dosing);
    ws_model_free(r.dosing.weigher_model);
    ws_product_free(r.dosing.product);
    return scratch_leave(state);
}

static void show(ws_detection plant, double travel_mm, const ws_depth *depth)
{
    const ws_dosing_frame frame = {
        &r.evidence, &r.dome.colour.frame, depth, {{0, travel_mm, 0}, 1}, &(ws_motion){0}};
    assert_ok(
        ws_dosing_enter(&r.dosing, &frame, &(ws_detections){&plant, 1, 128, 128}, &r.roster, &test_error));
}

static const ws_cell *cell_at(double x_mm, double y_mm)
{
    static const ws_cell none = {0};
    const ws_cell *cell = ws_ground_map_cell(r.map, ws_ground_map_index(r.map, (ws_xy){x_mm, y_mm}));
    return cell ? cell : &none;
}

static void a_weed_is_dosed_once_by_its_weight_or_else_in_full(void **state)
{
    (void)state;
    ws_detection weed = {.box = r.dome.box, .score = 0.9F, .species = 1, .role = WS_ROLE_WEED};
    show(weed, 0, &r.dome.depth);
    show(weed, 3, &r.dome.depth);
    assert_int_equal(r.roster.count, 1);
    const ws_mapped_weed *entered = ws_weed_list_weed(&r.roster, cell_at(0, 0)->target);
    assert_string_equal(entered->plant.species, "round");
    assert_true(entered->plant.weight.grams > 0);
    assert_float_equal(entered->plant.dose.l_per_ha, 2, 1e-6);
    show(weed, 200, NULL);
    assert_float_equal(ws_weed_list_weed(&r.roster, cell_at(0, 200)->target)->plant.dose.l_per_ha, 4, 1e-6);
    weed.box.top = 0; /* it will show whole later */
    show(weed, 400, &r.dome.depth);
    assert_int_equal(r.roster.count, 2);
}

static void crop_and_doubtful_plants_are_guarded_where_they_may_stand(void **state)
{
    (void)state;
    show((ws_detection){.box = {112, 56, 128, 72}, .score = 0.25F, .crop_score = 0.25F}, 0, NULL);
    /* It shows from 60 to 80 mm out. If it is 100 mm tall, it stands an eighth nearer. */
    assert_true(cell_at(78, 0)->flags & cell_at(54, 0)->flags & WS_CELL_GUARDED);
    assert_int_equal(cell_at(50, 0)->flags | cell_at(84, 0)->flags, 0);
    show(
        (ws_detection){
            .box = r.dome.box, .score = 0.6F, .crop_score = 0.35F, .species = 1, .role = WS_ROLE_WEED},
        200, NULL);
    assert_int_equal(cell_at(0, 200)->flags, WS_CELL_GUARDED);
    assert_int_equal(r.roster.count, 0);
}

static void ground_is_unseen_where_a_leaf_above_it_would_be(void **state)
{
    (void)state;
    const ws_strip strip = {0, r.view.rows, {0, 0, 128, 128}};
    const ws_viewpoint from = {.scale = 1};
    assert_ok(ws_strip_evidence_look(&r.evidence, &r.dome.colour.frame, &strip, &test_error));
    ws_strip_evidence_enter(&r.evidence, &strip, from, r.map);
    /* The view reaches 80 mm to each side on the ground, and 70 mm at the top of the crop. */
    assert_true(cell_at(-68, 0)->sightings && cell_at(68, 0)->sightings);
    assert_false(cell_at(-72, 0)->sightings || cell_at(72, 0)->sightings);
    r.machine.mode = WS_MODE_FALLOW;
    ws_strip_evidence_enter(&r.evidence, &strip, from, r.map);
    assert_true(cell_at(78, 0)->sightings);
}

static void a_fair_chance_of_crop_is_guarded(void **state)
{
    (void)state;
    ws_sighting *middle = &r.evidence.sightings[r.view.rows / 2 * r.view.columns + r.view.columns / 2];
    for (int crop = 50; crop <= 70; crop += 20) {
        *middle = (ws_sighting){(uint8_t)crop, 180, true};
        ws_strip_evidence_enter(&r.evidence, &(ws_strip){.end_row = r.view.rows}, (ws_viewpoint){.scale = 1},
                                r.map);
        assert_int_equal(cell_at(0, 0)->flags, crop == 70 ? WS_CELL_GUARDED : 0);
    }
}

static void a_weigher_must_know_a_weed_of_the_detector(void **state)
{
    (void)state;
    assert_ok(ws_dosing_check(&r.dosing, &r.machine, &test_error));
    r.detects.species[1].name = "thistle";
    assert_fails(ws_dosing_check(&r.dosing, &r.machine, &test_error), "can weigh none of the weeds");
    r.detects.species_count = 1;
    assert_fails(ws_dosing_check(&r.dosing, &r.machine, &test_error), "none of its classes is a weed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_fair_chance_of_crop_is_guarded, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(ground_is_unseen_where_a_leaf_above_it_would_be, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_weigher_must_know_a_weed_of_the_detector, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_weed_is_dosed_once_by_its_weight_or_else_in_full, open_rig,
                                        close_rig),
        cmocka_unit_test_setup_teardown(crop_and_doubtful_plants_are_guarded_where_they_may_stand, open_rig,
                                        close_rig)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
