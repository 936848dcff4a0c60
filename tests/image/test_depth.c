/* Depth files, camera.json, registration and point clouds. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tiffio.h>

#include "base/num.h"
#include "image/codec.h"
#include "image/lens.h"
#include "support/png_file.h"
#include "support/scratch.h"

enum { WIDTH = 37, HEIGHT = 21, PIXELS = WIDTH * HEIGHT, TILE = 16 };

#define LENS "\"width\": 64, \"height\": 48, \"fx\": 60, \"fy\": 61, \"cx\": 31.5, \"cy\": 23.5"

static ws_depth depth, other;

static uint16_t ramp(int x, int y)
{
    return (uint16_t)(x * 1700 + y * 3);
}

static void assert_ramp(const char *path)
{
    assert_ok(ws_depth_read(path, 0.25, &depth, &test_error));
    assert_true(depth.width == WIDTH && depth.height == HEIGHT && depth.unit_mm == 0.25);
    for (int i = 0; i < PIXELS; i++)
        assert_int_equal(depth.values[i], ramp(i % WIDTH, i / WIDTH));
}

static TIFF *begin_tiff(const char *mode, int bits, int format)
{
    TIFF *tiff = TIFFOpen("d.tif", mode);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, format);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    return tiff;
}

static void write_strips(const char *mode, int bits, int format, int orientation)
{
    TIFF *tiff = begin_tiff(mode, bits, format);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 8);
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, orientation);
    for (int y = 0; y < HEIGHT; y++) {
        uint16_t whole[WIDTH];
        float floats[WIDTH];
        for (int x = 0; x < WIDTH; x++) {
            whole[x] = ramp(x, y);
            floats[x] = whole[x] ? (float)whole[x] + 0.2F : NAN;
        }
        assert_int_equal(TIFFWriteScanline(tiff, bits == 32 ? (void *)floats : whole, (uint32_t)y, 0), 1);
    }
    TIFFClose(tiff);
}

static void tiffs_of_each_kind_are_read(void **state)
{
    (void)state;
    write_strips("wb", 16, SAMPLEFORMAT_UINT, 1);
    assert_ramp("d.tif");
    write_strips("wl", 32, SAMPLEFORMAT_IEEEFP, 1);
    assert_ramp("d.tif");
    write_strips("wl", 16, SAMPLEFORMAT_UINT, ORIENTATION_RIGHTTOP);
    assert_ok(ws_depth_read("d.tif", 1, &depth, &test_error));
    assert_true(depth.width == HEIGHT && depth.values[HEIGHT] == ramp(1, HEIGHT - 1));

    TIFF *tiff = begin_tiff("w", 16, SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, TILE);
    for (int top = 0; top < HEIGHT; top += TILE)
        for (int left = 0; left < WIDTH; left += TILE) {
            uint16_t tile[TILE * TILE];
            for (int i = 0; i < TILE * TILE; i++)
                tile[i] = ramp(left + i % TILE, top + i / TILE);
            TIFFWriteTile(tiff, tile, (uint32_t)left, (uint32_t)top, 0, 0);
        }
    TIFFClose(tiff);
    assert_ramp("d.tif");
    assert_ok(ws_depth_write("d.png", &depth, &test_error));
    assert_ramp("d.png");
    cut_file("d.tif", 200);
    assert_fails(ws_depth_read("d.tif", 1, &depth, &test_error), "d.tif: a damaged TIFF");
}

static void write_npy(const char *header, const void *values, size_t bytes)
{
    FILE *stream = fopen("d.npy", "wbe");
    assert_non_null(stream);
    fprintf(stream, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    fwrite(values, 1, bytes, stream);
    assert_int_equal(fclose(stream), 0);
}

static void expect_steps(const char *path, double unit_mm, const uint16_t steps[6])
{
    assert_ok(ws_depth_read(path, unit_mm, &depth, &test_error));
    assert_true(depth.width == 3 && depth.height == 2);
    assert_memory_equal(depth.values, steps, sizeof(uint16_t[6]));
}

static void numpy_and_metres_give_the_same_steps(void **state)
{
    (void)state;
    const uint16_t steps[] = {800, 810, 0, 0, 790, 1500};
    write_npy("{'descr': '<u2', 'fortran_order': False, 'shape': (2, 3, 1), }",
              (uint16_t[]){800, 810, 0, 65535, 790, 1500}, 12);
    expect_steps("d.npy", 1, steps);
    cut_file("d.npy", file_size("d.npy") - 1);
    assert_fails(ws_depth_read("d.npy", 1, &depth, &test_error), "truncated");
    write_npy("{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3), }",
              (double[]){0.8, INFINITY, 0.81, 0.79, NAN, 1.5}, 48);
    expect_steps("d.npy", 1, steps);
    expect_steps("d.npy", 0.1, (uint16_t[]){8000, 8100, 0, 0, 7900, 15000});
    write_npy("{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, 3), }",
              (float[]){800, 810, -1, 0, 790, 1500}, 24);
    expect_steps("d.npy", 1, steps);
    write_npy("{'descr': '<u2', 'fortran_order': False, 'shape': (6,), }", steps, 12);
    assert_fails(ws_depth_read("d.npy", 1, &depth, &test_error), "not rows and columns");
    ws_rgbd_camera camera;
    write_text("camera.json", "{" LENS ", \"depth_unit_mm\": 1000}");
    assert_ok(ws_rgbd_camera_read("camera.json", &camera, &test_error));
    assert_float_equal(camera.depth_unit_mm, 1, 0);
#ifdef WS_HAVE_FFMPEG
    copy_fixture("metres.exr", "d.exr");
    expect_steps("d.exr", 1, steps);
    write_text("d.pgm", "P5\n3 2\n65535\n\x03\x20\x03\x2A\xFF\xFF\xFF\xFF\x03\x16\x05\xDC");
    expect_steps("d.pgm", 1, steps);
    copy_fixture("card.bmp", "d.pgm");
    assert_fails(ws_depth_read("d.pgm", 1, &depth, &test_error), "not one number");
#endif
}

static void write_row(png_file file, int width)
{
    file.width = width;
    png_file_write("d.png", file);
}

static void what_is_not_depth_is_named(void **state)
{
    (void)state;
    write_row(PNG_ROW(GRAY, 16, 0, 800, 258, 65535), 4);
    assert_ok(ws_depth_read("d.png", 0.5, &depth, &test_error));
    assert_true(depth.values[2] == 258 && depth.values[3] == 0 && ws_depth_median_mm(&depth) == 400);
    assert_fails(ws_depth_read_for("d.png", &(ws_rgbd_camera){.depth_unit_mm = 1}, 8, 2, &depth, &test_error),
                 "d.png: the depth is 4x1 and its colour picture 8x2, and camera.json has no registration");
    write_row(PNG_ROW(GRAY, 16, 0, 0), 2);
    assert_fails(ws_depth_read("d.png", 1, &depth, &test_error), "d.png: the depth is empty");
    write_row(PNG_ROW(GRAY, 8, 80, 90), 2);
    assert_fails(ws_depth_read("d.png", 1, &depth, &test_error), "8-bit grey");
    write_row(PNG_ROW(RGB, 16, 1, 2, 3), 1);
    assert_fails(ws_depth_read("d.png", 1, &depth, &test_error), "3 channels");
    write_strips("w", 8, SAMPLEFORMAT_UINT, 1);
    assert_fails(ws_depth_read("d.tif", 1, &depth, &test_error), "8-bit grey");
    const ws_frame grey = ws_frame_packed(WS_PIXEL_GREY, 2, 1, (uint8_t[]){1, 2});
    assert_ok(ws_jpeg_write("d.png", &grey, 90, &test_error));
    assert_fails(ws_depth_read("d.png", 1, &depth, &test_error), "8-bit JPEG");
    write_text("d.png", "");
    assert_fails(ws_depth_read("d.png", 1, &depth, &test_error), "the file is empty");
}

static void slips_in_a_camera_file_are_named(void **state)
{
    (void)state;
#define REGISTERED LENS ", \"depth_unit_mm\": 1, \"depth\": {" LENS "}, \"rotation\": "
    static const char *const cases[][2] = {
        {"{" LENS "}", "\"depth_unit_mm\" is missing"},
        {"{" LENS ", \"depth_unit_mm\": 0.001}", "not metres"},
        {"{" LENS ", \"depth_unit_mm\": \"1\"}", "without quotes"},
        {"{" LENS ", \"depth_unit_mm\": 1, \"version\": 2}", "only \"version\": 1"},
        {"{" LENS ", \"depth_unit_mm\": 1, \"rotation\": []}", "also needs \"depth\""},
        {"{" LENS ", \"depth_unit_mm\": 1, \"depth\": {}}", "in \"depth\": \"width\" is missing"},
        {"{" REGISTERED "[1,0,0,0,1,0,0,0,-1], \"translation_mm\": [52,0,0]}", "no rotation matrix"},
        {"{" REGISTERED "[1,0,0,0,1,0,0,0,1,0], \"translation_mm\": [52,0,0]}", "list of 9 numbers"},
        {"{" REGISTERED "[1,0,0,0,1,0,0,0,1], \"translation_mm\": [0.052,0,0]}", "not metres"}};
    ws_rgbd_camera camera, again;
    for (int i = 0; i < WS_COUNT(cases); i++) {
        write_text("camera.json", cases[i][0]);
        assert_fails(ws_rgbd_camera_read("camera.json", &camera, &test_error), cases[i][1]);
    }
    write_text("camera.json",
               "\xEF\xBB\xBF{" REGISTERED "[[0,-1,0],[1,0,0],[0,0,1]], \"translation_mm\": [[52],[1],[2]],"
               "\"distortion\": [0.1, 0, 0, 0.01]}");
    assert_ok(ws_rgbd_camera_read("camera.json", &camera, &test_error));
    assert_ok(ws_rgbd_camera_write("again.json", &camera, &test_error));
    assert_ok(ws_rgbd_camera_read("again.json", &again, &test_error));
    assert_true(again.has_depth_lens && again.rotation[1] == -1 && again.translation_mm[2] == 2);
    assert_true(again.colour.distortion[3] == 0.01 && again.depth.fy == 61);
}

/* A card that floats over the ground, in the colour lens's space. */
enum { CARD_MM = 600, GROUND_MM = 800, CARD_HALF_MM = 100 };

/* How far a ray goes before it meets either, in lengths of `way`. */
static double reach(const double from[3], const double way[3])
{
    const double to_card = (CARD_MM - from[2]) / way[2];
    const bool hit =
        fabs(from[0] + to_card * way[0]) < CARD_HALF_MM && fabs(from[1] + to_card * way[1]) < CARD_HALF_MM;
    return hit ? to_card : (GROUND_MM - from[2]) / way[2];
}

/* What registration should give for a colour pixel: 0 where the card shades the ground from the depth lens.
 */
static int expected_mm(const ws_rgbd_camera *camera, int x, int y)
{
    const ws_ray ray = ws_lens_ray(&camera->colour, x, y);
    const double z = reach((double[3]){0}, (double[]){ray.x, ray.y, 1}), *t = camera->translation_mm;
    return reach(t, (double[]){ray.x * z - t[0], ray.y * z - t[1], z - t[2]}) < 0.999 ? 0 : (int)lround(z);
}

static void see_card(const ws_rgbd_camera *camera, ws_depth *raw)
{
    assert_ok(
        ws_depth_reserve(raw, camera->depth.width, camera->depth.height, camera->depth_unit_mm, &test_error));
    for (int i = 0; i < raw->width * raw->height; i++) {
        const int row = i / raw->width;
        const ws_ray ray = ws_lens_ray(&camera->depth, i % raw->width, row);
        double way[3];
        for (int j = 0; j < 3; j++)
            way[j] = camera->rotation[3 * j] * ray.x + camera->rotation[3 * j + 1] * ray.y +
                     camera->rotation[3 * j + 2];
        raw->values[i] = (uint16_t)lround(reach(camera->translation_mm, way) / raw->unit_mm);
    }
}

static void registration_shows_the_nearest_surface(void **state)
{
    (void)state;
    enum { SLACK = 3 }; /* colour pixels at an edge: one depth pixel */
    for (int side = -1; side <= 1; side += 2) {
        const ws_rgbd_camera kinect = {
            .colour = {1920, 1080, 1060, 1060, 955, 543, {0.03, -0.02}},
            .depth_unit_mm = 0.5,
            .has_depth_lens = true,
            .depth = {512, 424, 365, 365, 257, 208, {0.09, -0.27, 0.001, 0, 0.09}},
            .rotation = {0.9999, -0.01, 0.01, 0.01, 0.99995, 0, -0.01, 0.0001, 0.99995},
            .translation_mm = {52 * side, 3, -4}};
        see_card(&kinect, &other);
        assert_ok(ws_depth_write("raw.png", &other, &test_error));
        assert_ok(ws_depth_read_for("raw.png", &kinect, 1920, 1080, &depth, &test_error));
        int shaded = 0;
        for (int y = 20; y < 1060; y += 7)
            for (int x = 400; x < 1500; x++) {
                const double got_mm = depth.values[y * 1920 + x] * depth.unit_mm;
                bool near = fabs(got_mm - expected_mm(&kinect, x, y)) <= 1;
                for (int i = 0; !near && i < 9; i++)
                    near = fabs(got_mm - expected_mm(&kinect, x + (i % 3 - 1) * SLACK,
                                                     y + (i / 3 - 1) * SLACK)) <= 1 ||
                           (got_mm == 0 && expected_mm(&kinect, x + (i % 3 - 1) * SLACK, y) !=
                                               expected_mm(&kinect, x, y + (i / 3 - 1) * SLACK));
                if (!near)
                    fail_msg("(%d, %d) is %g mm, not %d", x, y, got_mm, expected_mm(&kinect, x, y));
                shaded += got_mm == 0;
            }
        assert_in_range(shaded, 1000, 1400); /* 23 pixels wide on 50 of these rows */
        assert_fails(ws_depth_read_for("raw.png", &kinect, 960, 540, &depth, &test_error),
                     "to one of 1920x1080");
        assert_ok(ws_depth_write("raw.png", &(ws_depth){(uint16_t[]){5}, 1, 1, 1, 0}, &test_error));
        assert_fails(ws_depth_read_for("raw.png", &kinect, 1920, 1080, &depth, &test_error),
                     "lens gives 512x424");
    }
}

static void a_cloud_has_each_measured_pixel(void **state)
{
    (void)state;
    const ws_depth two = {.values = (uint16_t[]){0, 4000}, .width = 2, .height = 1, .unit_mm = 0.5};
    const ws_frame colour = ws_frame_packed(WS_PIXEL_BGR, 2, 1, (uint8_t[]){1, 2, 3, 40, 50, 60});
    ws_intrinsics lens = {.width = 2, .height = 1, .fx = 10, .fy = 20, .cx = 0, .cy = -1};
    assert_ok(ws_ply_write("a.ply", &colour, &two, &lens, &test_error));
    char *text = read_text("a.ply");
    const size_t start = find_in_file("a.ply", "end_header\n") + strlen("end_header\n");
    assert_non_null(strstr(text, "element vertex 1\n"));
    assert_int_equal(file_size("a.ply"), start + 15);
    float point[3];
    memcpy(point, text + start, sizeof point);
    assert_close(point, ((float[]){0.2F, -0.1F, -2}), 3, 1e-6F);
    assert_memory_equal(text + start + 12, ((uint8_t[]){60, 50, 40}), 3);
    free(text);
    lens.width = 3;
    assert_fails(ws_ply_write("b.ply", &colour, &two, &lens, &test_error), "the camera's size is 3x1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(tiffs_of_each_kind_are_read),
                                       scratch_test(numpy_and_metres_give_the_same_steps),
                                       scratch_test(what_is_not_depth_is_named),
                                       scratch_test(slips_in_a_camera_file_are_named),
                                       scratch_test(registration_shows_the_nearest_surface),
                                       scratch_test(a_cloud_has_each_measured_pixel)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_depth_free(&depth);
    ws_depth_free(&other);
    return failures;
}
