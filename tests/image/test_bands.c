/* Maps and cameras with other bands, depths and colour spaces. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <lcms2.h>
#include <libdeflate.h>
#include <png.h>
#include <tiffio.h>

#include <weedsight/segment.h>

#include "base/num.h"
#include "image/codec.h"
#include "image/colour.h"
#include "support/card.h"

enum { RED, GREEN, BLUE, NOISE, CLEAR_LEFT, MOST_BANDS = 6, GAP = CARD_WIDTH / 8 };

typedef struct map_file {
    int count, holds[MOST_BANDS];
    const char *names[MOST_BANDS], *mode, *no_data;
    int bits, photometric;
    double white;
    bool floats, linear, planar, mask;
    cmsHPROFILE profile;
} map_file;

static ws_image image;

static double sample_of(const map_file *map, cmsHTRANSFORM colours, int band, int x, int y)
{
    if (map->no_data && x < GAP)
        return strtod(map->no_data, NULL);
    if (map->holds[band] > BLUE)
        return map->white * (map->holds[band] == NOISE ? x % 2 : x >= GAP);
    uint8_t rgb[3];
    memcpy(rgb, card_colour(x, y, CARD_WIDTH, CARD_HEIGHT), 3);
    if (colours)
        cmsDoTransform(colours, rgb, rgb, 1);
    const double share = rgb[map->holds[band]] / 255.0;
    return map->white * (map->linear ? pow((share + 0.055) / 1.055, 2.4) : share);
}

static void store(const map_file *map, double value, int index, uint8_t *row)
{
    if (map->floats)
        memcpy(row + (size_t)4 * (size_t)index, &(float){(float)value}, 4);
    else if (map->bits == 16)
        memcpy(row + (size_t)2 * (size_t)index, &(uint16_t){(uint16_t)lrint(value)}, 2);
    else
        for (int bit = 0, at = index * map->bits; bit < map->bits; bit++, at++)
            row[at / 8] |= (uint8_t)((lrint(value) >> (map->bits - 1 - bit) & 1) << (7 - at % 8));
}

static void describe(TIFF *tiff, const map_file *map)
{
    static const TIFFFieldInfo gdal[] = {
        {TIFFTAG_GDAL_METADATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, "items"},
        {TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, "gap"}};
    TIFFMergeFieldInfo(tiff, gdal, 2);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, CARD_WIDTH);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, CARD_HEIGHT);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 5);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, map->count);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, map->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, map->floats ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, map->photometric ? map->photometric : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, map->planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    const int first_extra = map->photometric == PHOTOMETRIC_RGB ? 3 : 1;
    uint16_t extras[MOST_BANDS];
    char items[1000] = "<GDALMetadata>";
    for (int band = 0; band < map->count; band++) {
        extras[band] = map->holds[band] == CLEAR_LEFT ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED;
        if (map->names[band])
            snprintf(items + strlen(items), 150,
                     "<Item name=\"DESCRIPTION\" sample=\"%d\" role=\"description\">%s</Item>", band,
                     map->names[band]);
    }
    if (map->count > first_extra)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, map->count - first_extra, extras + first_extra);
    TIFFSetField(tiff, TIFFTAG_GDAL_METADATA, items);
    if (map->no_data)
        TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, map->no_data);
}

static void write_picture(TIFF *tiff, const map_file *map, cmsHTRANSFORM colours)
{
    describe(tiff, map);
    const int together = map->planar ? 1 : map->count;
    for (int first = 0; first < map->count; first += together)
        for (int y = 0; y < CARD_HEIGHT; y++) {
            uint8_t row[CARD_WIDTH * MOST_BANDS * 4] = {0};
            for (int i = 0; i < CARD_WIDTH * together; i++)
                store(map, sample_of(map, colours, first + i % together, i / together, y), i, row);
            assert_int_equal(TIFFWriteScanline(tiff, row, (uint32_t)y, (uint16_t)first), 1);
        }
    assert_true(TIFFWriteDirectory(tiff));
}

static ws_status read_map(map_file map)
{
    map.bits = map.floats ? 32 : map.bits ? map.bits : 8;
    map.white = map.white > 0 ? map.white : (1 << map.bits) - 1;
    TIFF *tiff = TIFFOpen("map.tif", map.mode ? map.mode : "w");
    cmsHTRANSFORM colours = NULL;
    if (map.profile) {
        uint8_t bytes[2000];
        cmsUInt32Number size = sizeof bytes;
        assert_true(cmsSaveProfileToMem(map.profile, bytes, &size));
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, size, bytes);
        cmsHPROFILE srgb = cmsCreate_sRGBProfile();
        colours =
            cmsCreateTransform(srgb, TYPE_RGB_8, map.profile, TYPE_RGB_8, INTENT_RELATIVE_COLORIMETRIC, 0);
        cmsCloseProfile(srgb);
        cmsCloseProfile(map.profile);
    }
    write_picture(tiff, &map, colours);
    if (colours)
        cmsDeleteTransform(colours);
    if (map.mask) {
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_MASK);
        write_picture(
            tiff, &(map_file){1, {CLEAR_LEFT}, .bits = 1, .photometric = PHOTOMETRIC_MASK, .white = 1}, NULL);
    }
    TIFFClose(tiff);
    return ws_image_read("map.tif", 0, &image, &test_error);
}

#define RGB 3, {RED, GREEN, BLUE}, .photometric = PHOTOMETRIC_RGB
#define FIVE_BANDS                                                                                           \
    5, {BLUE, GREEN, NOISE, RED, NOISE},                                                                     \
    {                                                                                                        \
        "Blue-444", "green", "Red edge", "Red (668 nm)", "NIR"                                               \
    }

static void every_layout_gives_the_same_colours(void **state)
{
    (void)state;
    const map_file maps[] = {{RGB, .mode = "w8"},
                             {RGB, .bits = 16, .white = 4095, .mode = "wb"},
                             {RGB, .bits = 16, .white = 1023, .planar = true},
                             {RGB, .bits = 12},
                             {RGB, .floats = true, .white = 1},
                             {RGB, .floats = true, .white = 255},
                             {3, {RED, GREEN, BLUE}, .bits = 16},
                             {4, {RED, GREEN, BLUE, NOISE}, .photometric = PHOTOMETRIC_RGB},
                             {3, {BLUE, GREEN, RED}, {"B", "G", "R"}, .photometric = PHOTOMETRIC_RGB},
                             {FIVE_BANDS, .bits = 16},
                             {FIVE_BANDS, .planar = true},
                             {FIVE_BANDS, .floats = true, .white = 1, .linear = true}};
    for (int i = 0; i < WS_COUNT(maps); i++) {
        assert_ok(read_map(maps[i]));
        assert_in_range(card_error(&image.frame), 0, 1);
        assert_true(image.gap_share == 0 && !image.one_band);
    }
}

static void bands_are_never_guessed(void **state)
{
    (void)state;
    assert_fails(read_map((map_file){4, .names = {"Green", "Red", "RedEdge", "NIR"}}), "no blue band");
    assert_fails(read_map((map_file){RGB, .names = {"Near infrared", "Red", "Green"}}), "no blue band");
    assert_fails(read_map((map_file){5, .names = {"Band 1"}}), "which of its 5 bands");
}

static ws_status segment_map(ws_ground_cover *cover, uint64_t *plant_pixels)
{
    ws_model *model = NULL;
    ws_segmenter *segmenter = NULL;
    ws_segmentation found;
    assert_ok(ws_model_load(NULL, &model, &test_error));
    assert_ok(ws_segmenter_create(model,
                                  &(ws_segment_options){.threads = 1, .weed_threshold = WS_MOST_LIKELY},
                                  &segmenter, &test_error));
    const ws_status status = ws_segment_file(segmenter, "map.tif", &found, &test_error);
    for (int i = 0; status == WS_OK && i < CARD_WIDTH * CARD_HEIGHT; i++)
        assert_true(i % CARD_WIDTH >= GAP || found.classes[i] == WS_SOIL);
    *cover = found.cover;
    *plant_pixels = found.pixels[WS_CROP] + found.pixels[WS_WEED];
    ws_segmenter_free(segmenter);
    ws_model_free(model);
    return status;
}

static void areas_without_data_are_no_ground(void **state)
{
    (void)state;
    const map_file maps[] = {{4, {RED, GREEN, BLUE, CLEAR_LEFT}, .photometric = PHOTOMETRIC_RGB},
                             {4, {RED, GREEN, BLUE, CLEAR_LEFT}, .bits = 16, .planar = true},
                             {RGB, .no_data = "0"},
                             {RGB, .bits = 16, .white = 4095, .no_data = "65535"},
                             {RGB, .floats = true, .white = 1, .no_data = "-10000"},
                             {RGB, .floats = true, .white = 1, .no_data = "nan"},
                             {RGB, .mask = true}};
    for (int i = 0; i < WS_COUNT(maps); i++) {
        assert_ok(read_map(maps[i]));
        assert_in_range(card_error(&image.frame), 0, 1);
        assert_float_equal(image.gap_share, 1.0 / 8, 0);
    }
    ws_ground_cover cover;
    uint64_t plants = 0;
    assert_ok(segment_map(&cover, &plants));
    assert_true(plants > 100);
    assert_float_equal(cover.crop + cover.weed, 100.0 * (double)plants / ((CARD_WIDTH - GAP) * CARD_HEIGHT),
                       1e-6);
}

static void a_colour_model_refuses_one_band(void **state)
{
    (void)state;
    assert_ok(read_map((map_file){1, {GREEN}, .bits = 16}));
    assert_fails(segment_map(&(ws_ground_cover){0}, &(uint64_t){0}), "map.tif: the picture has one band");
}

static cmsHPROFILE wide_profile(void)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, 1.8);
    const cmsCIExyYTRIPLE wide = {{0.7, 0.3, 1}, {0.17, 0.8, 1}, {0.13, 0.05, 1}};
    cmsHPROFILE profile =
        cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1}, &wide, (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

static void a_wide_profile_is_undone(void **state)
{
    (void)state;
    assert_ok(read_map((map_file){RGB, .profile = wide_profile()}));
    assert_in_range(card_error(&image.frame), 0, 4);
    assert_ok(ws_image_apply_profile(&image, "no profile", 10, &test_error));
    assert_in_range(card_error(&image.frame), 0, 4);
}

/* The card's own values, declared as wide, must come out as far other colours. */
static void jpeg_and_png_heed_their_profiles(void **state)
{
    (void)state;
    enum { JPEG_HEAD = 18, PNG_HEAD = 11, AFTER_IHDR = 33 };
    uint8_t marker[2000] = "\xFF\xE2..ICC_PROFILE\0\1\1", chunk[2000] = "....iCCPa";
    cmsUInt32Number size = sizeof marker - JPEG_HEAD;
    cmsHPROFILE profile = wide_profile();
    assert_true(cmsSaveProfileToMem(profile, marker + JPEG_HEAD, &size));
    cmsCloseProfile(profile);
    png_save_uint_16(marker + 2, JPEG_HEAD - 2 + size);
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(1);
    const size_t end =
        PNG_HEAD + libdeflate_zlib_compress(packer, marker + JPEG_HEAD, size, chunk + PNG_HEAD, 1900);
    libdeflate_free_compressor(packer);
    png_save_uint_32(chunk, (png_uint_32)end - 8);
    png_save_uint_32(chunk + end, libdeflate_crc32(0, chunk + 4, end - 4));

    card_draw(CARD_WIDTH, CARD_HEIGHT, &image);
    assert_ok(ws_jpeg_write("a.jpg", &image.frame, 98, &test_error));
    assert_ok(ws_png_write("a.png", &image.frame, &test_error));
    splice_file("a.jpg", 2, 0, marker, JPEG_HEAD + size);
    splice_file("a.png", AFTER_IHDR, 0, chunk, end + 4);
    assert_ok(ws_image_read("a.png", 0, &image, &test_error));
    const int change = card_error(&image.frame);
    assert_ok(ws_image_read("a.jpg", 0, &image, &test_error));
    assert_true(change > 30 && abs(card_error(&image.frame) - change) < 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_layout_gives_the_same_colours),
        scratch_test(bands_are_never_guessed),
        scratch_test(areas_without_data_are_no_ground),
        scratch_test(a_colour_model_refuses_one_band),
        scratch_test(a_wide_profile_is_undone),
        scratch_test(jpeg_and_png_heed_their_profiles),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_image_free(&image);
    return failures;
}
