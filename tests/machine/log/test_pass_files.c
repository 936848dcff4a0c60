/* Places on the Earth, and files that stay well formed on a full disk and through a power cut. */
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "machine/log/geo.h"
#include "machine/log/map_file.h"
#include "machine/log/pass_log.h"
#include "support/scratch.h"

/* At the equator, by WGS 84. */
#define NORTH_MM_PER_DEG 110574276.0
#define EAST_MM_PER_DEG 111319491.0

static void positions_alone_give_a_course_and_a_speed(void **state)
{
    (void)state;
    ws_geo geo = {.antenna = {0, 2000}};
    ws_place place;
    ws_geo_add(&geo, 1000000, &(ws_fix){0, 180 - 1500 / EAST_MM_PER_DEG, NAN, NAN, NAN});
    assert_false(ws_geo_locate(&geo, 1000000, (ws_xy){0, 0}, &place));
    ws_geo_add(&geo, 2000000, &(ws_fix){0, -180 + 500 / EAST_MM_PER_DEG, NAN, NAN, NAN});
    /* Eastward at 2 m/s, over the date line: in half a second the antenna is 1500 mm past it. */
    assert_true(ws_geo_locate(&geo, 2500000, (ws_xy){300, -1000}, &place));
    assert_true(fabs((place.longitude_deg - 180) * EAST_MM_PER_DEG + 1500) < 1);
    assert_true(fabs(place.latitude_deg * NORTH_MM_PER_DEG + 300) < 1);
    /* Pointing north, on the same course, the point is 3 m south of the antenna and 300 mm east. */
    ws_geo_add(&geo, 2100000, &(ws_fix){NAN, NAN, NAN, NAN, .heading_deg = 0});
    assert_true(ws_geo_locate(&geo, 2500000, (ws_xy){300, -1000}, &place));
    assert_true(fabs((place.longitude_deg + 180) * EAST_MM_PER_DEG - 1800) < 1);
    assert_true(fabs(place.latitude_deg * NORTH_MM_PER_DEG + 3000) < 1);
    assert_false(ws_geo_locate(&geo, 5000000, (ws_xy){0, 0}, &place));
}

static void a_piece_that_does_not_fit_is_taken_back(void **state)
{
    (void)state;
    ws_append_file journal = {.path = ws_path_of("map"), .head = "[", .tail = "]\n"};
    assert_ok(ws_append_file_add(&journal, "1", 1, &test_error));
    assert_ok(ws_append_file_add(&journal, ",2", 2, &test_error));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){9, before.rlim_max});
    const ws_status status = ws_append_file_add(&journal, ",34567890", 9, &test_error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(status, "map: cannot write");
    ws_append_file_close(&journal);
    char *text = read_text("map");
    assert_string_equal(text, "[1,2]\n");
    free(text);
}

static size_t features_in(const char *path)
{
    json_t *map = json_load_file(path, 0, NULL);
    const size_t count = json_array_size(json_object_get(map, "features"));
    json_decref(map);
    return count;
}

/* A write that is cut short can then harm only the draft. */
static void a_map_is_never_written_under_its_own_name(void **state)
{
    (void)state;
    ws_map_file map;
    ws_map_file_init(&map, "map");
    struct stat before = {0}, after;
    for (size_t round = 0; round < 4; round++) {
        assert_ok(ws_map_file_add(&map, "{}", 2, &test_error));
        assert_ok(ws_map_file_add(&map, "{}", 2, &test_error));
        assert_int_equal(features_in("map"), 2 * round);
        assert_ok(ws_map_file_sync(&map, &test_error));
        assert_int_equal(features_in("map"), 2 * round + 2);
        assert_true(stat("map", &after) == 0 && after.st_ino != before.st_ino);
        before = after;
    }
    ws_map_file_close(&map);
    assert_int_equal(count_entries("."), 1);
}

/* It is the lock that refuses, whether or not the first has made its files yet. */
static void two_passes_cannot_share_a_folder(void **state)
{
    (void)state;
    static ws_machine_file file = {.text = ""};
    ws_pass_log *first = NULL, *second = NULL;
    assert_ok(ws_pass_log_start(&file, ".", 0, true, &first, &test_error));
    assert_fails(ws_pass_log_start(&file, ".", 0, true, &second, &test_error), "another pass is writing");
    ws_pass_log_finish(first, &(ws_pass_summary){0}, 0, NULL, 0);
    assert_fails(ws_pass_log_start(&file, ".", 0, true, &second, &test_error), "already holds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(positions_alone_give_a_course_and_a_speed),
                                       scratch_test(two_passes_cannot_share_a_folder),
                                       scratch_test(a_piece_that_does_not_fit_is_taken_back),
                                       scratch_test(a_map_is_never_written_under_its_own_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
