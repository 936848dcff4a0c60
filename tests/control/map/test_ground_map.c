#include "base/random.h"
#include "control/map/ground_map.h"
#include "support/check.h"

static bool lies_in(ws_ground_box box, ws_xy p)
{
    return p.x >= box.left_mm && p.x <= box.right_mm && p.y >= box.rear_mm && p.y <= box.front_mm;
}

static void a_walk_visits_each_cell_of_a_turned_box_once(void **state)
{
    (void)state;
    ws_ground_map *map = NULL;
    assert_ok(ws_ground_map_create(2.5, 1000, 1e6, &map, &test_error));
    ws_random random = {1};
    for (int round = 0; round < 60; round++) {
        const double turn_rad = round < 4 ? round * M_PI / 2 : ws_random_uniform(&random, -7, 7);
        const ws_pose pose = {ws_random_uniform(&random, -4e7F, 4e7F) + 0.3,
                              ws_random_uniform(&random, -300, 300), turn_rad};
        const ws_ground_box box = {ws_random_uniform(&random, -90, 0), ws_random_uniform(&random, 0, 90),
                                   ws_random_uniform(&random, -90, 0), ws_random_uniform(&random, 0, 90)};
        ws_ground_map_clear(map);
        for (ws_map_walk w = ws_map_walk_over(map, pose, box, true); ws_map_walk_next(&w);)
            for (int i = 0; i < w.count; i++) {
                w.cells[i].sightings++;
                const ws_xy place = ws_pose_apply(pose, ws_map_walk_place(&w, i));
                assert_ptr_equal(ws_ground_map_cell(map, ws_ground_map_index(map, place)), &w.cells[i]);
            }
        const ws_cell_index middle = ws_ground_map_index(map, (ws_xy){pose.x_mm, pose.y_mm});
        for (int64_t row = middle.row - 60; row <= middle.row + 60; row++)
            for (int64_t column = middle.column - 60; column <= middle.column + 60; column++) {
                const ws_cell *cell = ws_ground_map_cell(map, (ws_cell_index){column, row});
                const ws_xy place = ws_pose_undo(pose, (ws_xy){2.5 * (double)column, 2.5 * (double)row});
                assert_int_equal(cell ? cell->sightings : 0, lies_in(box, place));
            }
    }
    ws_ground_map_free(map);
}

static void old_ground_is_forgotten_and_never_stands_for_new(void **state)
{
    (void)state;
    ws_ground_map *map = NULL;
    assert_ok(ws_ground_map_create(2.5, 1000, 160 * 1000, &map, &test_error));
    for (int step = 0; step < 200; step++) {
        const ws_pose pose = {0, 80.0 * step, 0};
        assert_null(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){0, pose.y_mm + 10})));
        ws_ground_map_flag(map, pose, (ws_ground_box){-50, 50, 1, 20}, WS_CELL_GUARDED);
        assert_int_equal(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){0, pose.y_mm + 10}))->flags,
                         WS_CELL_GUARDED);
        assert_int_equal(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){0, pose.y_mm + 50}))->flags,
                         0);
    }
    assert_non_null(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){0, 80 * 190})));
    assert_null(ws_ground_map_cell(map, ws_ground_map_index(map, (ws_xy){0, 80 * 180})));
    ws_ground_map_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_walk_visits_each_cell_of_a_turned_box_once),
                                       cmocka_unit_test(old_ground_is_forgotten_and_never_stands_for_new)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
