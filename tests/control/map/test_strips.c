#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "control/map/strip_evidence.h"
#include "data/formats/part.h"
#include "eval/metrics.h"
#include "image/codec.h"
#include "support/check.h"

/* Drives 20 m, and returns the share of all frames' pixels that the strips took. */
static double drive(const ws_overhead *view, double step_mm, int dropping_one_in)
{
    enum { LENGTH_MM = 20000 };
    static uint8_t sightings[LENGTH_MM + 2000];
    memset(sightings, 0, sizeof sightings);
    ws_strips strips;
    ws_strips_init(&strips, view, 32);
    double pixels = 0;
    const int frames = (int)(LENGTH_MM / step_mm);
    for (int frame = 0; frame < frames; frame++) {
        const double foot_at = 1000 + frame * step_mm;
        ws_strip strip;
        if ((dropping_one_in && frame % dropping_one_in == 0) ||
            !ws_strips_next(&strips, &(ws_strip_request){foot_at, 1, step_mm, -900}, &strip))
            continue;
        pixels += (double)strip.box.width * strip.box.height;
        const int end = (int)(foot_at + ws_overhead_place(view, 0, strip.end_row - 0.5).y);
        for (int mm = (int)(foot_at + ws_overhead_place(view, 0, strip.first_row - 0.5).y); mm < end; mm++)
            sightings[mm]++;
        for (int i = strip.first_row * view->columns; i < strip.end_row * view->columns; i += 7) {
            const ws_overhead_source from = view->sources[i];
            assert_int_not_equal(from.shrunken, -1 - WS_COVER_MACHINE);
            if (from.shrunken >= 0) {
                assert_in_range(lroundf(from.x) - strip.box.left, 0, strip.box.width - 1);
                assert_in_range(lroundf(from.y) - strip.box.top, 0, strip.box.height - 1);
            }
        }
    }
    int thrice = 0;
    for (int mm = 1500; mm < LENGTH_MM; mm++) {
        assert_true(sightings[mm] >= 2);
        thrice += sightings[mm] > 2;
    }
    assert_true(thrice < LENGTH_MM / 10);
    return pixels / frames / (view->frame_width * view->frame_height);
}

static void all_ground_is_seen_twice_and_little_more(void **state)
{
    (void)state;
    ws_camera_settings camera = ws_camera_looking_down(640, 480, 800, 1.15);
    ws_overhead view;
    assert_ok(ws_overhead_init(&view, &camera, NULL, &test_error));
    assert_true(drive(&view, 9.3, 0) < 0.06); /* 1 km/h */
    assert_true(drive(&view, 37, 0) < 0.24);  /* 4 km/h: the paper's 112 rows */
    assert_true(drive(&view, 111, 10) < 0.7); /* 12 km/h */
    ws_overhead_free(&view);

    camera.yaw_deg = 90;
    camera.parts[camera.part_count++] = (ws_pixel_box){280, 100, 60, 90};
    assert_ok(ws_overhead_init(&view, &camera, NULL, &test_error));
    drive(&view, 37, 20);
    ws_overhead_free(&view);
}

static uint8_t class_of(ws_sighting s)
{
    return ws_max(s.crop, s.weed) <= 255 - s.crop - s.weed ? WS_SOIL : s.weed > s.crop ? WS_WEED : WS_CROP;
}

static void tally_rows(const ws_strip_evidence *evidence, const ws_image *mask, int first_row, int end_row,
                       ws_tally *tally)
{
    const ws_overhead *view = evidence->setup.view;
    for (int i = first_row * view->columns; i < end_row * view->columns; i++) {
        const uint8_t label = ws_image_row(mask, (int)view->sources[i].y)[(int)view->sources[i].x];
        if (label < WS_CLASS_COUNT && evidence->sightings[i].seen)
            tally->confusion[label][class_of(evidence->sightings[i])]++;
    }
}

/* Tallies the whole frame, and then the same frame in the thinnest strips that the machine uses. */
static void tally_example(const ws_example *example, const ws_model *model, ws_tally tallies[2])
{
    static ws_machine machine;
    ws_image image = {0}, mask = {0};
    assert_ok(ws_image_read(example->image, 0, &image, &test_error));
    const int width = image.frame.width, height = image.frame.height;
    assert_ok(ws_example_read_mask(example, width, height, &mask, &test_error));
    const ws_camera_settings camera = ws_camera_looking_down(width, height, 800, 1.15);
    ws_overhead view;
    ws_strip_evidence evidence;
    ws_strips strips;
    assert_ok(ws_overhead_init(&view, &camera, NULL, &test_error));
    assert_ok(ws_strip_evidence_init(
        &evidence, &(ws_strip_evidence_setup){.machine = &machine, .view = &view, .model = model},
        &test_error));
    ws_strips_init(&strips, &view, evidence.multiple_px);
    assert_ok(ws_strip_evidence_look(&evidence, &image.frame,
                                     &(ws_strip){0, view.rows, {0, 0, width, height}}, &test_error));
    tally_rows(&evidence, &mask, 0, view.rows, &tallies[0]);
    const int size = strips.sizes_px[0], rows = (size - 2 * strips.context_px) * view.rows / height;
    for (int row = 0; row < view.rows; row += rows) {
        const int end = ws_min(row + rows, view.rows),
                  middle = height - (row + end) * height / (2 * view.rows);
        const ws_strip strip = {
            row, end, {0, ws_clamp(middle - size / 2, 0, height - size) / 2 * 2, width, size}};
        assert_ok(ws_strip_evidence_look(&evidence, &image.frame, &strip, &test_error));
        tally_rows(&evidence, &mask, row, end, &tallies[1]);
    }
    ws_strip_evidence_free(&evidence);
    ws_overhead_free(&view);
    ws_image_free(&image);
    ws_image_free(&mask);
}

static void strips_are_within_a_point_of_whole_frames(void **state)
{
    (void)state;
    const char *data = getenv("WEEDSIGHT_DATA"), *sets[] = {"peanut", "bean"};
    if (!data) {
        print_message("skipped: WEEDSIGHT_DATA is not set\n");
        skip();
    }
    ws_model *model = NULL;
    assert_ok(ws_model_load(NULL, &model, &test_error));
    for (int set = 0; set < WS_COUNT(sets); set++) {
        ws_part part;
        assert_ok(ws_part_open(ws_path_join(data, sets[set]).text, WS_PART_VAL, &part, &test_error));
        ws_tally tallies[2] = {0};
        for (int i = 0; i < part.count; i++)
            tally_example(&part.examples[i], model, tallies);
        const double whole = ws_scores_of(&tallies[0], 1).miou, strips = ws_scores_of(&tallies[1], 1).miou;
        print_message("%s val: mIoU %.2f on whole frames, %.2f in strips\n", sets[set], whole, strips);
        assert_true(whole > 70 && strips > whole - 1);
        ws_part_free(&part);
    }
    ws_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_ground_is_seen_twice_and_little_more),
                                       cmocka_unit_test(strips_are_within_a_point_of_whole_frames)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
