/* Which plants `weigh --dose` spares, and which it must not underdose. */
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/codec.h"
#include "support/domes.h"
#include "support/plant_set.h"
#include "support/program.h"
#include "vision/detect/detected_plants.h"

#define WEIGH "weedsight weigh a.png -m m.onnx --dose p.ini --threads 1 --json -o out "

/* Grey ground of 64 pixels at 800 mm, with a cell of each colour along one row. */
static void write_scene(const uint8_t (*colours)[3], int count)
{
    dome_view seen = {0};
    dome_render((dome){0.5, 0.5, 1, 1}, 64, 800, &seen);
    memset(seen.colour.pixels, 100, 64 * 64 * 4);
    for (int i = 0; i < count * 64; i++)
        memcpy(ws_image_row(&seen.colour, 24 + i % 64 / 8) + 4 * (8 + i / 64 * 16 + i % 8), colours[i / 64],
               3);
    assert_int_equal(program_run("mkdir -p depth"), 0);
    assert_ok(ws_png_write("a.png", &seen.colour.frame, &test_error));
    assert_ok(ws_depth_write("depth/a.png", &seen.depth, &test_error));
    assert_ok(ws_rgbd_camera_write("camera.json", &seen.camera, &test_error));
    dome_view_free(&seen);
    dome_write_model("m.onnx", "dock");
    write_text("p.ini", "[product]\nname = T\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n[dock]\n900 = "
                        "2\n[nettle]\n900 = 3\n");
}

static void assert_bases(const char *wanted)
{
    assert_int_equal(program_run("tail -n +2 out/weights.csv | sort -t, -n -k8,8 | cut -d, -f12,14 | xargs"),
                     0);
    assert_string_equal(program.out, wanted);
}

static void a_weed_that_scores_well_as_crop_is_spared(void **state)
{
    (void)state;
    write_scene((const uint8_t[][3]){{40, 200, 40}, {255, 235, 0}, {200, 40, 40}}, 3);
    cell_detector_write("d.onnx");
    assert_int_equal(program_run(WEIGH "--detector d.onnx"), 0);
    assert_true(program_number("weeds") == 2 && program_number("spared") == 1);
    assert_bases("0,crop 0,may_be_crop 2,by_weight\n");

    /* With this least score, each plant is listed again as the other species. */
    assert_int_equal(
        program_run("weedsight detect a.png -m d.onnx --min-score 0.1 -o found && grep -q runner_up "
                    "found/detections.json && " WEIGH "--boxes found/detections.json"),
        0);
    assert_bases("0,crop 0,may_be_crop 2,by_weight\n");

    assert_int_equal(
        program_run("LC_ALL=C sed -i 's/weed: dock/crop: dock/' d.onnx && " WEIGH "--detector d.onnx"), 1);
    assert_contains(program.err, "'dock' has rates but gets no dose");
    assert_contains(program.err, "none of its classes is a weed");
}

static void detect_and_weigh_show_the_verdicts(void **state)
{
    (void)state;
    write_scene((const uint8_t[][3]){{0, 255, 0}, {255, 235, 0}, {200, 40, 40}}, 3);
    cell_detector_write("d.onnx");
    assert_int_equal(program_run("weedsight detect a.png -m d.onnx -o found >/dev/null && "
                                 "grep -o 'verdict[^}]*' found/detections.json | cut -d'\"' -f3 | xargs"),
                     0);
    assert_string_equal(program.out, "spare treat unsure\n");
    assert_int_equal(program_run("cut -d, -f3-7,9 found/plants.csv | xargs"), 0);
    assert_string_equal(program.out, "x,y,area_px,area_cm2,verdict,species 14,28,64,,spare,leek "
                                     "46,28,64,,treat,dock 30,28,64,,unsure,dock\n");
    /* A verdict may rest on a crop plant too faint to be in the file, so doubt that is written there holds.
     */
    assert_int_equal(
        program_run("sed -i s/treat/unsure/ found/detections.json && " WEIGH
                    "--boxes found/detections.json >/dev/null && cut -d, -f16 out/weights.csv | xargs"),
        0);
    assert_string_equal(program.out, "verdict spare unsure unsure\n");
}

/* The detector sees a leek, a dock that may be leek, and two docks. The last is labelled as a leek. */
static void eval_counts_only_the_boxes_that_are_treated(void **state)
{
    (void)state;
    write_scene((const uint8_t[][3]){{0, 255, 0}, {255, 235, 0}, {200, 40, 40}, {200, 40, 40}}, 4);
    cell_detector_write("d.onnx");
    assert_int_equal(program_run("mkdir -p part/images && cp a.png part/images"), 0);
    write_text("part/annotations.json",
               "{\"images\": [{\"id\": 1, \"file_name\": \"a.png\", \"width\": 64, \"height\": 64}], "
               "\"categories\": ["
               "{\"id\": 1, \"name\": \"leek\", \"supercategory\": \"crop\"},"
               "{\"id\": 2, \"name\": \"dock\", \"supercategory\": \"weed\"}], \"annotations\": ["
               "{\"image_id\": 1, \"category_id\": 1, \"bbox\": [8, 24, 8, 8]},"
               "{\"image_id\": 1, \"category_id\": 2, \"bbox\": [24, 24, 8, 8]},"
               "{\"image_id\": 1, \"category_id\": 2, \"bbox\": [40, 24, 8, 8]},"
               "{\"image_id\": 1, \"category_id\": 1, \"bbox\": [50, 14, 14, 30]},"
               "{\"image_id\": 1, \"category_id\": 1, \"bbox\": [8, 44, 8, 8]},"
               "{\"image_id\": 1, \"category_id\": 1, \"bbox\": [28, 44, 8, 8]}]}");
    assert_int_equal(program_run("weedsight eval d.onnx part --json"), 0);
    assert_true(program_number("weeds_found") == 50 && program_number("crops_harmed") == 25);
    assert_true(json_number_value(json_object_get(json_object_get(program.json, "weed"), "recall")) == 100);
}

static void write_boxes(const char *score)
{
    char text[1000];
    snprintf(text, sizeof text,
             "{\"images\": [{\"id\": 1, \"file_name\": \"a.png\", \"width\": 64, \"height\": 64}], "
             "\"categories\": ["
             "{\"id\": 1, \"name\": \"leek\", \"supercategory\": \"crop\"},"
             "{\"id\": 2, \"name\": \"dock\", \"supercategory\": \"weed\"}], \"annotations\": ["
             "{\"id\": 1, \"image_id\": 1, \"category_id\": 1, \"bbox\": [4, 10, 30, 30]%s},"
             "{\"id\": 2, \"image_id\": 1, \"category_id\": 2, \"bbox\": [6, 12, 30, 30]%s},"
             "{\"id\": 3, \"image_id\": 1, \"category_id\": 2, \"bbox\": [8, 12, 8, 8]%s},"
             "{\"id\": 4, \"image_id\": 1, \"category_id\": 2, \"bbox\": [32, 12, 20, 20]%s}]}",
             score, score, score, score);
    write_text("boxes.json", text);
}

static void a_weed_box_on_a_crop_plant_is_spared(void **state)
{
    (void)state;
    write_scene(NULL, 0);
    write_boxes("");
    assert_int_equal(program_run(WEIGH "--boxes boxes.json"), 0);
    assert_bases("0,crop 0,may_be_crop 2,by_weight 2,by_weight\n");
    write_boxes(", \"score\": 0.9");
    assert_int_equal(program_run(WEIGH "--boxes boxes.json"), 0);
    assert_bases("0,crop 0,may_be_crop 0,may_be_crop 2,by_weight\n");
    assert_int_equal(program_run("mkdir b && cp a.png b && " WEIGH "b --boxes boxes.json"), 2);
    assert_contains(program.err, "pictures share a name");
}

static void a_whole_picture_is_dosed_only_as_a_known_weed(void **state)
{
    (void)state;
    write_scene(NULL, 0);
    assert_int_equal(program_run(WEIGH "--species Nettle"), 0);
    assert_bases("4,not_weighed\n");
    assert_int_equal(program_run(WEIGH "--species leek"), 0);
    assert_bases("0,crop\n");
    assert_int_equal(program_run("LC_ALL=C sed -i 's/\\(weigh.boxes..\\)0/\\11/' m.onnx && " WEIGH), 1);
    assert_contains(program.err, "nothing says which plants in it are weeds");
}

static void a_parts_weights_name_its_species(void **state)
{
    (void)state;
    dome_write_part("domes", 6, 1);
    dome_write_model("m.onnx", "round");
    write_text("domes/weights.csv",
               "image,species,grams\n2,tall,3\n001.png,Round,\n003.png,a,1\n003.png,b,1\n");
    assert_int_equal(
        program_run(
            "weedsight weigh domes -m m.onnx -o out >/dev/null && cut -d, -f2,6 out/weights.csv | xargs"),
        0);
    assert_string_equal(
        program.out,
        "species,outcome ,weighed Round,weighed tall,unknown_species ,weighed ,weighed ,weighed\n");
}

static void a_box_near_the_edge_counts_as_cut_off(void **state)
{
    (void)state;
    const ws_model_info info = {.working_size = 100, .species_count = 1, .species = {{"dock", WS_ROLE_WEED}}};
    const ws_frame picture = {.width = 600, .height = 400};
    const ws_box box = ws_box_to_weigh((ws_box){11, 13, 589, 387}, &info, &picture);
    assert_true(box.left == 0 && box.top == 13 && box.right == 600 && box.bottom == 387);
}

static void colour_alone_weighs_a_larger_copy_alike_and_knows_no_volume(void **state)
{
    (void)state;
    write_scene(NULL, 0);
    dome_write_part("domes", 24, 1);
    assert_int_equal(program_run("weedsight train weigh domes --rgb --weeds --alpha 0.25 --batch 2 --steps 1 "
                                 "--views 1 --threads 1 -o m.onnx && rm -r depth camera.json"),
                     0);
    double grams[2];
    dome_view seen = {0};
    for (int i = 0; i < WS_COUNT(grams); i++) {
        dome_render((dome){0.5, 0.5, 40, 40}, 32 << i, 800, &seen);
        assert_ok(ws_png_write("a.png", &seen.colour.frame, &test_error));
        assert_int_equal(program_run(WEIGH "--species round"), 0);
        grams[i] = json_number_value(
            json_object_get(json_array_get(json_object_get(program.json, "species"), 0), "grams"));
    }
    dome_view_free(&seen);
    assert_float_equal(grams[1] / grams[0], 1, 0.05);
    assert_true(json_is_null(json_object_get(program.json, "microlitres")));
    assert_int_equal(program_run("grep -q ',1,1,[0-9.]*,$' out/summary.csv && "
                                 "grep -q '\"round\",weed,,1,,,1,[0-9.]*,$' out/trial.csv"),
                     0);
    assert_int_equal(program_run("grep -q ',4,,unknown_species,1,treat$' out/weights.csv"), 0);
    assert_int_equal(program_run(WEIGH "--species dock && grep -q ',1,0,,$' out/summary.csv"), 0);
}

/* After the header of a PNG file: an eXIf chunk whose orientation is 3, a half turn. */
#define TAG(file) "{ head -c 33 " file "; cat tag; tail -c +34 " file "; } > tagged && mv tagged " file " && "

static void depth_must_be_turned_as_its_picture_is(void **state)
{
    (void)state;
    static const char tag[] = "\0\0\0\32eXIfMM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\3\0\0\0\0\0\0\204_d\316";
    write_scene(NULL, 0);
    FILE *out = fopen("tag", "wb");
    assert_non_null(out);
    fwrite(tag, 1, sizeof tag - 1, out);
    assert_int_equal(fclose(out), 0);
    assert_int_equal(program_run(TAG("a.png") WEIGH), 1);
    assert_contains(program.err, "EXIF orientation (3) that the depth lacks");
    assert_int_equal(program_run(TAG("depth/a.png") WEIGH), 0);
}

static void a_failure_leaves_no_empty_folder(void **state)
{
    (void)state;
    write_scene(NULL, 0);
    static const char *const commands[] = {"weigh a.png -m m.onnx --boxes lost.json",
                                           "weigh p.ini -m m.onnx",
                                           "explain m.onnx lost.png",
                                           "train weigh lost",
                                           "train detect lost",
                                           "detect p.ini -m d.onnx"};
    cell_detector_write("d.onnx");
    for (int i = 0; i < WS_COUNT(commands); i++) {
        assert_int_equal(program_run("weedsight %s", commands[i]), 1);
        assert_false(file_exists("runs"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_weed_that_scores_well_as_crop_is_spared),
        scratch_test(detect_and_weigh_show_the_verdicts),
        scratch_test(eval_counts_only_the_boxes_that_are_treated),
        scratch_test(a_weed_box_on_a_crop_plant_is_spared),
        scratch_test(a_whole_picture_is_dosed_only_as_a_known_weed),
        scratch_test(a_parts_weights_name_its_species),
        cmocka_unit_test(a_box_near_the_edge_counts_as_cut_off),
        scratch_test(colour_alone_weighs_a_larger_copy_alike_and_knows_no_volume),
        scratch_test(depth_must_be_turned_as_its_picture_is),
        scratch_test(a_failure_leaves_no_empty_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
