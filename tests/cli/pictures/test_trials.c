/* A trial's folders of photos, and the table that comes of them. */
#include <stdlib.h>
#include <string.h>

#include <libexif/exif-data.h>

#include "base/file.h"
#include "support/colour_model.h"
#include "support/program.h"

#define SEGMENT "weedsight segment -m model.onnx "

static int set_up(void **state)
{
    const int entered = scratch_enter(state);
    colour_model_write("model.onnx");
    assert_ok(ws_make_folder("trial/north/plot 1", &test_error));
    assert_ok(ws_make_folder("trial/=south/images", &test_error));
    colour_picture_write("trial/north/plot 1/a.jpg", 100, 50);
    colour_picture_write("trial/=south/images/a.jpg", 100, 50);
    return entered;
}

static uint8_t *add_tag(ExifData *exif, ExifIfd ifd, int tag, ExifFormat format, size_t count)
{
    ExifEntry *entry = exif_entry_new();
    entry->tag = (ExifTag)tag;
    entry->format = format;
    entry->components = count;
    entry->size = (unsigned)(count * exif_format_get_size(format));
    entry->data = calloc(1, entry->size);
    exif_content_add_entry(exif->ifd[ifd], entry);
    uint8_t *data = entry->data;
    exif_entry_unref(entry);
    return data;
}

static void add_angle(ExifData *exif, int tag, char side, const ExifRational parts[3])
{
    *add_tag(exif, EXIF_IFD_GPS, tag - 1, EXIF_FORMAT_ASCII, 2) = (uint8_t)side;
    uint8_t *data = add_tag(exif, EXIF_IFD_GPS, tag, EXIF_FORMAT_RATIONAL, 3);
    for (size_t i = 0; i < 3; i++)
        exif_set_rational(data + 8 * i, exif_data_get_byte_order(exif), parts[i]);
}

static void tag_photo(const char *path, const char *taken, const ExifRational *south,
                      const ExifRational *east)
{
    ExifData *exif = exif_data_new();
    const size_t length = strlen(taken) + 1;
    memcpy(add_tag(exif, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL, EXIF_FORMAT_ASCII, length), taken,
           length);
    add_angle(exif, EXIF_TAG_GPS_LATITUDE, 'S', south);
    add_angle(exif, EXIF_TAG_GPS_LONGITUDE, 'E', east);
    uint8_t *block = NULL;
    unsigned size = 0;
    exif_data_save_data(exif, &block, &size);
    splice_file(path, 2, 0, block, size);
    splice_file(path, 2, 0, (uint8_t[]){0xFF, 0xE1, (uint8_t)((size + 2) >> 8), (uint8_t)(size + 2)}, 4);
    free(block);
    exif_data_unref(exif);
}

static void results_keep_the_subfolders(void **state)
{
    (void)state;
    for (int run = 0; run < 2; run++) {
        assert_int_equal(program_run(SEGMENT "trial -o trial/out --json"), 0);
        assert_int_equal(program_number("images"), 2);
    }
    assert_true(file_exists("trial/out/masks/north/plot 1/a.png"));
    assert_true(file_exists("trial/out/overlays/=south/a.jpg"));
    assert_file_contains("trial/out/summary.csv", "\"masks/north/plot 1/a.png\"");
}

static void the_table_has_folders_date_position_and_density(void **state)
{
    (void)state;
    tag_photo("trial/north/plot 1/a.jpg", "2024:05:31 09:07:02",
              (ExifRational[]){{33, 1}, {30, 1}, {1800, 100}}, (ExifRational[]){{151, 1}, {15, 1}, {0, 0}});
    const ExifRational nowhere[] = {{0, 1}, {0, 1}, {0, 1}};
    tag_photo("trial/=south/images/a.jpg", "0000:00:00 00:00:00", nowhere, nowhere);
    static const char *const ways[] = {"trial", "./trial/", "trial/*", "trial/*/*/*.jpg"};
    for (int i = 0; i < 4; i++) {
        assert_int_equal(program_run(SEGMENT "%s --mm-per-pixel 2 -o out", ways[i]), 0);
        char *table = read_text("out/trial.csv");
        assert_int_equal(count_lines(table), 1 + 2 * 3);
        assert_contains(table,
                        "image,frame,date,time,latitude,longitude,folder_1,folder_2,species,role,"
                        "cover_percent,count,ground_m2,plants_per_m2,weighed,grams_per_plant,grams_per_m2\n");
        assert_contains(table,
                        "a.jpg\",,2024-05-31,09:07:02,-33.505,151.25,\"north\",\"plot 1\",\"crop\",crop,2");
        assert_contains(table, "a.jpg\",,,,,,\"'=south\",,\"weed\",weed,1");
        assert_contains(table, ",1,0.02,50,,,\n");
        free(table);
    }
    assert_int_equal(program_run(SEGMENT "trial -o out"), 0);
    assert_file_contains("out/trial.csv", ",1,,,,,\n");
}

static void no_label_in_a_subfolder_and_no_table_of_the_users_is_replaced(void **state)
{
    (void)state;
    assert_ok(ws_make_folder("labels/masks/=south", &test_error));
    colour_picture_write("labels/masks/=south/a.png", 100, 50);
    assert_int_equal(program_run(SEGMENT "trial -o labels"), 1);
    assert_contains(program.err, "=south: holds pictures that are not earlier results");
    assert_int_equal(
        program_run("mkdir linked && ln -s ../trial linked/overlays && " SEGMENT "trial -o linked"), 1);
    assert_contains(program.err, "could replace it");
    assert_int_equal(program_run("mkdir own && echo plot >own/trial.csv && " SEGMENT "trial -o own"), 1);
    assert_contains(program.err, "trial.csv: not an earlier result");
    assert_int_equal(program_run(SEGMENT "trial -o out && touch -d '1 min' out/masks/=south/a.png && " SEGMENT
                                         "trial -o out"),
                     1);
    assert_contains(program.err, "may hold corrected labels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(results_keep_the_subfolders, set_up, scratch_leave),
        cmocka_unit_test_setup_teardown(the_table_has_folders_date_position_and_density, set_up,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(no_label_in_a_subfolder_and_no_table_of_the_users_is_replaced, set_up,
                                        scratch_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
