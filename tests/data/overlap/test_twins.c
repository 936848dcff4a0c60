#include <string.h>

#include "base/path.h"
#include "data/overlap/twins.h"
#include "data/sampling/leaks.h"
#include "data/sets/split.h"
#include "support/ground.h"
#include "support/scratch.h"

enum { MIRRORED = 2, TURNED = 6 };

static double overlap_of(ws_frame a, ws_frame b)
{
    ws_landmarks first, second;
    assert_ok(ws_landmarks_find(&a, &first, &test_error));
    assert_ok(ws_landmarks_find(&b, &second, &test_error));
    return ws_landmarks_overlap(&first, &second);
}

static void the_shared_ground_is_measured(void **state)
{
    (void)state;
    for (int moved = 0; moved <= GROUND_HEIGHT / 2; moved += 15)
        assert_float_equal(overlap_of(ground_view(200), ground_view(200 + moved)),
                           1 - (double)moved / GROUND_HEIGHT, 0.04);
    for (int far = 1; far < 8; far++)
        assert_true(overlap_of(ground_view(0), ground_view(far * GROUND_HEIGHT)) == 0);
}

static void copies_are_known_however_they_were_turned_or_cropped(void **state)
{
    (void)state;
    ws_frame part = ground_view(310);
    part.planes[0] += 4 * 21;
    part.width = 120;
    part.height = 90;
    ws_image copy = {0};
    for (int orientation = 1; orientation <= 8; orientation++) {
        assert_ok(ws_image_orient(&part, orientation, &copy, &test_error));
        assert_true(overlap_of(ground_view(300), copy.frame) >= WS_COPY_SHARE);
    }
    ws_image_free(&copy);
}

static void a_part_of_the_machine_is_no_overlap(void **state)
{
    (void)state;
    enum { MACHINE_ROWS = 36 };
    ws_image views[2] = {0};
    for (int i = 0; i < 2; i++) {
        const ws_frame ground = ground_view(400 * (i + 1));
        assert_ok(ws_image_orient(&ground, 1, &views[i], &test_error));
        memcpy(views[i].pixels, ground_view(0).planes[0], (size_t)4 * GROUND_WIDTH * MACHINE_ROWS);
    }
    assert_true(overlap_of(views[0].frame, views[1].frame) == 0);
    ws_image_free(&views[0]);
    ws_image_free(&views[1]);
}

static void pictures_of_any_shape_are_taken(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1}, {1, 9000}, {9000, 2}, {13, 13}, {7, 7}};
    static uint8_t flat[18000];
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, sizes[i][0], sizes[i][1], flat);
        assert_true(overlap_of(frame, frame) == 1);
        assert_true(overlap_of(frame, ground_view(0)) == 0);
    }
}

static void write_copy(const char *folder, const char *stem, int top, int orientation)
{
    const ws_frame view = ground_view(top);
    ws_image copy = {0};
    assert_ok(ws_image_orient(&view, orientation, &copy, &test_error));
    ground_example_write(folder, stem, copy.frame);
    ws_image_free(&copy);
}

static void training_and_distilling_keep_copies_of_scored_images_out(void **state)
{
    (void)state;
    for (int i = 0; i < 9; i++)
        ground_example_write("d/train", ws_path_of("%d", i).text, ground_view(i * GROUND_HEIGHT));
    write_copy("d/train", "flipped", 5 * GROUND_HEIGHT, MIRRORED);
    ground_example_write("d/val", "v", ground_view(10 * GROUND_HEIGHT));
    ws_slices slices;
    const ws_corpus_options options = {.data = (const char *[]){"d"}, .count = 1, .aside_share = 0.1};
    assert_ok(ws_slices_open(&options, NULL, &slices, &test_error));
    const ws_part *aside = &slices.sets[0][WS_SLICE_ASIDE];
    assert_int_equal(aside->count, 2);
    assert_string_equal(aside->examples[0].stem, "5");
    assert_string_equal(aside->examples[1].stem, "flipped");

    write_copy("u", "a", 10 * GROUND_HEIGHT, TURNED);
    write_copy("u", "b", 2 * GROUND_HEIGHT, TURNED);
    write_copy("u", "c", 12 * GROUND_HEIGHT, TURNED);
    write_copy("u", "d", 5 * GROUND_HEIGHT, TURNED);
    write_text("u/images/e.jpg", "not a picture");
    ws_inputs inputs = {0};
    ws_overlap overlap;
    assert_ok(ws_inputs_collect((const char *[]){"u/images"}, 1, &inputs, &test_error));
    assert_ok(ws_overlap_open(&slices, &overlap, &test_error));
    assert_ok(ws_overlap_find_copies(&overlap, &inputs, &(ws_job){0}, &test_error));
    assert_memory_equal(overlap.copies, ((bool[]){true, false, false, true, false}), 5);
    ws_region_free(&overlap.memory);
    ws_inputs_free(&inputs);
    ws_slices_free(&slices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shared_ground_is_measured),
        cmocka_unit_test(copies_are_known_however_they_were_turned_or_cropped),
        cmocka_unit_test(a_part_of_the_machine_is_no_overlap),
        cmocka_unit_test(pictures_of_any_shape_are_taken),
        scratch_test(training_and_distilling_keep_copies_of_scored_images_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
