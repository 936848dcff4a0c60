#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include "image/codec.h"
#include "support/card.h"

typedef struct jpeg_kind {
    J_COLOR_SPACE stored;
    bool progressive, plain_inks, scan_each_frequency;
    int orientation;
} jpeg_kind;

/* Where a stored pixel shows in the upright card, by the table in the EXIF standard. */
static const uint8_t *stored_colour(int column, int row, int orientation)
{
    enum { W = CARD_WIDTH, H = CARD_HEIGHT };
    const int places[9][2] = {
        {column, row},         {column, row}, {W - 1 - column, row}, {W - 1 - column, H - 1 - row},
        {column, H - 1 - row}, {row, column}, {W - 1 - row, column}, {W - 1 - row, H - 1 - column},
        {row, H - 1 - column}};
    const int *place = places[orientation <= 8 ? orientation : 0];
    return card_colour(place[0], place[1], W, H);
}

static void write_orientation(j_compress_ptr jpeg, int orientation)
{
    static const char xmp[] = "http://ns.adobe.com/xap/1.0/";
    uint8_t exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
    exif[25] = (uint8_t)orientation;
    jpeg_write_marker(jpeg, JPEG_APP0 + 1, (const uint8_t *)xmp, sizeof xmp);
    jpeg_write_marker(jpeg, JPEG_APP0 + 1, exif, sizeof exif);
}

static void write_rows(j_compress_ptr jpeg, jpeg_kind kind)
{
    uint8_t pixels[CARD_WIDTH][4];
    JSAMPROW row = (JSAMPROW)pixels;
    const bool inks = jpeg->in_color_space == JCS_CMYK;
    const int black = inks ? 230 : 255, flip = kind.plain_inks ? 255 : 0;
    for (int y = 0; y < (int)jpeg->image_height; y++) {
        for (int x = 0; x < (int)jpeg->image_width; x++) {
            for (int c = 0; c < 3; c++)
                pixels[x][c] = (uint8_t)(stored_colour(x, y, kind.orientation)[c] * 255 / black ^ flip);
            pixels[x][3] = (uint8_t)(black ^ flip);
        }
        jpeg_write_scanlines(jpeg, &row, 1);
    }
}

static void write_card(const char *path, jpeg_kind kind)
{
    FILE *stream = fopen(path, "wbe");
    assert_non_null(stream);
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, stream);
    const bool sideways = kind.orientation >= 5 && kind.orientation <= 8;
    jpeg.image_width = sideways ? CARD_HEIGHT : CARD_WIDTH;
    jpeg.image_height = sideways ? CARD_WIDTH : CARD_HEIGHT;
    jpeg.input_components = 4;
    jpeg.in_color_space = kind.stored == JCS_CMYK || kind.stored == JCS_YCCK ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg_set_defaults(&jpeg);
    jpeg_set_colorspace(&jpeg, kind.stored);
    jpeg_set_quality(&jpeg, 98, TRUE);
    if (kind.plain_inks)
        jpeg.write_Adobe_marker = FALSE;
    if (kind.progressive)
        jpeg_simple_progression(&jpeg);
    jpeg_scan_info scans[3 * DCTSIZE2];
    for (int i = 0; kind.scan_each_frequency && i < 3 * DCTSIZE2; i++) {
        scans[jpeg.num_scans++] = (jpeg_scan_info){1, {i % 3}, .Ss = i / 3, .Se = i / 3};
        jpeg.scan_info = scans;
    }
    jpeg_start_compress(&jpeg, TRUE);
    if (kind.orientation)
        write_orientation(&jpeg, kind.orientation);
    write_rows(&jpeg, kind);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    assert_int_equal(fclose(stream), 0);
}

static ws_image image;

static void expect_card(const char *path, int short_side, int shrink)
{
    assert_ok(ws_image_read(path, short_side, &image, &test_error));
    assert_int_equal(image.full_width, CARD_WIDTH);
    assert_int_equal(image.full_height, CARD_HEIGHT);
    assert_int_equal(image.frame.width, CARD_WIDTH / shrink);
    assert_int_equal(image.frame.height, CARD_HEIGHT / shrink);
    assert_in_range(card_error(&image.frame), 0, 4);
}

static void every_colour_space_reads_alike(void **state)
{
    (void)state;
    const jpeg_kind kinds[] = {{.stored = JCS_YCbCr}, {.stored = JCS_YCbCr, .progressive = true},
                               {.stored = JCS_RGB},   {.stored = JCS_CMYK},
                               {.stored = JCS_YCCK},  {.stored = JCS_CMYK, .plain_inks = true}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        write_card("Feld früh 1.PNG", kinds[i]); /* the name misleads */
        expect_card("Feld früh 1.PNG", 0, 1);
        expect_card("Feld früh 1.PNG", 24, 2);
    }
    write_card("grey.jpg", (jpeg_kind){.stored = JCS_GRAYSCALE});
    assert_ok(ws_image_read("grey.jpg", 0, &image, &test_error));
    assert_memory_equal(image.pixels, ((uint8_t[]){88, 88, 88}), 3);
}

static void every_orientation_comes_out_upright(void **state)
{
    (void)state;
    for (int orientation = 1; orientation <= 9; orientation++) {
        write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr, .orientation = orientation});
        expect_card("a.jpg", 0, 1);
        expect_card("a.jpg", 12, 4);
        assert_int_equal(image.turned, orientation == 1 || orientation == 9 ? 0 : orientation);
    }
}

static void scaled_decoding_keeps_the_wanted_side(void **state)
{
    (void)state;
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    expect_card("a.jpg", 100, 1);
    expect_card("a.jpg", 25, 1);
    expect_card("a.jpg", 13, 2);
    expect_card("a.jpg", 1, 8);
}

static void every_truncation_is_an_error(void **state)
{
    (void)state;
    for (int progressive = 0; progressive < 2; progressive++) {
        write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr, .progressive = progressive, .orientation = 6});
        for (size_t size = file_size("a.jpg") - 1; size >= 3; size--) {
            cut_file("a.jpg", size);
            assert_fails(ws_image_read("a.jpg", 0, &image, &test_error), "a.jpg: the JPEG is truncated");
        }
    }
}

static void a_damaged_scan_is_an_error(void **state)
{
    (void)state;
    static const char unused[100] = "coded data that no block has used";
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    splice_file("a.jpg", file_size("a.jpg") - 42, 40, "", 0);
    assert_fails(ws_image_read("a.jpg", 0, &image, &test_error), "damaged");
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    splice_file("a.jpg", file_size("a.jpg") - 2, 0, unused, sizeof unused);
    assert_fails(ws_image_read("a.jpg", 0, &image, &test_error), "damaged");
}

static void harmless_oddities_are_accepted(void **state)
{
    (void)state;
    const uint8_t padding[100] = {0};
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    splice_file("a.jpg", file_size("a.jpg") - 2, 0, padding, sizeof padding);
    splice_file("a.jpg", file_size("a.jpg"), 0, "a phone's trailer", 17);
    splice_file("a.jpg", find_in_file("a.jpg", "\xFF\xDB"), 0, "stray", 5);
    splice_file("a.jpg", find_in_file("a.jpg", "JFIF") + 5, 1, "\x02", 1);
    expect_card("a.jpg", 0, 1);
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    splice_file("a.jpg", file_size("a.jpg") - 2, 0, "what a webcam's buffer held", 27);
    expect_card("a.jpg", 0, 1);
}

static void a_huge_picture_is_refused_from_its_header(void **state)
{
    (void)state;
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr});
    splice_file("a.jpg", find_in_file("a.jpg", "\xFF\xC0") + 5, 4, "\x4E\x20\x27\x11", 4);
    assert_fails(ws_image_read("a.jpg", 240, &image, &test_error),
                 "10001x20000 pixels is above the limit of 200");
    splice_file("a.jpg", find_in_file("a.jpg", "\xFF\xC0") + 5, 4, "\xFF\xFF\xFF\xFF", 4);
    assert_fails(ws_image_read("a.jpg", 240, &image, &test_error), "200 megapixels");
}

static void scans_have_a_limit(void **state)
{
    (void)state;
    write_card("a.jpg", (jpeg_kind){.stored = JCS_YCbCr, .scan_each_frequency = true});
    assert_fails(ws_image_read("a.jpg", 0, &image, &test_error), "above the limit of 100 scans");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_colour_space_reads_alike),
        scratch_test(every_orientation_comes_out_upright),
        scratch_test(scaled_decoding_keeps_the_wanted_side),
        scratch_test(every_truncation_is_an_error),
        scratch_test(a_damaged_scan_is_an_error),
        scratch_test(harmless_oddities_are_accepted),
        scratch_test(a_huge_picture_is_refused_from_its_header),
        scratch_test(scans_have_a_limit),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_image_free(&image);
    return failures;
}
