/* train weigh, weigh, and eval and bench on weight models. */
#include <stdlib.h>
#include <string.h>

#include "image/codec.h"
#include "support/domes.h"
#include "support/program.h"

#define TRAIN "weedsight train weigh --threads 1 --alpha 0.5 --batch 8 "

static json_t *result_at(int index)
{
    json_t *result = json_array_get(json_object_get(program.json, "results"), (size_t)index);
    assert_non_null(result);
    return result;
}

static double number_in(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static void file_holds(const char *path, const char *part)
{
    char *text = read_text(path);
    assert_contains(text, part);
    free(text);
}

static void depth_tells_what_colour_and_area_cannot(void **state)
{
    (void)state;
    dome_write_part("domes/train", 48, 1);
    dome_write_part("domes/val", 12, 2);
    assert_int_equal(program_run(TRAIN "domes --steps 200 -o d.onnx --json"), 0);
    const double mape = number_in(result_at(1), "mape");
    assert_true(mape < 10);
    assert_true(number_in(json_object_get(result_at(1), "area_baseline"), "mape") > 20);
    assert_false(file_exists("d.onnx.checkpoint"));
    file_holds("d.html", "Predicted against true weight");
    file_holds("d.html", "<caption>Block 2</caption>");

    assert_int_equal(program_run("weedsight eval d.onnx domes -o e.html --json"), 0);
    assert_float_equal(program_number("mape"), mape, 1e-3);
    assert_int_equal(json_array_size(json_object_get(program.json, "by_size")), 6);
    file_holds("e.html", "By species");

    /* What weigh writes is a weights.csv, against which the model has no error. */
    assert_int_equal(program_run("weedsight weigh domes/val -m d.onnx --species round --ply -o out"), 0);
    assert_int_equal(count_entries("out/overlays"), 12);
    assert_int_equal(count_entries("out/clouds"), 12);
    assert_int_equal(program_run("weedsight weigh domes/val -m d.onnx -o domes/val"), 1);
    assert_contains(program.err, "weights.csv: not an earlier result");
    assert_int_equal(program_run("cp out/weights.csv domes/val && weedsight eval d.onnx domes --json"), 0);
    assert_true(program_number("mape") < 0.01);

    assert_int_equal(program_run("weedsight bench d.onnx --seconds 0.01 --json"), 0);
    assert_true(number_in(json_object_get(program.json, "frame"), "weighed") == 10);
    assert_int_equal(program_run(TRAIN "domes --from d.onnx -o f.onnx"), 2);
    assert_int_equal(
        program_run("weedsight train weigh domes --from d.onnx --steps 3 --lr 1e-5 -o f.onnx --json"), 0);
    assert_true(number_in(result_at(0), "mape") < 20);
}

/* Every other dome is three times as dense, which only its name tells. */
static void a_name_narrows_the_interval_and_is_not_needed(void **state)
{
    (void)state;
    dome_write_part("domes", 60, 1);
    assert_int_equal(
        program_run("awk -F, -v OFS=, 'NR > 1 {$2 = NR %% 2 ? \"dense one\" : \"airy\"; $3 = int($3) * (NR "
                    "%% 2 ? 3 : 1)} 1' domes/weights.csv > table && mv table domes/weights.csv"),
        0);
    assert_int_equal(
        program_run(TRAIN "domes --species 'Dense_one , airy' --steps 150 --views 1 -o d.onnx --json"), 0);
    assert_true(2 * number_in(result_at(0), "mape") <
                number_in(json_object_get(result_at(0), "unnamed"), "mape"));
    static const char *const names[] = {"--species airy", ""};
    double factors[2];
    assert_int_equal(program_run("rm domes/weights.csv"), 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(program_run("weedsight weigh domes/images/000.png -m d.onnx %s -o out >&2 && "
                                     "awk -F, 'NR == 2 {print int(100 * $5 / $3)}' out/weights.csv",
                                     names[i]),
                         0);
        factors[i] = strtod(program.out, NULL) / 100;
    }
    assert_true(factors[0] > 1 && factors[1] > 1.2 * factors[0]);

    dome_write_part("others", 24, 2);
    assert_int_equal(
        program_run("weedsight train weigh others --from d.onnx --steps 1 --batch 2 --threads 1 -o f.onnx"),
        0);
}

static void folds_test_the_intervals_on_every_plant(void **state)
{
    (void)state;
    dome_write_part("domes", 30, 1);
    assert_int_equal(program_run(TRAIN "domes --rgb --views 1 --folds 3 --steps 5 -o d.onnx --json"), 0);
    assert_true(number_in(result_at(0), "plants") == 30 && program_number("train_plants") == 30);
    assert_in_range(number_in(result_at(0), "coverage"), 75, 100);
    assert_false(file_exists("d.onnx.fold2.checkpoint"));
    assert_int_equal(program_run("rm -r domes/depth && weedsight weigh domes -m d.onnx --no-overlays -o out"),
                     0);
    assert_int_equal(program_run(TRAIN "domes -o e.onnx"), 1);
    assert_contains(program.err, "--rgb");
    assert_int_equal(program_run(TRAIN "domes --rgb --species tall -o e.onnx"), 1);
    assert_contains(program.err, "needs 24 plants");
    assert_int_equal(
        program_run("echo lost.png,tall,3 >> domes/weights.csv && " TRAIN "domes --rgb -o e.onnx"), 1);
    assert_contains(program.err, "line 32: there is no image 'lost.png'");
}

#define FIT "weedsight train weigh --threads 1 "

static void a_few_plants_are_enough_for_a_fit_to_size(void **state)
{
    (void)state;
    dome_write_part("domes/train", 12, 1);
    dome_write_part("domes/val", 30, 2);
    assert_int_equal(program_run(FIT "domes -o d.onnx --json"), 0);
    assert_true(number_in(result_at(0), "plants") == 12 && program_number("steps") == 0);
    const double mape = number_in(result_at(1), "mape");
    assert_true(mape < 10 && number_in(result_at(1), "coverage") >= 75);
    assert_int_equal(program_run("weedsight eval d.onnx domes --json"), 0);
    assert_float_equal(program_number("mape"), mape, 1e-3);
    assert_int_equal(program_run("weedsight info d.onnx && weedsight bench d.onnx --seconds 0.01"), 0);
    assert_contains(program.out, "canopy area, volume and height");
    assert_int_equal(program_run(FIT "domes --from d.onnx -o f.onnx"), 1);
    assert_contains(program.err, "only a network can be trained further");
    assert_int_equal(program_run("weedsight explain d.onnx domes/val/images/000.png -o why"), 1);
    assert_contains(program.err, "only a network can be explained");
    assert_int_equal(program_run("sed -i '10,$d' domes/train/weights.csv && " FIT "domes -o e.onnx"), 1);
    assert_contains(program.err, "needs 9 plants");
}

static void the_plants_held_out_choose_the_method(void **state)
{
    (void)state;
    dome_write_part("domes", 24, 1);
    assert_int_equal(program_run(FIT "domes --steps 2 --batch 2 --views 1 -o d.onnx --json"), 0);
    assert_true(program_number("size_mape") < program_number("network_mape"));
    assert_string_equal(json_string_value(json_object_get(program.json, "method")), "size");
    assert_false(file_exists("d.onnx.checkpoint"));
}

static void a_fit_weighs_boxed_plants_in_full_pictures(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --train 2 --val 2 -o plots >&2 && " FIT
                                 "plots --method size -o d.onnx --json"),
                     0);
    assert_true(number_in(result_at(1), "plants") >= 10 && number_in(result_at(1), "mape") < 50);
    const double plants = number_in(result_at(1), "plants");
    assert_int_equal(program_run("weedsight weigh plots/val -m d.onnx --no-overlays -o out --json"), 0);
    assert_true(number_in(json_object_get(program.json, "outcomes"), "weighed") >= plants);
}

static void the_lettuce_model_weighs_only_its_cutouts(void **state)
{
    (void)state;
    assert_int_equal(program_run("mkdir -p d/images d/depth"), 0);
    dome_view seen = {0};
    static const struct {
        int side;
        bool on_black;
        double weighed;
    } cases[] = {{96, true, 1}, {96, false, 0}, {192, true, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const int side = cases[i].side;
        dome_render((dome){0.5, 0.7, 20, 50}, side, 900, &seen);
        if (cases[i].on_black)
            memset(seen.colour.pixels, 0, seen.colour.frame.strides[0] * (size_t)side * 2 / 5);
        assert_ok(ws_png_write("d/images/a.png", &seen.colour.frame, &test_error));
        assert_ok(ws_depth_write("d/depth/a.png", &seen.depth, &test_error));
        assert_ok(ws_rgbd_camera_write("d/camera.json", &seen.camera, &test_error));
        assert_int_equal(program_run("weedsight weigh d -m \"$MODELS/lettuce-weight.onnx\" -o out --json"),
                         0);
        const json_t *outcomes = json_object_get(program.json, "outcomes");
        assert_true(number_in(outcomes, "weighed") == cases[i].weighed);
        assert_true(number_in(outcomes, "unfamiliar") == 1 - cases[i].weighed);
    }
    assert_contains(program.err, "knows only cut-outs");
    dome_view_free(&seen);
}

static void every_backbone_trains_and_is_stored(void **state)
{
    (void)state;
    static const char *const names[] = {"densenet201", "resnet101", "vgg19", "alexnet", "xception"};
    dome_write_part("domes", 24, 1);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_int_equal(
            program_run(
                "weedsight train weigh domes --arch %s --alpha 0.02 --batch 2 --steps 1 --views 1 --loss mse "
                "--threads 1 -o m.onnx && weedsight weigh domes/images/000.png -m m.onnx --threads 1 -o out",
                names[i]),
            0);
}

static void bad_depth_is_named_and_the_rest_is_weighed(void **state)
{
    (void)state;
    dome_write_part("domes", 6, 1);
    dome_write_model("m.onnx", "round");
    dome_view seen = {0};
    dome_render((dome){0.5, 0.5, 30, 30}, 32, 8000, &seen);
    assert_ok(ws_png_write("domes/depth/000.png", &seen.colour.frame, &test_error));
    assert_ok(ws_depth_write("domes/depth/001.png", &seen.depth, &test_error));
    memset(seen.depth.values, 0, sizeof(uint16_t) * 32 * 32);
    assert_ok(ws_depth_write("domes/depth/002.png", &seen.depth, &test_error));
    dome_render((dome){0.5, 0.5, 30, 30}, 24, 800, &seen);
    assert_ok(ws_depth_write("domes/depth/003.png", &seen.depth, &test_error));
    dome_view_free(&seen);
    assert_int_equal(program_run("rm domes/depth/004.png && weedsight weigh domes -m m.onnx -o out --json"),
                     1);
    assert_true(program_number("images") == 1 && program_number("failed") == 5);
    static const char *const causes[] = {"000.png", "001.png: the depth is implausible", "002.png",
                                         "no registration", "004.png: its depth is missing"};
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        assert_contains(program.err, causes[i]);
    char *table = read_text("out/weights.csv");
    assert_int_equal(count_lines(table), 2);
    free(table);
    assert_int_equal(program_run("weedsight weigh domes/images/004.png -m m.onnx"), 1);
    assert_false(file_exists("runs"));

    dome_write_part("quarters", 24, 1);
    assert_int_equal(
        program_run("sed -i 's/\"depth_unit_mm\": *[0-9.]*/\"depth_unit_mm\": 0.1/' quarters/camera.json"),
        0);
    assert_int_equal(program_run("weedsight eval m.onnx quarters"), 1);
    assert_contains(program.err, "implausible for its unit");
    assert_int_equal(program_run(TRAIN "quarters -o q.onnx"), 1);
    assert_contains(program.err, "implausible for its unit");
}

static void weeds_get_doses_and_the_crop_gets_none(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --train 8 --val 1 --size 320x320 --threads 1 -o field"),
                     0);
    assert_int_equal(program_run(TRAIN "field --species grass,rosette --size 32 --steps 3 -o m.onnx --json"),
                     0);
    assert_true(json_array_size(json_object_get(result_at(1), "by_iou")) > 0);
    dome_write_model("other.onnx", "dock");
    assert_int_equal(program_run("weedsight weigh field/val -m m.onnx other.onnx --dose "
                                 "$MODELS/../examples/product.ini -o out --json"),
                     0);
    assert_true(program_number("saving_percent") > 0 && program_number("flagged") > 0);
    assert_int_equal(program_run("grep -q ',\"crop\",' out/weights.csv && ! grep ',\"crop\",' "
                                 "out/weights.csv | grep -v ',0,0,crop,0,spare$'"),
                     0);
    assert_int_equal(program_run("grep -q broadleaf out/weights.csv && ! grep broadleaf out/weights.csv | "
                                 "grep -v ',,,,unknown_species,.*,1,treat$'"),
                     0);
    assert_int_equal(program_run("grep -q ',weighed,weed,.*,0,treat$' out/weights.csv"), 0);

    assert_int_equal(
        program_run(
            "weedsight train detect field --steps 1 --batch 1 --size 64 --alpha 0.25 --threads 1 -o d.onnx"),
        0);
    assert_int_equal(
        program_run(
            "weedsight weigh field/val -m m.onnx --detector d.onnx --min-score 0.001 -o found --json"),
        0);
    assert_true(json_array_size(json_object_get(program.json, "species")) > 0);
    assert_int_equal(program_run("weedsight weigh field/val -m d.onnx -o found"), 1);
    assert_contains(program.err, "d.onnx");
}

static void a_stream_is_weighed_as_its_recording_is(void **state)
{
    (void)state;
    dome_write_model("m.onnx", "dock");
    dome_view seen = {0};
    dome_render((dome){0.5, 0.5, 30, 30}, 32, 800, &seen);
    FILE *out = fopen("pass.rgbd", "wb");
    assert_non_null(out);
    fputs("WEEDSIGHT-RGBD 1 {\"width\": 32, \"height\": 32, \"fx\": 160, \"fy\": 160, \"cx\": 15.5, \"cy\": "
          "15.5, "
          "\"depth_unit_mm\": 1, \"colour_format\": \"rgbx\", \"depth_format\": \"z16\"}\n",
          out);
    assert_int_equal(program_run("mkdir depth"), 0);
    assert_ok(ws_png_write("a.png", &seen.colour.frame, &test_error));
    assert_ok(ws_depth_write("depth/a.png", &seen.depth, &test_error));
    assert_ok(ws_rgbd_camera_write("camera.json", &seen.camera, &test_error));
    for (int frame = 0; frame < 2; frame++) {
        fputs("FRAME\n", out);
        fwrite(seen.colour.pixels, 4, 32 * 32, out);
        fwrite(seen.depth.values, 2, 32 * 32, out);
        memset(seen.depth.values, 0, sizeof(uint16_t) * 32 * 32);
    }
    assert_int_equal(fclose(out), 0);
    dome_view_free(&seen);
    assert_int_equal(
        program_run(
            "weedsight weigh -m m.onnx a.png -o still && weedsight weigh - -m m.onnx -o live < pass.rgbd"),
        0);
    assert_int_equal(program_run("grep -F \"$(tail -1 still/weights.csv | cut -d, -f2-)\" live/weights.csv | "
                                 "grep -q '000000.*weighed'"),
                     0);
    file_holds("live/weights.csv", "_000001\",\"\",,,,no_depth");
    assert_int_equal(
        program_run("head -c 9000 pass.rgbd > short.rgbd && weedsight weigh short.rgbd -m m.onnx -o short"),
        1);
    file_holds("short/weights.csv", ",weighed,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(depth_tells_what_colour_and_area_cannot),
        scratch_test(a_name_narrows_the_interval_and_is_not_needed),
        scratch_test(folds_test_the_intervals_on_every_plant),
        scratch_test(a_few_plants_are_enough_for_a_fit_to_size),
        scratch_test(the_plants_held_out_choose_the_method),
        scratch_test(a_fit_weighs_boxed_plants_in_full_pictures),
        scratch_test(the_lettuce_model_weighs_only_its_cutouts),
        scratch_test(every_backbone_trains_and_is_stored),
        scratch_test(bad_depth_is_named_and_the_rest_is_weighed),
        scratch_test(weeds_get_doses_and_the_crop_gets_none),
        scratch_test(a_stream_is_weighed_as_its_recording_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
