/* Each kind of camera: V4L2 on a fake device, and a script in the place of rpicam-vid. */
#include <fcntl.h>
#include <linux/videodev2.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "device/camera.h"
#include "device/camera_search.h"
#include "support/colour_model.h"
#include "support/fake_machine.h"

static ws_camera *camera;
static const ws_capture *capture;

static ws_source_settings usb(void)
{
    return (ws_source_settings){WS_SOURCE_V4L2, "/dev/video0", .width = FAKE_WIDTH, .height = FAKE_HEIGHT,
                                .frames_per_s = 30};
}

static void next_frame(void)
{
    assert_ok(ws_camera_next(camera, &capture, &test_error));
    assert_non_null(capture);
}

static void yuyv_is_stamped_locked_and_reopened(void **state)
{
    (void)state;
    ws_source_settings settings = usb();
    settings.exposure_ms = 2;
    settings.white_balance_k = 5500;
    settings.latency_ms = 10;
    kernel->rows_per_frame = 0;
    kernel->damaged_frames = 2;
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    assert_true(kernel->exposure == 20 && kernel->white_k == 5500);
    char *ground = read_text(FAKE_GROUND_FILE);
    for (int i = 0; i < 4; i++) {
        next_frame();
        const ws_frame *frame = &capture->frame;
        assert_true(frame->format == WS_PIXEL_YUYV && !frame->full_range && !frame->bt709);
        assert_memory_equal(frame->planes[0] + (FAKE_HEIGHT - 1) * frame->strides[0], ground, 2 * FAKE_WIDTH);
        assert_true(fabs(capture->time_s * 1e6 - (double)kernel->frame_us + 10000) < 2);
    }
    free(ground);
    kernel->camera_unplugged = true;
    assert_fails(ws_camera_next(camera, &capture, &test_error), "No such device");
    kernel->camera_unplugged = false;
    kernel->exposure = 0;
    next_frame();
    assert_int_equal(kernel->exposure, 20);
    ws_camera_interrupt(camera);
    assert_int_equal(ws_camera_next(camera, &capture, NULL), WS_ERR_INTERRUPTED);
    ws_camera_close(camera);

    settings = usb();
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    assert_true(kernel->exposure_mode == V4L2_EXPOSURE_APERTURE_PRIORITY && kernel->automatic_white);
    ws_camera_close(camera);
}

static void what_a_camera_cannot_do_is_refused(void **state)
{
    (void)state;
    ws_source_settings wrong[] = {usb(), usb(), usb(), usb(), usb(), usb()};
    wrong[0].width = 640;
    wrong[1].frames_per_s = 60;
    wrong[2].gain = 2;
    wrong[3].white_balance_k = 9000;
    snprintf(wrong[4].path, sizeof wrong[4].path, "/dev/video1");
    snprintf(wrong[5].path, sizeof wrong[5].path, FAKE_GROUND_FILE);
    static const char *const causes[] = {"offers YUYV at 160x120", "only 30 frames",
                                         "cannot lock its gain",   "0 to 6500",
                                         "gives no pictures",      "not a camera"};
    for (int i = 0; i < 6; i++)
        assert_fails(ws_camera_open(&wrong[i], &camera, &test_error), causes[i]);
    const ws_source_settings right = usb();
    kernel->camera_interlaces = true;
    assert_fails(ws_camera_open(&right, &camera, &test_error), "interlaced");
}

static void mjpeg_comes_with_registered_depth(void **state)
{
    (void)state;
    colour_picture_write("picture.jpg", FAKE_WIDTH, FAKE_HEIGHT);
    assert_int_equal(rename("picture.jpg", FAKE_GROUND_FILE), 0);
    const ws_rgbd_camera lens = {.colour = {FAKE_WIDTH, FAKE_HEIGHT, 200, 200, 79.5, 59.5, {0}},
                                 .depth_unit_mm = 0.25,
                                 .has_depth_lens = true,
                                 .depth = {FAKE_DEPTH_WIDTH, FAKE_HEIGHT / 2, 100, 100, 39.5, 29.5, {0}},
                                 .rotation = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    assert_ok(ws_rgbd_camera_write("camera.json", &lens, &test_error));
    ws_source_settings settings = usb();
    settings.format = WS_V4L2_MJPEG;
    snprintf(settings.depth_path, sizeof settings.depth_path, "/dev/video2");
    snprintf(settings.depth_lens, sizeof settings.depth_lens, "camera.json");
    kernel->damaged_frames = 1;
    fake_clock_hold(); /* so that the two devices start together */
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    fake_clock_start(true);
    next_frame();
    const uint8_t *crop = capture->frame.planes[0] + 10 * capture->frame.strides[0] + 40;
    assert_true(capture->frame.format == WS_PIXEL_RGBX && crop[1] > crop[0] + 50);
    assert_true(capture->depth && capture->depth->width == FAKE_WIDTH && capture->depth->unit_mm == 0.25);
    assert_in_range(capture->depth->values[80 * FAKE_WIDTH + 80], 1039, 1041);
    ws_camera_close(camera);
}

static void rpicam_is_started_stamped_and_started_again(void **state)
{
    (void)state;
    const ws_source_settings settings = {WS_SOURCE_RPICAM,    .number = 1,        .width = 128,
                                         .height = 64,        .frames_per_s = 30, .exposure_ms = 1.5,
                                         .red_gain = 1.8,     .blue_gain = 1.6,   .mode_width = 2304,
                                         .mode_height = 1296, .focus_mm = 800};
    const ws_path before = ws_path_of("%s", getenv("PATH"));
    setenv("PATH", ".", 1);
    assert_fails(ws_camera_open(&settings, &camera, &test_error), "rpicam-apps");
    setenv("PATH", ws_path_of(".:%s", before.text).text, 1);
    fake_clock_hold(); /* so that the script cannot be late */
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    const double stamp_s = ws_clock_s() - 0.5;
    const long long stamp_ns = boot.tv_sec * 1000000000LL + boot.tv_nsec - 500000000;
    write_text("rpicam-vid",
               ws_path_of("#!/bin/sh\necho \"$@\" > arguments\nfor t in %lld %lld; do head -c 12288 ground\n"
                          "printf 'Lux=400.0\\nSensorTimestamp=%%s\\nFocusFoM=9\\n\\n' $t > /dev/fd/3; done\n"
                          "echo 'ERROR: Device timeout detected' >&2\n",
                          stamp_ns, stamp_ns + 250000000)
                   .text);
    assert_int_equal(chmod("rpicam-vid", 0755), 0);
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    next_frame();
    assert_true(capture->frame.format == WS_PIXEL_YUV420 && capture->frame.full_range);
    assert_true(fabs(capture->time_s - stamp_s) < 1e-4);
    next_frame();
    assert_true(fabs(capture->time_s - stamp_s - 0.25) < 1e-4);
    assert_fails(ws_camera_next(camera, &capture, &test_error), "has ended: ERROR: Device timeout");
    fake_clock_start(true);
    next_frame();
    char *arguments = read_text("arguments");
    assert_contains(arguments,
                    "--camera 1 --width 128 --height 64 --framerate 30 --shutter 1500 --awbgains 1.8,1.6 "
                    "--mode 2304:1296 --autofocus-mode manual --lens-position 1.250");
    free(arguments);
    ws_camera_close(camera);
    setenv("PATH", before.text, 1);
}

/* As the global-shutter camera's 1456 pixels, 176 take 192 bytes on a Pi 4 and 256 on a Pi 5. */
static void rpicam_rows_may_have_either_padding(void **state)
{
    (void)state;
    const ws_path before = ws_path_of("%s", getenv("PATH"));
    setenv("PATH", ws_path_of(".:%s", before.text).text, 1);
    fake_clock_hold();
    for (int row = 192; row <= 256; row += 64) {
        write_text("rpicam-vid", ws_path_of("#!/bin/sh\nwhile head -c %d ground; do\n"
                                            "echo SensorTimestamp=1 > /dev/fd/3; sleep 0.03; done\n",
                                            row * 96)
                                     .text);
        assert_int_equal(chmod("rpicam-vid", 0755), 0);
        const ws_source_settings settings = {WS_SOURCE_RPICAM, .width = 176, .height = 64,
                                             .frames_per_s = 30};
        assert_ok(ws_camera_open(&settings, &camera, &test_error));
        next_frame();
        char *ground = read_text(FAKE_GROUND_FILE);
        const ws_frame *frame = &capture->frame;
        assert_true(frame->width == 176 && frame->strides[0] == (size_t)row);
        assert_memory_equal(frame->planes[2] + 31 * frame->strides[2], ground + row * 96 - row / 2, 88);
        free(ground);
        ws_camera_close(camera);
    }
    setenv("PATH", before.text, 1);
}

static void cameras_are_found_with_their_widest_view(void **state)
{
    (void)state;
    const ws_path before = ws_path_of("%s", getenv("PATH"));
    setenv("PATH", ws_path_of(".:%s", before.text).text, 1);
    write_text("rpicam-vid",
               "#!/bin/sh\ncat <<'END'\nAvailable cameras\n-----------------\n"
               "0 : imx708 [4608x2592 10-bit RGGB] (/base/soc/i2c@1/imx708@1a)\n"
               "    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]\n"
               "                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]\n"
               "                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]\n\n"
               "1 : imx296 [1456x1088 10-bit BGGR] (/base/soc/i2c@0/imx296@1a)\n"
               "    Modes: 'SBGGR10_CSI2P' : 1456x1088 [60.38 fps - (0, 0)/1456x1088 crop]\nEND\n");
    assert_int_equal(chmod("rpicam-vid", 0755), 0);
    static ws_found_cameras found;
    ws_cameras_find(&found);
    setenv("PATH", before.text, 1);
    assert_int_equal(found.count, 3);
    const ws_source_settings *wide = &found.items[0].source, *global = &found.items[1].source;
    assert_string_equal(found.items[0].title, "Pi camera 0 (imx708)");
    assert_true(wide->mode_width == 2304 && wide->mode_height == 1296 && wide->height == 360);
    assert_true(global->number == 1 && global->mode_width == 1456 && global->height == 478);
    assert_ok(ws_camera_open(&found.items[2].source, &camera, &test_error));
    next_frame();
    ws_camera_close(camera);
}

static void an_rgbd_pipe_keeps_the_senders_times(void **state)
{
    (void)state;
    const ws_source_settings settings = {WS_SOURCE_RGBD, FAKE_EDGES_FILE, .width = 2, .height = 1};
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    const int pipe = open(FAKE_EDGES_FILE, O_WRONLY | O_CLOEXEC);
    dprintf(pipe,
            "WEEDSIGHT-RGBD 1 {\"width\": 2, \"height\": 1, \"fx\": 2, \"fy\": 2, \"cx\": 0.5, \"cy\": 0, "
            "\"depth_unit_mm\": 1, \"colour_format\": \"grey\", \"depth_format\": \"z16\"}\n"
            "FRAME 5000000\nab\1\1\2\2FRAME 5010000\ncd\3\3\4\4");
    close(pipe);
    next_frame();
    const double first_s = capture->time_s;
    assert_true(capture->depth->values[1] == 0x202 && first_s <= ws_clock_s());
    machine_pause(0.05);
    next_frame();
    assert_true(fabs(capture->time_s - first_s - 0.01) < 1e-4);
    assert_fails(ws_camera_next(camera, &capture, &test_error), "sender has ended");
    assert_true(ws_camera_is_live(camera));
    ws_camera_close(camera);
}

static void a_folder_plays_at_the_cameras_rate(void **state)
{
    (void)state;
    const ws_source_settings settings = {WS_SOURCE_VIDEO, ".", .width = 64, .height = 64, .frames_per_s = 50};
    assert_fails(ws_camera_open(&settings, &camera, &test_error), "no images");
    colour_picture_write("1.png", 64, 64);
    colour_picture_write("2.png", 64, 64);
    assert_ok(ws_camera_open(&settings, &camera, &test_error));
    next_frame();
    const double first_s = capture->time_s;
    next_frame();
    assert_true(fabs(capture->time_s - first_s - 0.02) < 1e-6 && capture->time_s <= ws_clock_s() + 1e-6);
    assert_ok(ws_camera_next(camera, &capture, &test_error));
    assert_null(capture);
    ws_camera_close(camera);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(yuyv_is_stamped_locked_and_reopened),
        machine_test(what_a_camera_cannot_do_is_refused),
        machine_test(cameras_are_found_with_their_widest_view),
        machine_test(rpicam_rows_may_have_either_padding),
        machine_test(mjpeg_comes_with_registered_depth),
        machine_test(rpicam_is_started_stamped_and_started_again),
        machine_test(an_rgbd_pipe_keeps_the_senders_times),
        machine_test(a_folder_plays_at_the_cameras_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
