#include <math.h>
#include <string.h>

#include <weedsight/rgbd.h>

#include "base/file.h"
#include "base/num.h"
#include "image/codec.h"
#include "support/scratch.h"

#define LENS "\"width\": 2, \"height\": 2, \"fx\": 4, \"fy\": 4, \"cx\": 0.5, \"cy\": 0.5"
#define HEADER(more) "WEEDSIGHT-RGBD 1 {" LENS ", \"depth_unit_mm\": 0.25, " more "}\n"
#define PLAIN HEADER("\"colour_format\": \"rgb\", \"depth_format\": \"z16\"")

static ws_rgbd_stream *stream;
static const ws_rgbd_frame *frame;

static void assert_ended(void)
{
    assert_ok(ws_rgbd_next(stream, &frame, &test_error));
    assert_null(frame);
    ws_rgbd_close(stream);
}

static void a_pipe_gives_its_frames_until_it_breaks(void **state)
{
    (void)state;
    write_text("pipe", PLAIN "FRAME 1234567890123\nrgbRGBrgbRGB\1\2\3\4\5\6\7\10FRAME\nabcdefghijkl11223344");
    assert_ok(ws_rgbd_open("pipe", &stream, &test_error));
    assert_true(ws_rgbd_stream_camera(stream)->colour.fx == 4);
    assert_ok(ws_rgbd_next(stream, &frame, &test_error));
    assert_true(frame->time_us == 1234567890123 && frame->depth.values[3] == 0x0807 &&
                frame->depth.unit_mm == 0.25);
    assert_memory_equal(frame->colour.planes[0], "rgbRGBrgbRGB", 12);
    assert_ok(ws_rgbd_next(stream, &frame, &test_error));
    assert_true(frame->time_us == -1);
    assert_string_equal(frame->name, "frame-000001");
    assert_ended();

    static const char *const broken[][2] = {
        {PLAIN "FRAME\nabcdefghijkl1122", "pipe: frame 0: the stream is cut short"},
        {PLAIN "FRAME 1.5\nabcdefghijkl11223344", "whole microseconds"},
        {PLAIN "abcdefghijkl11223344", "no \"FRAME\" line"}};
    for (int i = 0; i < WS_COUNT(broken); i++) {
        write_text("pipe", broken[i][0]);
        assert_ok(ws_rgbd_open("pipe", &stream, &test_error));
        assert_fails(ws_rgbd_next(stream, &frame, &test_error), broken[i][1]);
        assert_ended();
    }
}

static void wrong_headers_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "the stream is empty"},
        {"YUV4MPEG2 W2 H2\n", "not an RGB-D stream"},
        {"WEEDSIGHT-RGBD 2 {}\n", "only version 1"},
        {"WEEDSIGHT-RGBD 1 {\n" LENS "}\n", "on one line"},
        {HEADER("\"depth_format\": \"z16\""), "\"colour_format\" must be"},
        {HEADER("\"colour_format\": \"rgb\", \"depth_format\": \"z8\""), "z16 or f32"}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        write_text("pipe", cases[i][0]);
        assert_fails(ws_rgbd_open("pipe", &stream, &test_error), cases[i][1]);
    }
}

/* The depth lens is upside down. */
static void float_depth_from_a_lens_of_its_own_is_registered(void **state)
{
    (void)state;
    FILE *pipe = fopen("pipe", "w+b");
    assert_non_null(pipe);
    fputs(HEADER("\"colour_format\": \"grey\", \"depth_format\": \"f32\", \"depth\": {" LENS "}, "
                 "\"rotation\": [-1,0,0,0,-1,0,0,0,1], \"translation_mm\": [0,0,0]") "FRAME 5\nabcd",
          pipe);
    fwrite((float[]){800.4F, NAN, -3, INFINITY}, sizeof(float), 4, pipe);
    assert_int_equal(fseek(pipe, 0, SEEK_SET), 0);
    assert_ok(ws_rgbd_open_pipe(pipe, "camera", &stream, &test_error));
    assert_ok(ws_rgbd_next(stream, &frame, &test_error));
    assert_memory_equal(frame->depth.values, ((uint16_t[]){0, 0, 0, 800}), 8);
    assert_ended();
    fclose(pipe);
}

static void a_recording_goes_on_after_a_bad_pair(void **state)
{
    (void)state;
    assert_ok(ws_make_folder("r/images", &test_error));
    assert_fails(ws_rgbd_open("r", &stream, &test_error), "needs images/, depth/ and camera.json");
    assert_ok(ws_make_folder("r/depth", &test_error));
    write_text("r/camera.json", "{" LENS ", \"depth_unit_mm\": 1}");
    const ws_frame colour = ws_frame_packed(WS_PIXEL_GREY, 2, 2, (const uint8_t *)"abcd");
    assert_ok(ws_png_write("r/images/9.png", &colour, &test_error));
    assert_ok(ws_jpeg_write("r/images/10.jpg", &colour, 90, &test_error));
    assert_ok(
        ws_depth_write("r/depth/10.png", &(ws_depth){(uint16_t[]){7, 0, 9, 900}, 2, 2, 1, 0}, &test_error));
    assert_ok(ws_rgbd_open("r", &stream, &test_error));
    assert_fails(ws_rgbd_next(stream, &frame, &test_error), "no depth/9.png");
    assert_ok(ws_rgbd_next(stream, &frame, &test_error));
    assert_string_equal(frame->name, "10.jpg");
    assert_true(frame->colour.width == 2 && frame->depth.values[3] == 900);
    assert_ended();
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_pipe_gives_its_frames_until_it_breaks),
                                       scratch_test(wrong_headers_are_named),
                                       scratch_test(float_depth_from_a_lens_of_its_own_is_registered),
                                       scratch_test(a_recording_goes_on_after_a_bad_pair)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
