#include "control/map/map_plants.h"
#include "support/check.h"

static ws_machine machine;
static ws_ground_map *map;
static ws_reporter reporter;
static ws_weed_list list;
static ws_map_plants plants;

static int open_map(void **state)
{
    (void)state;
    ws_machine_init(&machine);
    assert_ok(ws_ground_map_create(2, 1000, 1e6, &map, &test_error));
    assert_ok(ws_weed_list_init(&list, map, &reporter, 1e6, &test_error));
    assert_ok(ws_map_plants_init(&plants, &machine, 0.9, &list, &test_error));
    return 0;
}

static int close_map(void **state)
{
    (void)state;
    ws_map_plants_free(&plants);
    ws_weed_list_free(&list);
    ws_ground_map_free(map);
    return 0;
}

/* A square of 20 mm, whose first fifth has `edge_crop` in place of `crop`. Returns its last cell. */
static const ws_cell *decide_square(double x_mm, double y_mm, uint8_t crop, uint8_t weed, uint8_t edge_crop)
{
    const ws_pose corner = {x_mm, y_mm, 0};
    const ws_ground_box box = {-1, 19, -1, 19};
    for (ws_map_walk w = ws_map_walk_over(map, corner, box, true); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i] = (ws_cell){2, w.at.y < 4 ? edge_crop : crop, .weed = weed};
    ws_map_plants_decide(&plants, &(ws_motion){0}, (ws_ground_box){x_mm - 1, x_mm + 1, y_mm - 1, y_mm + 1});
    return ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){x_mm + 18, y_mm + 18}));
}

static void a_plant_is_treated_whole_or_not_at_all(void **state)
{
    (void)state;
    assert_true(decide_square(0, 0, 10, 240, 60)->target);
    assert_float_equal(list.weeds[0].plant.area_cm2 * 100, 400, 0.1);
    assert_true(decide_square(0, 20, 10, 240, 10)->target); /* the rest of the same weed */
    assert_int_equal(list.count, 1);
    assert_false(decide_square(100, 0, 10, 240, 120)->target);
    assert_false(decide_square(200, 0, 240, 10, 240)->target);
    plants.sensitivity = 0.8;
    assert_true(decide_square(300, 0, 10, 240, 120)->target);
}

static void a_doubtful_plant_in_a_row_is_spared_as_crop_is(void **state)
{
    (void)state;
    machine.rows[machine.row_count++] = (ws_row_settings){100, 80};
    assert_true(decide_square(100, 0, 60, 180, 60)->flags & WS_CELL_GUARDED);
    assert_false(decide_square(200, 0, 60, 180, 60)->flags & WS_CELL_GUARDED);
    assert_true(decide_square(100, 100, 0, 250, 0)->target);
}

static void the_rim_of_a_clear_weed_is_left_and_a_faint_weed_is_treated(void **state)
{
    (void)state;
    assert_true(decide_square(0, 0, 0, 250, 0)->target);
    assert_true(decide_square(20, 0, 0, 60, 0)->target);
    assert_false(decide_square(100, 0, 0, 38, 0)->target); /* as faint as unfamiliar soil */
    assert_false(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){22, 10}))->target);
}

static ws_cell *cell_at(double x_mm, double y_mm)
{
    return ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){x_mm, y_mm}));
}

static void paint(ws_ground_box box, uint8_t crop, uint8_t weed)
{
    for (ws_map_walk w = ws_map_walk_over(map, (ws_pose){0}, box, true); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i] = (ws_cell){2, crop, .weed = weed};
}

static void a_clear_weed_is_parted_from_a_doubtful_plant_but_not_in_a_row(void **state)
{
    (void)state;
    machine.rows[machine.row_count++] = (ws_row_settings){230, 80};
    for (int x_mm = 0; x_mm <= 200; x_mm += 200) {
        paint((ws_ground_box){x_mm, x_mm + 60, 0, 20}, 0, 100);
        paint((ws_ground_box){x_mm, x_mm + 20, 0, 20}, 2, 250);
        paint((ws_ground_box){x_mm + 40, x_mm + 60, 0, 20}, 60, 190);
    }
    ws_map_plants_decide(&plants, &(ws_motion){0}, (ws_ground_box){0, 300, 0, 20});
    assert_true(cell_at(10, 10)->target && list.count == 1);
    assert_false(cell_at(30, 10)->target || cell_at(50, 10)->target || cell_at(210, 10)->target);
}

static void a_speck_is_treated_where_it_stands_out_from_the_soil(void **state)
{
    (void)state;
    static const struct {
        uint8_t soil, crop, weed;
        bool treated;
    } cases[] = {{1, 0, 20, true}, {1, 0, 10, false}, {10, 0, 45, false}, {1, 5, 20, false}};
    const ws_ground_box ground = {-40, 40, -40, 40};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        paint(ground, 0, cases[i].soil);
        paint((ws_ground_box){-3, 3, -3, 3}, cases[i].crop, (uint8_t)(cases[i].weed - 1));
        cell_at(0, 0)->weed = cases[i].weed;
        ws_map_plants_decide(&plants, &(ws_motion){0}, ground);
        assert_int_equal(cell_at(0, 0)->flags, cases[i].treated ? WS_CELL_SPECK : 0);
        assert_true(cell_at(2, 0)->flags == 0 && list.count == 0);
    }
    paint((ws_ground_box){300, 304, 0, 4}, 0, 20); /* nothing around it has been seen */
    ws_map_plants_decide(&plants, &(ws_motion){0}, (ws_ground_box){290, 310, -10, 10});
    assert_int_equal(cell_at(302, 2)->flags, 0);
}

static void a_mat_wider_than_a_window_is_one_weed_at_any_heading(void **state)
{
    (void)state;
    const ws_ground_box mat = {-450, 450, -10, 10};
    const ws_motion now = {.pose = {30, 40, 0.3}};
    for (ws_map_walk w = ws_map_walk_over(map, now.pose, mat, true); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i] = (ws_cell){2, .weed = 250};
    ws_map_plants_decide(&plants, &now, mat);
    assert_int_equal(list.count, 1);
    assert_float_equal(list.weeds[0].plant.area_cm2, 180, 1);
    assert_float_equal(list.weeds[0].length_mm, 22, 1);
    for (ws_map_walk w = ws_map_walk_over(map, now.pose, mat, false); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            assert_int_equal(w.cells[i].target, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_mat_wider_than_a_window_is_one_weed_at_any_heading, open_map,
                                        close_map),
        cmocka_unit_test_setup_teardown(a_clear_weed_is_parted_from_a_doubtful_plant_but_not_in_a_row,
                                        open_map, close_map),
        cmocka_unit_test_setup_teardown(a_speck_is_treated_where_it_stands_out_from_the_soil, open_map,
                                        close_map),
        cmocka_unit_test_setup_teardown(the_rim_of_a_clear_weed_is_left_and_a_faint_weed_is_treated, open_map,
                                        close_map),
        cmocka_unit_test_setup_teardown(a_plant_is_treated_whole_or_not_at_all, open_map, close_map),
        cmocka_unit_test_setup_teardown(a_doubtful_plant_in_a_row_is_spared_as_crop_is, open_map, close_map)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
