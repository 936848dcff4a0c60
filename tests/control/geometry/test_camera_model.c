#include "control/geometry/camera_model.h"
#include "support/check.h"

static void assert_sees(const ws_camera_settings *camera, ws_xy pixel, double x_mm, double y_mm)
{
    const ws_camera_model model = ws_camera_model_of(camera);
    ws_xy ground;
    assert_true(ws_camera_to_ground(&model, pixel, &ground));
    assert_float_equal(ground.x, x_mm, 0.01);
    assert_float_equal(ground.y, y_mm, 0.01);
}

static void the_angles_mean_what_the_settings_say(void **state)
{
    (void)state;
    const ws_camera_settings down = ws_camera_looking_down(641, 481, 800, 2);
    const ws_xy middle = {320, 240}, top = {320, 0};
    assert_sees(&down, (ws_xy){640, 0}, 640, 480);
    ws_camera_settings camera = down;
    camera.pitch_deg = 45;
    assert_sees(&camera, middle, 0, 800);
    camera.yaw_deg = 90;
    assert_sees(&camera, middle, -800, 0);
    camera = down;
    camera.roll_deg = 45;
    camera.y_mm = 70;
    assert_sees(&camera, middle, 800, 70);
    camera = down;
    camera.yaw_deg = 180;
    assert_sees(&camera, top, 0, -480);
}

static void pixels_come_back_through_a_distorting_lens(void **state)
{
    (void)state;
    ws_camera_settings camera = ws_camera_looking_down(640, 480, 800, 1.5);
    camera.lens.k1 = -0.3;
    camera.lens.k2 = 0.1;
    camera.lens.p1 = 0.002;
    camera.lens.p2 = -0.001;
    camera.pitch_deg = 20;
    const ws_camera_model model = ws_camera_model_of(&camera);
    for (int y = 0; y <= 480; y += 60)
        for (int x = 0; x <= 640; x += 80) {
            ws_xy ground, pixel;
            assert_true(ws_camera_to_ground(&model, (ws_xy){x, y}, &ground));
            assert_true(ws_camera_to_pixel(&model, ground, &pixel));
            assert_float_equal(hypot(pixel.x - x, pixel.y - y), 0, 0.001);
        }
    camera.pitch_deg = 120;
    ws_ground_box view;
    assert_false(ws_camera_view(&camera, &view));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_angles_mean_what_the_settings_say),
                                       cmocka_unit_test(pixels_come_back_through_a_distorting_lens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
