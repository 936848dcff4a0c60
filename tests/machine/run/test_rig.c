/* The calls that a cab page and a calibration make, on fake devices. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "image/listing.h"
#include "image/mask.h"
#include "machine/log/teaching_frames.h"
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

/* The test plays the part of each thread, and then lets one after another fall silent. */
static void a_thread_that_hangs_is_a_fault(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("machine.ini", &file, &test_error));
    file->outputs = WS_OUTPUTS_DRY_RUN;
    file->start_armed = true;
    static const ws_plan plan;
    ws_safety *safety = NULL;
    assert_ok(ws_safety_start(file, NULL, &safety, &test_error));
    ws_safety_heard_camera(safety, 0, INT64_MAX / 2);
    for (int tenth = 0; tenth < 26; tenth++) {
        if (tenth < 1)
            ws_safety_follow(safety, &plan, 0, 0);
        for (int thread = 0; thread < WS_THREADS_WATCHED; thread++)
            if (tenth < (thread == WS_THREAD_BROKER ? 1 : 13 + thread))
                ws_safety_heard_thread(safety, (ws_watched_thread)thread);
        machine_pause(0.1);
        ws_safety_describe(safety, &status.safety);
        assert_true(tenth > 17 || status.safety.state == WS_ARMED);
    }
    assert_string_equal(status.safety.fault,
                        "the thread that plans hangs, or the computer cannot keep up; then the thread that "
                        "reads the sensors hangs; then the thread that reads the switches hangs");
    assert_true(status.safety.warnings >> WS_WARNING_MQTT_LOST & 1);
    assert_fails(ws_safety_arm(safety, NULL, &test_error), "hangs");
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

static void babble(void)
{
    dprintf(sonar, "ERROR\r");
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
    machine_tick = babble;
    AWAIT(status.control.warnings >> WS_WARNING_HEIGHT_UNREADABLE & 1);
    machine_tick = NULL;
    AWAIT(status.control.warnings >> WS_WARNING_HEIGHT_SILENT & 1);
    machine_tick = sound;
    AWAIT(!(status.control.warnings >> WS_WARNING_HEIGHT_SILENT & 1));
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

static void drive_into(const char *folder, ws_output_kind outputs, double metres)
{
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("machine.ini", &file, &test_error));
    file->outputs = outputs;
    assert_ok(ws_make_folder(folder, &test_error));
    assert_ok(ws_rig_start(file, &(ws_rig_options){folder, .threads = 1}, &rig, &test_error));
    AWAIT(status.control.summary.distance_m > metres);
    assert_ok(ws_rig_finish(rig, &(ws_pass_result){0}, &test_error));
    ws_machine_file_free(file);
}

static void a_dry_run_keeps_its_latest_frames_to_teach_from(void **state)
{
    (void)state;
    drive_into("real", WS_OUTPUTS_GPIO, 1);
    assert_false(ws_is_folder("real/images"));

    drive_into("dry", WS_OUTPUTS_DRY_RUN, 14);
    assert_int_equal(status.teaching_frames, WS_TEACHING_FRAMES);
    ws_listing saved;
    assert_ok(ws_listing_read("dry/images", WS_MEDIA_IMAGE, &saved, &test_error));
    assert_int_equal(saved.count, WS_TEACHING_FRAMES);
    long before_mm = 600;
    for (int i = 0; i < saved.count; i++) {
        const long at_mm = strtol(strrchr(saved.paths[i], '-') + 1, NULL, 10);
        assert_true(at_mm >= before_mm + 399);
        before_mm = at_mm;
    }
    assert_true(before_mm > 13500);
    ws_listing_free(&saved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(the_rig_obeys_and_reports),
                                       machine_test(a_dry_run_keeps_its_latest_frames_to_teach_from),
                                       machine_test(a_tool_is_tested_only_while_disarmed),
                                       machine_test(a_thread_that_hangs_is_a_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
