/* PNG, the types that FFmpeg reads, and writing. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <libdeflate.h>
#include <tiffio.h>

#include "base/file.h"
#include "base/num.h"
#include "base/random.h"
#include "image/codec.h"
#include "image/mask.h"
#include "support/card.h"
#include "support/png_file.h"

static ws_image image;

static void expect_card(const char *path, int tolerance)
{
    assert_ok(ws_image_read(path, 0, &image, &test_error));
    assert_int_equal(image.frame.format, WS_PIXEL_RGBX);
    assert_int_equal(image.full_width, CARD_WIDTH);
    assert_int_equal(image.frame.height, CARD_HEIGHT);
    assert_in_range(card_error(&image.frame), 0, tolerance);
}

static void expect_pixels(png_file file, const uint8_t first[3], const uint8_t second[3])
{
    file.width = 2;
    for (int interlaced = 0; interlaced < 2; interlaced++) {
        file.interlaced = interlaced;
        png_file_write("a.jpg", file);
        assert_ok(ws_image_read("a.jpg", 0, &image, &test_error));
        assert_memory_equal(image.pixels, first, 3);
        assert_memory_equal(image.pixels + 4, second, 3);
    }
}

static void every_kind_of_png_gives_rgb(void **state)
{
    (void)state;
    const uint8_t brown[] = {120, 80, 40}, green[] = {10, 200, 30}, dark[] = {85, 85, 85},
                  white[] = {255, 255, 255};
    expect_pixels(PNG_ROW(RGB, 8, 120, 80, 40, 10, 200, 30), brown, green);
    expect_pixels(PNG_ROW(RGB, 16, 30840, 20500, 10300, 2570, 51400, 7710), brown, green);
    expect_pixels(PNG_ROW(RGB, 16, 1927, 1285, 642, 161, 3212, 482), brown, green); /* 12 bits */
    expect_pixels(PNG_ROW(RGBA, 8, 120, 80, 40, 0, 10, 200, 30, 0), brown, green);
    expect_pixels(PNG_ROW(RGBA, 16, 30840, 20500, 10300, 9, 2570, 51400, 7710, 0), brown, (uint8_t[3]){0});
    assert_float_equal(image.gap_share, 0.5, 0);
    expect_pixels(PNG_ROW(RGBA, 8, 120, 80, 40, 255, 10, 200, 30, 100), brown, green);
    expect_pixels(PNG_ROW(GRAY, 2, 1, 3), dark, white);
    expect_pixels(PNG_ROW(GRAY, 8, 85, 255), dark, white);
    expect_pixels(PNG_ROW(GRAY, 16, 21845, 65535), dark, white);
    expect_pixels(PNG_ROW(GRAY_ALPHA, 8, 85, 255, 255, 7), dark, white);
    png_file indexed = PNG_ROW(PALETTE, 1, 1, 0);
    indexed.palette = (png_color[]){{10, 200, 30}, {120, 80, 40}};
    indexed.palette_size = 2;
    expect_pixels(indexed, brown, green);
    copy_fixture("turned.png", "a.png");
    expect_card("a.png", 0);
}

static void a_spoilt_png_is_an_error(void **state)
{
    (void)state;
    copy_fixture("turned.png", "a.png");
    splice_file("a.png", find_in_file("a.png", "IDAT") + 30, 1, "?", 1);
    assert_fails(ws_image_read("a.png", 0, &image, &test_error), "a.png: the PNG is damaged");
    copy_fixture("turned.png", "a.png");
    for (size_t size = file_size("a.png") - 1; size >= 4; size--) {
        cut_file("a.png", size);
        assert_fails(ws_image_read("a.png", 0, &image, &test_error), "a.png: the PNG is truncated");
    }
}

static void a_damaged_comment_is_harmless(void **state)
{
    (void)state;
    copy_fixture("turned.png", "a.png");
    splice_file("a.png", find_in_file("a.png", "IDAT") - 4, 0, "\0\0\0\x03tEXta\0bCRC?", 15);
    expect_card("a.png", 0);
}

static long peak_kb(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

static void packed_comments_are_not_unpacked(void **state)
{
    (void)state;
    enum { TEXT_BYTES = 2 << 20, COMMENTS = 100, DATA_AT = 8, TEXT_AT = DATA_AT + 3 };
    uint8_t chunk[16384] = "????zTXta", *text = malloc(TEXT_BYTES);
    assert_non_null(text);
    memset(text, 'x', TEXT_BYTES);
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(1);
    const size_t end = TEXT_AT + libdeflate_zlib_compress(packer, text, TEXT_BYTES, chunk + TEXT_AT, 16000);
    assert_true(end > TEXT_AT);
    libdeflate_free_compressor(packer);
    free(text);
    png_save_uint_32(chunk, (png_uint_32)(end - DATA_AT));
    png_save_uint_32(chunk + end, libdeflate_crc32(0, chunk + 4, end - 4));
    copy_fixture("turned.png", "a.png");
    const size_t place = find_in_file("a.png", "IDAT") - 4;
    for (int i = 0; i < COMMENTS; i++)
        splice_file("a.png", place, 0, chunk, end + 4);
    const long before_kb = peak_kb();
    expect_card("a.png", 0);
    assert_in_range(peak_kb() - before_kb, 0, COMMENTS * (TEXT_BYTES >> 10) / 4);
}

static void a_huge_png_is_refused_from_its_header(void **state)
{
    (void)state;
    uint8_t header[21] = "IHDR\0\0\x4E\x20\0\0\x4E\x20\x08\x02";
    png_save_uint_32(header + 17, libdeflate_crc32(0, header, 17));
    copy_fixture("turned.png", "a.png");
    splice_file("a.png", 12, sizeof header, header, sizeof header);
    assert_fails(ws_image_read("a.png", 0, &image, &test_error), "20000x20000 pixels is above the limit");
}

static void what_cannot_be_read_is_named(void **state)
{
    (void)state;
    write_text("empty.jpg", "");
    write_text("page.jpg", "<html>404 Not Found</html>\n");
    copy_fixture("card.mp4", "film.jpg");
    assert_fails(ws_image_read("absent.jpg", 0, &image, &test_error), "absent.jpg: cannot open");
    assert_fails(ws_image_read("empty.jpg", 0, &image, &test_error), "empty.jpg: the file is empty");
    assert_fails(ws_image_read("page.jpg", 0, &image, &test_error), "page.jpg: not ");
    assert_fails(ws_image_read("film.jpg", 0, &image, &test_error), "a video, not an image");
}

/* The card in tiles that overhang it, and almost transparent. */
static void write_tiled_tiff(const char *path)
{
    enum { TILE = 32 };
    TIFF *tiff = TIFFOpen(path, "w");
    const int tags[][2] = {{TIFFTAG_IMAGEWIDTH, CARD_WIDTH},
                           {TIFFTAG_IMAGELENGTH, CARD_HEIGHT},
                           {TIFFTAG_SAMPLESPERPIXEL, 4},
                           {TIFFTAG_BITSPERSAMPLE, 8},
                           {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                           {TIFFTAG_TILEWIDTH, TILE},
                           {TIFFTAG_TILELENGTH, TILE}};
    for (int i = 0; i < WS_COUNT(tags); i++)
        TIFFSetField(tiff, (uint32_t)tags[i][0], tags[i][1]);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
    for (int top = 0; top < CARD_HEIGHT; top += TILE)
        for (int left = 0; left < CARD_WIDTH; left += TILE) {
            uint8_t tile[TILE * TILE][4];
            memset(tile, 1, sizeof tile);
            for (int i = 0; i < TILE * TILE; i++)
                memcpy(tile[i],
                       card_colour(left + i % TILE, ws_min(top + i / TILE, CARD_HEIGHT - 1), CARD_WIDTH,
                                   CARD_HEIGHT),
                       3);
            assert_true(TIFFWriteTile(tiff, tile, (uint32_t)left, (uint32_t)top, 0, 0) > 0);
        }
    TIFFClose(tiff);
}

static void tiffs_of_each_kind_are_read_whole_or_refused(void **state)
{
    (void)state;
    const char *names[] = {"tiled.tif", "card.tif", "turned.tif", "jpeg.tif"};
    write_tiled_tiff(names[0]);
    for (int i = 0; i < WS_COUNT(names); i++) {
        if (i > 0)
            copy_fixture(names[i], names[i]);
        expect_card(names[i], 3);
        for (size_t size = file_size(names[i]), quarters = 3; quarters > 0; quarters--) {
            cut_file(names[i], size * quarters / 4);
            assert_fails(ws_image_read(names[i], 0, &image, &test_error), "a damaged TIFF");
        }
    }
    copy_fixture("grey16.tif", "grey16.tif");
    assert_ok(ws_image_read("grey16.tif", 0, &image, &test_error));
    assert_true(image.one_band && image.pixels[0] == 160); /* 10,280 fits in 14 bits */
}

#ifdef WS_HAVE_FFMPEG

static void other_types_go_by_content(void **state)
{
    (void)state;
    const char *names[] = {"card.bmp", "card.gif", "card.webp", "turned.webp", "card.heic", "card.avif"};
    const char *path = "http:100%d.mp4"; /* FFmpeg could take this for an address, a pattern or a video */
    for (int i = 0; i < WS_COUNT(names); i++) {
        copy_fixture(names[i], path);
        expect_card(path, 4);
        for (size_t size = file_size(path), quarters = 3; quarters > 0; quarters--) {
            cut_file(path, size * quarters / 4);
            assert_fails(ws_image_read(path, 0, &image, &test_error), path);
        }
    }
    copy_fixture("wide.avif", "wide.avif");
    expect_card("wide.avif", 12); /* a step of a wide colour is several of sRGB's */
    copy_fixture("card.gif", "cut.gif");
    cut_file("cut.gif", file_size("cut.gif") / 2);
    assert_fails(ws_image_read("cut.gif", 0, &image, &test_error), "the GIF is truncated");
    write_text("a.ppm", "P6\n2 1\n255\nabcdef");
    assert_ok(ws_image_read("a.ppm", 0, &image, &test_error));
    assert_memory_equal(image.pixels + 4, "def", 3);
    cut_file("a.ppm", file_size("a.ppm") - 1);
    assert_fails(ws_image_read("a.ppm", 0, &image, &test_error), "truncated");
}

static void other_types_have_the_size_limit(void **state)
{
    (void)state;
    const char *sizes[] = {"\x98\x3A\0\0\x98\x3A\0\0",
                           "\x30\x75\0\0\x30\x75\0\0"}; /* 15,000 and 30,000 square */
    for (int i = 0; i < WS_COUNT(sizes); i++) {
        copy_fixture("card.bmp", "a.bmp");
        splice_file("a.bmp", 18, 8, sizes[i], 8);
        assert_fails(ws_image_read("a.bmp", 0, &image, &test_error), "200 megapixels");
    }
    write_text("a.ppm", "P6\n30000 30000\n255\nabcdef");
    assert_fails(ws_image_read("a.ppm", 0, &image, &test_error), "200 megapixels");
}

#else

static void the_field_build_says_what_it_reads(void **state)
{
    (void)state;
    copy_fixture("card.bmp", "a.bmp");
    assert_fails(ws_image_read("a.bmp", 0, &image, &test_error), "field build");
    copy_fixture("card.heic", "a.heic");
    assert_fails(ws_image_read("a.heic", 0, &image, &test_error), "field build");
}

#endif

static void draw_noise(ws_image *noise)
{
    assert_ok(ws_image_reserve(noise, WS_PIXEL_RGB, 201, 99, &test_error));
    ws_random random = {1};
    for (size_t i = 0; i < ws_frame_packed_bytes(WS_PIXEL_RGB, 201, 99); i++)
        noise->pixels[i] = (uint8_t)ws_random_bits(&random);
}

static void written_files_read_back(void **state)
{
    (void)state;
    ws_image source = {0};
    card_draw(CARD_WIDTH, CARD_HEIGHT, &source);
    assert_ok(ws_jpeg_write("a.jpg", &source.frame, 95, &test_error));
    expect_card("a.jpg", 3);
    draw_noise(&source);
    assert_ok(ws_png_write("a.png", &source.frame, &test_error));
    assert_ok(ws_image_read("a.png", 0, &image, &test_error));
    for (size_t i = 0; i < (size_t)source.frame.width * (size_t)source.frame.height; i++)
        assert_memory_equal(image.pixels + 4 * i, source.pixels + 3 * i, 3);
    assert_fails(ws_jpeg_write("absent/a.jpg", &source.frame, 95, &test_error), "absent/a.jpg: cannot write");
    ws_image_free(&source);
}

static void a_full_disk_spares_the_old_file(void **state)
{
    (void)state;
    static const uint8_t soil[100 * 100];
    ws_image noise = {0};
    draw_noise(&noise);
    write_text("out", "old");
    ws_error errors[3];
    fill_disk(500);
    const ws_status statuses[] = {ws_jpeg_write("out", &noise.frame, 95, &errors[0]),
                                  ws_png_write("out", &noise.frame, &errors[1]),
                                  ws_mask_write("out", soil, 100, 100, &errors[2])};
    free_disk();
    for (int i = 0; i < WS_COUNT(statuses); i++) {
        assert_int_equal(statuses[i], WS_ERR_IO);
        assert_string_equal(errors[i].message, "out: cannot write: File too large");
    }
    assert_int_equal(file_size("out"), 3);
    assert_int_equal(count_entries("."), 1);
    ws_image_free(&noise);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_kind_of_png_gives_rgb),
        scratch_test(a_spoilt_png_is_an_error),
        scratch_test(a_damaged_comment_is_harmless),
        scratch_test(packed_comments_are_not_unpacked),
        scratch_test(a_huge_png_is_refused_from_its_header),
        scratch_test(what_cannot_be_read_is_named),
        scratch_test(tiffs_of_each_kind_are_read_whole_or_refused),
#ifdef WS_HAVE_FFMPEG
        scratch_test(other_types_go_by_content),
        scratch_test(other_types_have_the_size_limit),
#else
        scratch_test(the_field_build_says_what_it_reads),
#endif
        scratch_test(written_files_read_back),
        scratch_test(a_full_disk_spares_the_old_file),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_image_free(&image);
    return failures;
}
