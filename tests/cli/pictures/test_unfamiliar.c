/* A model on a field that it was not trained on. */
#include "support/program.h"

#include <stdlib.h>
#include <string.h>

#include "image/codec.h"
#include "image/mask.h"
#include "support/labelled.h"
#include "support/plant_set.h"

/* The same plants and labels, on ground that is striped in blue. */
static void move_to_other_ground(const char *from, const char *to)
{
    ws_image picture = {0};
    assert_ok(ws_image_read(from, 0, &picture, &test_error));
    for (int y = 0; y < picture.frame.height; y++)
        for (uint8_t *pixel = ws_image_row(&picture, y);
             pixel < ws_image_row(&picture, y) + 4 * picture.frame.width; pixel += 4)
            if (abs(pixel[0] - pixel[1]) < 60)
                memcpy(pixel, y / 4 % 2 ? (uint8_t[]){0, 0, 255} : (uint8_t[]){0, 0, 0}, 3);
    assert_ok(ws_png_write(to, &picture.frame, &test_error));
    ws_image_free(&picture);
}

static void plants_on_another_field_are_found_but_unsure(void **state)
{
    (void)state;
    labelled_part_write("set", 8);
    assert_int_equal(
        program_run("weedsight train segment set --alpha 0.25 --size 64 --steps 200 --int8 -o m.onnx"), 0);
    move_to_other_ground("set/images/0.png", "other.png");
    static const char *const models[] = {"m.onnx", "m-float.onnx"};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(program_run("weedsight segment set -m %s -o home --json", models[i]), 0);
        assert_true(program_number("unfamiliar") == 0 && program_number("weeds") > 0);
        assert_string_equal(program.err, "");

        assert_int_equal(
            program_run("cp other.png again.png; weedsight segment other.png again.png -m %s -o away --json",
                        models[i]),
            0);
        assert_true(program_number("unfamiliar") == 2 && program_number("unsure_plants") > 0);
        assert_true(program_number("weeds") == 0 && program_number("crop_plants") == 0);
        assert_true(program_number("weed_percent") == 0 && program_number("unsure_percent") > 0);
        assert_file_contains("away/trial.csv", "\"weed\",weed,,,,,,,\n");
        assert_int_equal(count_lines(program.err), 1);
        assert_contains(program.err, "weedsight teach");
        ws_image mask = {0};
        uint64_t pixels[WS_MASK_CLASSES];
        assert_ok(ws_mask_read("away/masks/other.png", &mask, &test_error));
        const size_t area = (size_t)mask.frame.width * (size_t)mask.frame.height;
        ws_mask_count(mask.pixels, area, pixels);
        assert_true(pixels[WS_MASK_CROP] == 0 && pixels[WS_MASK_WEED] == 0 && pixels[WS_MASK_SOIL] < area);
        ws_image_free(&mask);
    }
    assert_int_equal(program_run("weedsight segment other.png -m m.onnx -o away --most-likely --json"), 0);
    assert_true(program_number("unfamiliar") == 1 && program_number("unsure_percent") == 0);
    assert_int_equal(
        program_run(
            "cp -r set moved && cp other.png moved/images/0.png && weedsight eval m.onnx moved --json"),
        0);
    assert_int_equal(program_number("unfamiliar"), 1);
    assert_int_equal(program_run("LC_ALL=C sed 's/fields.0.looks/fields.0.loops/' m.onnx >bad.onnx; "
                                 "weedsight segment other.png -m bad.onnx -o x"),
                     1);
    assert_contains(program.err, "record of its field 0 is damaged");
}

static void a_detector_treats_nothing_on_another_field(void **state)
{
    (void)state;
    plant_part_write("set", "leek", 12, 1);
    assert_int_equal(program_run("weedsight train detect set --alpha 0.25 --size 64 --steps 200 -o m.onnx"),
                     0);
    assert_int_equal(program_run("weedsight detect set/images/0.png -m m.onnx -o home --json"), 0);
    assert_int_equal(program_number("unfamiliar"), 0);
    assert_file_contains("home/plants.csv", ",treat,");
    move_to_other_ground("set/images/0.png", "other.png");
    assert_int_equal(program_run("weedsight detect other.png -m m.onnx -o away --min-score 0.01 --json"), 0);
    assert_int_equal(program_number("unfamiliar"), 1);
    char *plants = read_text("away/plants.csv");
    assert_contains(plants, ",unsure,");
    assert_true(!strstr(plants, ",treat,") && !strstr(plants, ",spare,"));
    free(plants);
}

static void the_machine_holds_fire_on_another_field_unless_it_is_fallow(void **state)
{
    (void)state;
    labelled_part_write("set", 8);
    assert_int_equal(program_run("weedsight train segment set --alpha 0.25 --size 64 --steps 200 -o m.onnx"),
                     0);
    write_text("m.ini", "[machine]\nmode = in-crop\nmodel = m.onnx\n"
                        "[camera]\nsource = rpicam\nsize = 256x192\nheight = 800 mm\nview_width = 480 mm\n"
                        "[tools]\nkind = nozzle\ncount = 10\nspacing = 30 mm\ndistance = 400 mm\nwidth = 30 "
                        "mm\nflow = 100 mL/min\n");
    const char *line = "weedsight simulate --mm-per-pixel 2.3 --metres 1 --threads 1 -o out --json";
    assert_int_equal(program_run("%s m.ini", line), 0);
    assert_contains(program.out, "\"unfamiliar\"");
    assert_true(program_number("pulses") == 0 && program_number("odometry_error_mm_per_m") < 20);
    assert_int_equal(program_run("sed -i s/in-crop/fallow/ m.ini; %s m.ini", line), 0);
    assert_true(program_number("pulses") > 0 && program_number("frames_held") == 0);
    assert_contains(program.out, "\"unfamiliar\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(plants_on_another_field_are_found_but_unsure),
        scratch_test(a_detector_treats_nothing_on_another_field),
        scratch_test(the_machine_holds_fire_on_another_field_unless_it_is_fallow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
