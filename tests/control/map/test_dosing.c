#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "batch/weigh_batch.h"
#include "control/map/dosing.h"
#include "data/formats/given_boxes.h"
#include "image/codec.h"
#include "support/domes.h"
#include "support/plant_set.h"
#include "support/scratch.h"

typedef struct rig {
    ws_machine machine;
    ws_overhead view;
    ws_strip_evidence evidence;
    ws_ground_map *map;
    ws_reporter reporter;
    ws_weed_list weeds;
    ws_dose_setup setup;
    ws_doser dosing;
    dome_view dome;
} rig;

static rig r;

/* The dome's camera: 128 pixels of 1.25 mm. */
static int open_rig(void **state)
{
    r = (rig){.setup.views = 1};
    const ws_camera_settings camera = ws_camera_looking_down(128, 128, 800, 1.25);
    ws_machine_typical(&r.machine, &camera, 1, 30, 100);
    assert_int_equal(scratch_enter(state), 0);
    write_text("product.ini",
               "[product]\nversion = 1\nname = Test\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n"
               "[dock]\n0 = 1\n1000 = 3\n");
    dome_write_model("weigher.onnx", "dock");
    cell_detector_write("detector.onnx");
    assert_ok(ws_dose_setup_load(&r.setup, (const char *[]){"weigher.onnx"}, 1, "detector.onnx",
                                 "product.ini", &test_error));
    assert_ok(ws_doser_begin(&r.dosing, &r.setup, NULL, &test_error));
    assert_ok(ws_overhead_init(&r.view, &camera, NULL, &test_error));
    assert_ok(ws_strip_evidence_init(
        &r.evidence, &(ws_strip_evidence_setup){.machine = &r.machine, .view = &r.view}, &test_error));
    assert_ok(ws_ground_map_create(2, 1000, 1e6, &r.map, &test_error));
    assert_ok(ws_weed_list_init(&r.weeds, r.map, &r.reporter, 1e6, &test_error));
    dome_render((dome){0.5, 0.5, 15, 20}, 128, 800, &r.dome);
    return 0;
}

static int close_rig(void **state)
{
    dome_view_free(&r.dome);
    ws_weed_list_free(&r.weeds);
    ws_ground_map_free(r.map);
    ws_strip_evidence_free(&r.evidence);
    ws_overhead_free(&r.view);
    ws_doser_end(&r.dosing);
    ws_dose_setup_unload(&r.setup);
    return scratch_leave(state);
}

static void show_all(const ws_detections *found, double travel_mm, const ws_depth *depth)
{
    const ws_dosing_frame frame = {
        &r.evidence, &r.dome.colour.frame, depth, {{0, travel_mm, 0}, 1}, &(ws_motion){0}};
    assert_ok(ws_dosing_enter(&r.dosing, &frame, found, &r.weeds, &test_error));
}

static void show(ws_detection plant, double travel_mm, const ws_depth *depth)
{
    show_all(&(ws_detections){.plants = &plant, .count = 1, .width = 128, .height = 128}, travel_mm, depth);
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
    assert_int_equal(r.weeds.count, 1);
    const ws_mapped_weed *entered = ws_weed_list_weed(&r.weeds, cell_at(0, 0)->target);
    assert_string_equal(entered->plant.species, "dock");
    assert_true(entered->plant.weight.grams > 0);
    assert_float_equal(entered->plant.dose.l_per_ha, 1 + entered->plant.weight.high_grams / 500, 1e-6);
    show(weed, 200, NULL);
    assert_float_equal(ws_weed_list_weed(&r.weeds, cell_at(0, 200)->target)->plant.dose.l_per_ha, 4, 1e-6);
    weed.box.top = 0; /* it will show whole later */
    show(weed, 400, &r.dome.depth);
    assert_int_equal(r.weeds.count, 2);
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
    assert_int_equal(r.weeds.count, 0);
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
    assert_ok(ws_dosing_check(&r.setup, &r.machine, &test_error));
    ws_dose_setup other = {0};
    dome_write_model("other.onnx", "thistle");
    assert_ok(
        ws_dose_setup_load(&other, (const char *[]){"other.onnx"}, 1, "detector.onnx", NULL, &test_error));
    assert_fails(ws_dosing_check(&other, &r.machine, &test_error), "can weigh none of the weeds");
    ws_dose_setup_unload(&other);
}

/* Runs what `weedsight weigh` does on the rig's picture, with the detector or else with `boxes`. */
static FILE *weigh_picture(const char *boxes)
{
    assert_ok(ws_make_folder("depth", &test_error));
    assert_ok(ws_png_write("a.png", &r.dome.colour.frame, &test_error));
    assert_ok(ws_depth_write("depth/a.png", &r.dome.depth, &test_error));
    assert_ok(ws_rgbd_camera_write("camera.json", &r.dome.camera, &test_error));
    ws_weigh_batch batch = {.setup = r.setup};
    ws_inputs inputs = {0};
    assert_ok(ws_inputs_collect((const char *[]){"a.png"}, 1, &inputs, &test_error));
    if (boxes) {
        batch.setup.detector = NULL;
        assert_ok(ws_given_boxes(&inputs, boxes, &batch.given, &test_error));
    }
    ws_batch_totals totals;
    assert_ok(ws_batch_weigh(&batch, &inputs, &(ws_batch_options){.folder = ".", .threads = 1}, &totals,
                             &test_error));
    ws_dose_tally_free(&batch.tally);
    ws_inputs_free(&inputs);
    return fopen("weights.csv", "re");
}

/* `verdicts` has a letter for each line of the table. The machine must have guarded or dosed each plant
 * alike. */
static void assert_machine_agrees(FILE *table, const char *verdicts)
{
    enum { GRAMS = 2, LEFT = 7, TOP, WIDTH, HEIGHT, RATE, MICROLITRES, COLUMNS };
    char line[256];
    int treated = 0;
    assert_non_null(fgets(line, sizeof line, table));
    for (; *verdicts; verdicts++) {
        char *rest = fgets(line, sizeof line, table);
        assert_non_null(rest);
        assert_int_equal(strrchr(line, ',')[1], *verdicts);
        double cells[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            cells[i] = strtod(strsep(&rest, ","), NULL);
        const ws_cell *cell = cell_at(1.25 * (cells[LEFT] + cells[WIDTH] / 2 - 64),
                                      1.25 * (64 - cells[TOP] - cells[HEIGHT] / 2));
        assert_int_equal(cell->flags, *verdicts == 't' ? 0 : WS_CELL_GUARDED);
        assert_int_equal(cell->target != 0, *verdicts == 't');
        assert_int_equal(cells[RATE] > 0, *verdicts == 't');
        if (!cell->target)
            continue;
        treated++;
        const ws_plant *plant = &ws_weed_list_weed(&r.weeds, cell->target)->plant;
        assert_float_equal(plant->weight.grams / cells[GRAMS], 1, 1e-4);
        assert_float_equal(plant->dose.l_per_ha / cells[RATE], 1, 1e-4);
        /* The machine takes the ground to be level, and this ground is tilted. */
        assert_float_equal(plant->dose.microlitres / cells[MICROLITRES], 1, 0.05);
    }
    assert_null(fgets(line, sizeof line, table));
    assert_int_equal(r.weeds.count, treated);
    fclose(table);
}

static void the_machine_and_weigh_agree_on_what_a_detector_sees(void **state)
{
    (void)state;
    /* A leek, a dock that scores well as leek, and a dock: each fills one of the detector's cells. */
    static const uint8_t colours[3][3] = {{0, 255, 0}, {255, 235, 0}, {200, 40, 40}};
    memset(r.dome.colour.pixels, 100, 128 * 128 * 4);
    for (int i = 0; i < 3 * 256; i++)
        memcpy(ws_image_row(&r.dome.colour, 48 + i % 256 / 16) + 4 * (16 + i / 256 * 32 + i % 16),
               colours[i / 256], 3);
    ws_detections found;
    assert_ok(ws_detect_frame(r.dosing.detector, &r.dome.colour.frame, &found, &test_error));
    show_all(&found, 0, &r.dome.depth);
    assert_machine_agrees(weigh_picture(NULL), "stu");
}

static void the_machine_and_weigh_agree_on_weeds_that_lie_on_crop(void **state)
{
    (void)state;
    const ws_detection plants[] = {
        {.box = {10, 30, 40, 60}, .score = 0.9F, .crop_score = 0.9F},
        {.box = {30, 32, 46, 44}, .score = 0.9F, .species = 1, .role = WS_ROLE_WEED},
        {.box = {52, 52, 76, 76}, .score = 0.8F, .crop_score = 0.39F, .species = 1, .role = WS_ROLE_WEED},
        {.box = {90, 30, 110, 50}, .score = 0.8F, .crop_score = 0.4F, .species = 1, .role = WS_ROLE_WEED},
        {.box = {20, 90, 36, 106}, .score = 0.7F, .species = 1, .role = WS_ROLE_WEED},
        {.box = {92, 92, 104, 104}, .score = 0.7F, .species = 1, .role = WS_ROLE_WEED},
        {.box = {88, 88, 110, 110}, .score = 0.2F, .crop_score = 0.2F}};
    FILE *out = fopen("boxes.json", "we");
    assert_non_null(out);
    fputs("{\"images\": [{\"id\": 1, \"file_name\": \"a.png\", \"width\": 128, \"height\": 128}], "
          "\"categories\": ["
          "{\"id\": 1, \"name\": \"leek\", \"supercategory\": \"crop\"},"
          "{\"id\": 2, \"name\": \"dock\", \"supercategory\": \"weed\"}], \"annotations\": [",
          out);
    for (const ws_detection *at = plants; at < plants + WS_COUNT(plants); at++)
        fprintf(out,
                "%s{\"image_id\": 1, \"category_id\": %d, \"bbox\": [%g, %g, %g, %g], \"score\": %g, "
                "\"crop_score\": %g}",
                at > plants ? "," : "", at->species + 1, at->box.left, at->box.top,
                at->box.right - at->box.left, at->box.bottom - at->box.top, at->score, at->crop_score);
    fputs("]}", out);
    assert_int_equal(fclose(out), 0);
    show_all(&(ws_detections){plants, WS_COUNT(plants) - 1, 128, 128, .faint_count = 1}, 0, &r.dome.depth);
    assert_machine_agrees(weigh_picture("boxes.json"), "sututus");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_machine_and_weigh_agree_on_what_a_detector_sees, open_rig,
                                        close_rig),
        cmocka_unit_test_setup_teardown(the_machine_and_weigh_agree_on_weeds_that_lie_on_crop, open_rig,
                                        close_rig),
        cmocka_unit_test_setup_teardown(a_fair_chance_of_crop_is_guarded, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(ground_is_unseen_where_a_leaf_above_it_would_be, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_weigher_must_know_a_weed_of_the_detector, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_weed_is_dosed_once_by_its_weight_or_else_in_full, open_rig,
                                        close_rig),
        cmocka_unit_test_setup_teardown(crop_and_doubtful_plants_are_guarded_where_they_may_stand, open_rig,
                                        close_rig)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
