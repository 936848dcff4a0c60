/* On pictures drawn with the machine's own camera model. tests/oracle draws them with OpenCV's. */
#include <stdlib.h>

#include "base/num.h"
#include "base/random.h"
#include "machine/calibration/camera_fit.h"
#include "machine/calibration/fixtures.h"
#include "support/check.h"

enum { WIDTH = 320, HEIGHT = 240, PITCH_MM = 48 };

static uint8_t pixels[HEIGHT][WIDTH];

static ws_camera_settings true_camera(void)
{
    ws_camera_settings camera = ws_camera_looking_down(WIDTH, HEIGHT, 900, 3);
    camera.lens = (ws_lens){300, 302, 163, 117, .k1 = -0.2, .k2 = 0.05, .p1 = 0.001};
    camera.x_mm = 15;
    camera.y_mm = -30;
    camera.pitch_deg = 6;
    camera.roll_deg = -4;
    camera.yaw_deg = 93;
    return camera;
}

/* With the sheet's cross at `cross` on the ground, and soft edges. */
static ws_target_sighting sight(const ws_camera_settings *camera, ws_xy cross)
{
    const ws_camera_model model = ws_camera_model_of(camera);
    ws_random random = ws_random_stream(1, 1);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            ws_xy p = {0};
            ws_camera_to_ground(&model, (ws_xy){x, y}, &p);
            p = (ws_xy){(p.x - cross.x) / PITCH_MM, (p.y - cross.y) / PITCH_MM};
            const int column = (int)lround(p.x), row = (int)lround(p.y);
            const double outside = hypot(p.x - column, p.y - row) - ws_target_radius(column, row);
            const bool on_sheet = abs(column) <= WS_TARGET_REACH_X && abs(row) <= WS_TARGET_REACH_Y;
            pixels[y][x] = (uint8_t)(on_sheet ? 120 + 90 * ws_limit(outside / 0.06, -1, 1)
                                              : ws_random_uniform(&random, 40, 160));
        }
    const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, WIDTH, HEIGHT, &pixels[0][0]);
    ws_target_sighting sighting;
    assert_ok(ws_sighting_find(&frame, &sighting, &test_error));
    return sighting;
}

static void dots_are_named_rightly_when_the_sheet_is_partly_out_of_view(void **state)
{
    (void)state;
    const ws_camera_settings camera = true_camera();
    const ws_camera_model model = ws_camera_model_of(&camera);
    const ws_xy cross = {-330, 250};
    const ws_target_sighting sighting = sight(&camera, cross);
    assert_in_range(sighting.count, WS_FEWEST_DOTS, WS_TARGET_DOTS - 7);
    for (int i = 0; i < sighting.count; i++) {
        const ws_xy place = sighting.places[i];
        ws_xy pixel;
        assert_true(ws_camera_to_pixel(
            &model, (ws_xy){cross.x + PITCH_MM * place.x, cross.y + PITCH_MM * place.y}, &pixel));
        assert_true(hypot(pixel.x - sighting.pixels[i].x, pixel.y - sighting.pixels[i].y) < 0.15);
    }
    assert_int_equal(sight(&camera, (ws_xy){0, 2000}).count, 0);
}

static void a_camera_on_its_side_is_recovered(void **state)
{
    (void)state;
    static ws_target_sighting sightings[9];
    const ws_camera_settings truth = true_camera();
    for (int i = 0; i < 9; i++) {
        const div_t at = div(i, 3);
        ws_camera_settings held = {.lens = truth.lens,
                                   .height_mm = 700,
                                   .pitch_deg = 20 * (at.rem - 1),
                                   .roll_deg = 20 * (at.quot - 1)};
        const ws_camera_model model = ws_camera_model_of(&held);
        ws_xy cross;
        assert_true(ws_camera_to_ground(&model, (ws_xy){70 + 90 * at.quot, 50 + 70 * at.rem}, &cross));
        sightings[i] = sight(&held, cross);
    }
    ws_camera_settings found = ws_camera_looking_down(WIDTH, HEIGHT, 850, 2);
    found.yaw_deg = 90;
    ws_fit_report report;
    assert_ok(ws_fit_lens(sightings, 9, &found, &report, &test_error));
    assert_float_equal(found.lens.focal_y_px, truth.lens.focal_y_px, 1);
    assert_float_equal(found.lens.k1, truth.lens.k1, 0.01);

    static const ws_xy crosses[] = {{-250, 200}, {-250, -350}, {50, 200}, {50, -350}};
    for (int i = 0; i < 4; i++)
        sightings[i] = sight(&truth, crosses[i]);
    assert_ok(ws_fit_ground(sightings, 4, WS_RULER_PITCHES * PITCH_MM, &found, &report, &test_error));
    assert_ok(ws_fit_offset(sightings, 2, crosses[0], &found, &report, &test_error));
    assert_float_equal(found.height_mm, truth.height_mm, 3);
    assert_float_equal(found.pitch_deg, truth.pitch_deg, 0.2);
    assert_float_equal(found.yaw_deg, truth.yaw_deg, 0.1);
    assert_true(hypot(found.x_mm - truth.x_mm, found.y_mm - truth.y_mm) < 3);
}

static void what_stands_still_is_masked(void **state)
{
    (void)state;
    ws_fixtures fixtures = {0};
    ws_random random = ws_random_stream(2, 2);
    const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, WIDTH, HEIGHT, &pixels[0][0]);
    double share = 0;
    for (int i = 0; i <= WS_FEWEST_MOVES; i++) {
        assert_fails(ws_fixtures_paint(&fixtures, &share, &test_error), "drive a few metres");
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                pixels[y][x] = (uint8_t)(y >= 200 ? 50 + 40 * (x % 3) : ws_random_uniform(&random, 0, 160));
        for (int twice = 0; twice < 2; twice++)
            assert_ok(ws_fixtures_add(&fixtures, &frame, &test_error));
    }
    assert_ok(ws_fixtures_paint(&fixtures, &share, &test_error));
    assert_true(share > 40.0 / HEIGHT && share < 46.0 / HEIGHT);
    assert_true(ws_image_row(&fixtures.photo, 200)[0] == 0 && ws_image_row(&fixtures.photo, 190)[0] > 64);
    ws_fixtures_free(&fixtures);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dots_are_named_rightly_when_the_sheet_is_partly_out_of_view),
        cmocka_unit_test(a_camera_on_its_side_is_recovered), cmocka_unit_test(what_stands_still_is_masked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
