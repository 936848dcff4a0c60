/* The calls that a cab page and a calibration make, on fake devices. */
#include <math.h>
#include <unistd.h>

#include "image/mask.h"
#include "machine/run/rig.h"
#include "support/fake_machine.h"

static ws_rig *rig;
static ws_rig_status status;

#define AWAIT(condition) MACHINE_AWAIT((ws_rig_describe(rig, &status), (condition)))

static void a_tool_is_tested_only_while_disarmed(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("machine.ini", &file, &test_error));
    file->outputs = WS_OUTPUTS_DRY_RUN;
    ws_safety *safety = NULL;
    assert_ok(ws_safety_start(file, NULL, &safety, &test_error));
    assert_fails(ws_safety_test(safety, 3, 0.1, &test_error), "1 to 3");
    assert_fails(ws_safety_test(safety, 0, 60, &test_error), "up to 5 s");
    ws_safety_heard_camera(safety, 0, INT64_MAX / 2);
    machine_pause(0.03);
    assert_ok(ws_safety_arm(safety, NULL, &test_error));
    assert_fails(ws_safety_test(safety, 2, 0.1, &test_error), "the machine is armed");
    ws_safety_stop(safety);
    assert_ok(ws_safety_test(safety, 2, 0.1, &test_error));
    ws_safety_free(safety);
    ws_machine_file_free(file);
}

static void shows_the_frame_and_its_classes(void)
{
    ws_rig_view view = {0};
    assert_fails(ws_rig_look(rig, 1, &view, &test_error), "1 to 1");
    const size_t row = (size_t)100 * FAKE_WIDTH;
    machine_pause(0.5);
    assert_ok(ws_rig_look(rig, 0, &view, &test_error));
    assert_int_equal(view.classes.pixels[row + 30], WS_MASK_WEED);
    assert_int_equal(view.classes.pixels[row + 130], WS_MASK_CROP);
    assert_int_equal(view.frame.frame.width, FAKE_WIDTH);
    ws_image_free(&view.frame);
    ws_image_free(&view.classes);
}

static int sonar;

static void sound(void)
{
    dprintf(sonar, "R0038\r");
}

static void the_rig_obeys_and_reports(void **state)
{
    (void)state;
    sonar = open_serial_port("sonar");
    machine_write("[height]\npath = sonar\nbaud = 9600\nunit = 1 cm\nlens_above = 20 mm\n");
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("machine.ini", &file, &test_error));
    assert_ok(ws_rig_start(file, &(ws_rig_options){.threads = 1}, &rig, &test_error));
    shows_the_frame_and_its_classes();
    AWAIT(fabs(status.control.speed_mm_s - MACHINE_MM_S) < 20);

    machine_tick = sound;
    AWAIT(status.height_mm == 400);
    machine_tick = NULL;
    assert_fails(ws_rig_set_sensitivity(rig, NAN, &test_error), "0 to 1");
    assert_ok(ws_rig_set_sensitivity(rig, 0.8, &test_error));
    AWAIT(status.control.sensitivity == 0.8);

    kernel->camera_unplugged = true;
    AWAIT(*status.camera_problems[0] && *status.safety.not_ready);
    assert_fails(ws_safety_arm(ws_rig_safety(rig), NULL, &test_error), "cannot arm");
    kernel->camera_unplugged = false;
    AWAIT(!*status.camera_problems[0] && !*status.safety.not_ready);
    ws_safety_stop(ws_rig_safety(rig));
    assert_fails(ws_safety_arm(ws_rig_safety(rig), &status.safety.changes, &test_error),
                 "has changed meanwhile");
    assert_ok(ws_safety_arm(ws_rig_safety(rig), NULL, &test_error));
    machine_await_line(TOOL_1, true);

    ws_pass_result result;
    assert_ok(ws_rig_finish(rig, &result, &test_error));
    assert_true(result.summary.frames > 0 && !HEADER_LINE(TOOL_1)->high);
    ws_machine_file_free(file);
    close(sonar);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(the_rig_obeys_and_reports),
                                       machine_test(a_tool_is_tested_only_while_disarmed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
