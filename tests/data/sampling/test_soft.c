/* Soft labels on disk, their stream, and what is kept out of it. */
#include "support/labelled.h"

#include <unistd.h>

#include "base/stamp.h"
#include "data/sampling/leaks.h"
#include "data/sampling/stream.h"
#include "support/colour_model.h"

enum { SIZE = 64, COLUMNS = 20, ROWS = 18, CELLS = COLUMNS * ROWS, COVERED = SIZE / WS_CELL_PIXELS };

/* A square frame whose left half is `left` and whose right half is soil, on a grid whose padding is weed. */
static ws_soft_frame write_frame(int number, const float left[3], int side)
{
    float values[3][CELLS];
    for (int i = 0; i < 3 * CELLS; i++) {
        const int c = i / CELLS, x = i % COLUMNS, y = i % CELLS / COLUMNS;
        const bool padding = x >= COVERED || y >= COVERED;
        values[c][i % CELLS] =
            !padding && x < COVERED / 2 ? left[c] : (float)(c == (padding ? WS_WEED : WS_SOIL));
    }
    ws_image picture = {0};
    colour_picture(side, side, &picture);
    const ws_soft_frame frame = {NULL, (uint64_t)number, 7};
    assert_ok(ws_soft_write(".", &frame, &picture.frame, SIZE,
                            &(ws_probabilities){values[0], COLUMNS, ROWS, COVERED, COVERED, 4}, &test_error));
    ws_image_free(&picture);
    return frame;
}

static void a_rendered_crop_has_the_teachers_distribution(void **state)
{
    (void)state;
    const float left[3] = {0.28F, 0.7F, 0.02F};
    const ws_soft_frame frame = write_frame(0, left, 200);
    ws_picture picture = {0};
    assert_ok(ws_soft_read(".", &frame, SIZE, 12345, &picture, &test_error));
    static float planes[3 * SIZE * SIZE];
    float areas[3][COVERED][COVERED];
    const ws_sample view = plain_view(&picture, SIZE);
    ws_sample_render(&view, SIZE, planes, &areas[0][0][0]);
    for (int c = 0; c < 3; c++) {
        float mean = 0;
        for (int y = 0; y < COVERED; y++)
            for (int x = 0; x < COVERED / 2; x++) {
                assert_float_equal(areas[c][y][x], left[c], 0.05);
                assert_float_equal(areas[c][y][COVERED / 2 + x], c == WS_SOIL, 0);
                mean += areas[c][y][x] * 2 / (COVERED * COVERED);
            }
        assert_float_equal(mean, left[c], 0.003);
    }
    ws_image_free(&picture.image);
}

static void stale_or_damaged_labels_are_absent(void **state)
{
    (void)state;
    static const char *const files[] = {"0000000000000001.soft", "0000000000000001.frame"};
    for (int i = 0; i < 2; i++) {
        const ws_soft_frame frame = write_frame(1, (float[]){0, 1, 0}, SIZE);
        assert_true(ws_soft_present(".", &frame));
        assert_false(ws_soft_present(".", &(ws_soft_frame){NULL, frame.key, frame.stamp + 1}));
        assert_int_equal(truncate(files[i], 52), 0);
        assert_false(ws_soft_present(".", &frame));
    }
}

enum { FRAMES = 12, WINDOW = 3 };

/* A frame is known by its size. */
static unsigned frames_at(ws_stream *stream, int64_t position, uint64_t *sum)
{
    assert_ok(ws_stream_seek(stream, position, NULL, &test_error));
    unsigned seen = 0;
    ws_random random = {1};
    for (int i = 0; i < 60; i++) {
        const ws_picture *picture = ws_stream_sample(stream, 32, &random).place.picture;
        seen |= 1U << (picture->image.frame.width - SIZE);
        *sum = *sum * 31 + picture->pixels[WS_WEED] + (uint64_t)picture->weed_spots.at[0];
    }
    return seen;
}

static void the_window_is_bounded_and_depends_on_its_position_alone(void **state)
{
    (void)state;
    ws_soft_frame frames[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        frames[i] = write_frame(i, (float[]){0.5F, 0.25F, 0.25F}, SIZE + i);
    const ws_stream_options options = {".", frames, FRAMES, SIZE, WINDOW, 5};
    ws_stream *running = NULL;
    assert_ok(ws_stream_create(&options, &running, &test_error));
    unsigned all = 0;
    for (int position = 0; position < FRAMES; position += 2) {
        ws_stream *resumed = NULL;
        assert_ok(ws_stream_create(&options, &resumed, &test_error));
        uint64_t sums[2] = {0};
        const unsigned seen = frames_at(running, position, &sums[0]);
        assert_int_equal(__builtin_popcount(seen), WINDOW);
        assert_int_equal(frames_at(resumed, position, &sums[1]), seen);
        assert_true(sums[0] == sums[1]);
        all |= seen;
        ws_stream_free(resumed);
    }
    assert_int_equal(all, (1U << FRAMES) - 1);
    ws_stream_free(running);
}

static void scored_images_are_known_by_name_video_and_bytes(void **state)
{
    (void)state;
    labelled_example_write("d/train", "both_001", 40, 40);
    labelled_example_write("d/train", "7", 41, 40);
    labelled_example_write("d/val", "both_020", 42, 40);
    labelled_example_write("d/val", "ride_005", 43, 40);
    labelled_example_write("d/val", "7", 44, 40);
    ws_slices slices;
    assert_ok(ws_slices_open(&(ws_corpus_options){.data = (const char *[]){"d"}, .count = 1}, NULL, &slices,
                             &test_error));
    ws_overlap overlap;
    assert_ok(ws_overlap_open(&slices, &overlap, &test_error));
    uint64_t trained = 0, scored = 0;
    assert_ok(ws_file_checksum("d/train/images/7.png", &trained, &test_error));
    assert_ok(ws_file_checksum("d/val/images/7.png", &scored, &test_error));

    assert_true(ws_overlap_image(&overlap, "u/renamed.png", scored));
    assert_true(ws_overlap_image(&overlap, "u/7.JPG", 0));
    assert_false(ws_overlap_image(&overlap, "u/7.png", trained));
    assert_false(ws_overlap_image(&overlap, "u/8.png", 0));
    assert_true(ws_overlap_image(&overlap, "u/ride_900.jpg", 0));
    assert_true(ws_overlap_frame(&overlap, "u/Ride.mp4", 900));
    assert_true(ws_overlap_frame(&overlap, "both.mp4", 20));
    assert_false(ws_overlap_frame(&overlap, "both.mp4", 21));
    assert_false(ws_overlap_frame(&overlap, "7.mp4", 0));
    ws_region_free(&overlap.memory);
    ws_slices_free(&slices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_rendered_crop_has_the_teachers_distribution),
        scratch_test(stale_or_damaged_labels_are_absent),
        scratch_test(the_window_is_bounded_and_depends_on_its_position_alone),
        scratch_test(scored_images_are_known_by_name_video_and_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
