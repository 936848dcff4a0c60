/* train detect, detect, and the other commands on a detector, as a user runs them. */
#include "support/program.h"

#include <signal.h>

#include "data/formats/annotations.h"
#include "support/colour_model.h"
#include "support/labelled.h"
#include "support/plant_set.h"

#define TRAIN "weedsight train detect --size 64 --crop-size 64 --batch 4 --threads 1 "

static double number_in(const json_t *object, const char *group, const char *key)
{
    const json_t *value = json_object_get(group ? json_object_get(object, group) : object, key);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

static void a_detector_is_trained_scored_and_tuned(void **state)
{
    (void)state;
    plant_part_write("leek/train", "<b>leek", 20, 1);
    plant_part_write("leek/val", "<b>leek", 6, 2);
    assert_int_equal(
        program_run(TRAIN
                    "leek --alpha 0.3 --steps 500 --stem-loss 16 --mosaic 0 --credit A -o out/m.onnx --json"),
        0);
    const json_t *val = json_array_get(json_object_get(program.json, "results"), 1);
    const double map = number_in(val, NULL, "map50_95");
    assert_true(number_in(val, NULL, "map50") > 90);
    assert_true(number_in(val, "stems", "median_px") < 0.8 * number_in(val, "stems", "centre_median_px"));
    assert_int_equal(count_entries("out"), 3);
    assert_file_contains("out/m.html", "&#60;b&#62;leek");

    assert_int_equal(program_run("weedsight eval out/m.onnx leek --json"), 0);
    assert_float_equal(program_number("map50_95"), map, 1e-6);
    assert_int_equal(program_run("weedsight info out/m.onnx | tr -s ' '"), 0);
    assert_contains(program.out, "Precision int8");
    assert_contains(program.out, "dock (weed)");
    assert_int_equal(program_run("weedsight bench out/m.onnx --seconds 0.01 --json"), 0);
    assert_true(program_number("frame_ms") > 0);
    assert_int_equal(program_run("weedsight quantize out/m-float.onnx leek --steps 0 -o q.onnx --json"), 0);
    assert_float_equal(program_number("int8_map50_95"), program_number("float_map50_95"), 8);

    /* The crop is new, and the weed is still known. */
    plant_part_write("pea", "pea", 6, 3);
    assert_int_equal(program_run("weedsight eval out/m.onnx pea -o pea.html --json"), 0);
    assert_true(program_number("map50") <= 50 && number_in(program.json, "crop", "ap50") > 90);
    assert_file_contains("pea.html", "unknown to the model");
    assert_int_equal(program_run(TRAIN "pea --from out/m-float.onnx --steps 1 --lr 1e-6 --float -o p.onnx && "
                                       "weedsight eval p.onnx pea --json >eval.json"),
                     0);
    assert_int_equal(program_run("cat eval.json"), 0);
    assert_true(number_in(json_array_get(json_object_get(program.json, "species"), 1), NULL, "ap50") > 80);
}

static void yolov4_learns(void **state)
{
    (void)state;
    plant_part_write("leek", "leek", 8, 1);
    assert_int_equal(program_run(TRAIN "leek --arch yolov4 --alpha 0.02 --steps 200 --lr 0.008 --mosaic 0 "
                                       "--set-aside 0 -o y.onnx"),
                     0);
    assert_int_equal(program_run("weedsight eval y.onnx leek --json"), 0);
    assert_true(program_number("map50") > 8); /* so short a run varies widely; chance is below 1 */
}

static void a_stopped_run_goes_on_to_the_same_model(void **state)
{
    (void)state;
    plant_part_write("leek", "leek", 4, 1);
#define SHORT_RUN TRAIN "leek --alpha 0.1 --steps 60 --float --checkpoint-seconds 0 "
    assert_int_equal(program_run(SHORT_RUN "--checkpoint-seconds 100 -o whole.onnx"), 0);
    program_signal_at("exec " SHORT_RUN "-o m.onnx", "m.onnx.checkpoint", SIGINT);
    assert_int_equal(program_run(SHORT_RUN "--checkpoint-seconds 100 -o m.onnx"), 0);
    assert_true(same_bytes("whole.onnx", "m.onnx"));
    assert_false(file_exists("m.onnx.checkpoint"));
}

static void detections_are_a_coco_file(void **state)
{
    (void)state;
    cell_detector_write("m.onnx");
    colour_picture_write("a \"b\".png", 64, 64);
    write_text("bad.png", "no picture");
    assert_int_equal(program_run("{ echo 'YUV4MPEG2 W64 H64 F1:1 C420'; for i in 1 2; do echo FRAME; "
                                 "head -c 6144 /dev/zero | tr '\\0' '\\200'; done; } >v.y4m && "
                                 "weedsight detect a*.png bad.png v.y4m -m m.onnx -o out --json"),
                     1);
    assert_contains(program.err, "bad.png");
    assert_int_equal(program_number("plants"), 16 + 8);
    assert_int_equal(count_entries("out"), 5);
    assert_int_equal(count_entries("out/overlays"), 3);
    assert_file_contains("out/trial.csv", "\"v.y4m\",0,,,,,\"");
    assert_file_contains("out/trial.csv", ",crop,,16,,,,,\n");
    assert_file_contains("out/summary.csv", ",,64,64,16,8\n\"v.y4m\",0,64,64,0,0\n");
    ws_annotations found = {0};
    assert_ok(ws_coco_read("out/detections.json", &found, &test_error));
    assert_int_equal(found.image_count, 3);
    assert_int_equal(found.categories[1].role, WS_MASK_WEED);
    const ws_annotation *plant = &found.images[0].plants[0];
    assert_true(plant->has_score && plant->score > 0.5);
    assert_float_equal(plant->width, 8, 1e-3);
    assert_float_equal(plant->stem_x, plant->x + 6, 1e-3);
    ws_annotations_free(&found);

    assert_int_equal(
        program_run("weedsight detect a*.png -m m.onnx --min-score 1 --no-overlays -o out --json"), 0);
    assert_int_equal(program_number("plants"), 0);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    cell_detector_write("m.onnx");
    colour_model_write("s.onnx");
    plant_part_write("leek", "leek", 2, 1);
    plant_part_write("resized", "leek", 2, 1);
    colour_picture_write("resized/images/1.png", 48, 32);
    labelled_part_write("masks", 2);
    assert_int_equal(program_run("mkdir mine && echo {} >mine/detections.json && cp -r leek swapped && "
                                 "sed -i 's/\"weed\"/\"crop\"/' swapped/annotations.json"),
                     0);
    static const char *const cases[][2] = {
        {"weedsight detect leek/images -m s.onnx -o out", "is for 'weedsight segment'"},
        {"weedsight segment leek/images -m m.onnx -o out", "is for 'weedsight detect'"},
        {"weedsight detect leek/images -m m.onnx -o mine", "not an earlier result"},
        {"weedsight eval m.onnx leek --most-likely", "does not segment"},
        {"weedsight eval m.onnx resized", "labels are for 96x64 pixels"},
        {"weedsight eval m.onnx swapped", "'dock' is a crop here"},
        {"weedsight train segment masks --from m.onnx -o x.onnx", "'weedsight train detect'"},
        {TRAIN "masks -o x.onnx", "detection needs boxes"},
        {TRAIN "resized -o x.onnx", "labels are for 96x64 pixels"},
        {TRAIN "leek swapped -o x.onnx", "'dock' is a crop here and a weed in another"},
        {TRAIN "leek --arch ssd -o x.onnx", "field or yolov4"},
        {TRAIN "leek --from s.onnx -o x.onnx", "s.onnx: its layers are not this detector's"},
        {TRAIN "leek --from m.onnx --alpha 2 -o x.onnx", "leave out --arch and --alpha"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_not_equal(program_run("%s", cases[i][0]), 0);
        assert_contains(program.err, cases[i][1]);
    }
    assert_false(file_exists("x.onnx") || file_exists("out"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_detector_is_trained_scored_and_tuned),
        scratch_test(yolov4_learns),
        scratch_test(a_stopped_run_goes_on_to_the_same_model),
        scratch_test(detections_are_a_coco_file),
        scratch_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
