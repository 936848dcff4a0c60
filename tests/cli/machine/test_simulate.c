#include <stdlib.h>

#include "graph/onnx.h"
#include "image/codec.h"
#include "support/domes.h"
#include "support/plant_set.h"
#include "support/program.h"

static void the_default_machine_weeds_generated_ground(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight simulate --metres 1.5 --speed-kmh 12 --threads 1 -o out --json"),
                     0);
    assert_true(program_number("weeds_hit") > 30 &&
                program_number("weeds_hit") >= program_number("weeds_hit_all"));
    assert_true(program_number("crops_hit") < 20 && program_number("ground_treated") < 50);
    assert_true(program_number("odometry_error_mm_per_m") <= 3 && program_number("aim_error_mm_p95") <= 20);
    assert_true(json_is_true(json_object_get(program.json, "synthetic")));
    ws_image picture = {0};
    assert_ok(ws_image_read("out/pass.jpg", 0, &picture, &test_error));
    assert_int_equal(picture.frame.width, 1304);
    ws_image_free(&picture);
}

/* The scores must tell a good machine from a bad one, over several laps and cameras. */
static void true_masks_spare_the_crop_and_the_baseline_does_not(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --size 192x144 --val 6 --threads 1 -o data"), 0);
    const char *line =
        "weedsight simulate --ground data --mm-per-pixel 2.8 --metres 4 --cameras 2 -o out --json";
    assert_int_equal(program_run("%s --masks true", line), 0);
    assert_true(program_number("weeds") > 50 && program_number("weeds_hit") > 85);
    assert_true(program_number("crops") > 10 && program_number("crops_hit") == 0);
    assert_true(program_number("odometry_error_mm_per_m") <= 3 && program_number("aim_error_mm_p95") <= 10);
    const double treated = program_number("ground_treated");
    assert_int_equal(program_run("%s --masks colour --metres 1 --frames", line), 0);
    assert_true(count_entries("out/images") >= 2);
    assert_int_equal(program_run("%s --masks colour --frames", line), 1);
    assert_contains(program.err, "already holds images/");
    assert_int_equal(program_run("%s --masks colour --speed-kmh 8", line), 0);
    assert_true(program_number("crops_hit") > 90 && program_number("ground_treated") > 1.3 * treated);
}

static void a_machine_file_is_driven_as_it_says(void **state)
{
    (void)state;
    write_text(
        "hoe.ini",
        "[machine]\nversion = 1\nmode = in-crop\ncrop = bean\noutputs = dry-run\n"
        "[camera]\nsource = rpicam\nsize = 256x192\nrate = 30 fps\nheight = 800 mm\nview_width = 600 mm\n"
        "[tools]\nkind = hoe\ncount = 2\nspacing = 300 mm\ndistance = 700 mm\nwidth = 80 mm\n"
        "opening_lag = 60 ms\nclosing_lag = 60 ms\nshortest_pulse = 60 ms\n");
    assert_int_equal(
        program_run("weedsight simulate hoe.ini --masks true --mm-per-pixel 2.3 --metres 2 -o out"), 0);
    assert_contains(program.out, "over synthetic ground, with 2 tools");
    assert_contains(program.out, "Crop plants hit    0.0%");
    assert_contains(program.out, "(0.000 litres)");
    assert_int_equal(program_run("weedsight simulate hoe.ini --cameras 2 -o out"), 2);
    assert_contains(program.err, "leave out --cameras");
    assert_int_equal(program_run("weedsight simulate --ground nowhere -o out"), 1);
    assert_contains(program.err, "nowhere");
}

/* It calls all that is green a `role`, and finds nothing else. */
static void write_detector(const char *role)
{
    ws_graph graph;
    cell_detector_build(&graph);
    float *bias = graph.tensors[graph.nodes[0].inputs[2]].data;
    bias[0] = -3.2F; /* for the field's duller greens */
    bias[1] = -99;
    assert_ok(ws_onnx_write(&graph, "d.onnx", &test_error));
    ws_graph_free(&graph);
    assert_int_equal(program_run("LC_ALL=C sed -i 's/crop: leek/%s: leek/' d.onnx", role), 0);
}

static void boxes_drive_the_tools_outside_dose_mode(void **state)
{
    (void)state;
    write_detector("weed");
    write_text("boxes.ini",
               "[machine]\nmode = in-crop\ndetector = d.onnx\n"
               "[camera]\nsource = program\nsize = 192x144\nheight = 800 mm\nview_width = 480 mm\n"
               "[tools]\nkind = nozzle\ncount = 10\nspacing = 30 mm\ndistance = 400 mm\nwidth = 30 mm\n");
    const char *line = "weedsight simulate boxes.ini --mm-per-pixel 2.3 --metres 1 --threads 1 -o out --json";
    assert_int_equal(program_run("%s", line), 0);
    const double pulses = program_number("pulses");
    assert_true(pulses > 0 && program_number("crops_hit") > 0);
    /* The same boxes, named as crop, are kept clear. */
    write_detector("crop");
    assert_int_equal(program_run("%s", line), 0);
    assert_true(program_number("pulses") == 0);
    assert_int_equal(program_run("sed -i s/in-crop/fallow/ boxes.ini; %s", line), 0);
    assert_true(program_number("pulses") >= pulses);
}

/* Each weight gets half of the full rate. */
static void dose_mode_weighs_by_depth_and_sprays_less(void **state)
{
    (void)state;
    write_detector("weed");
    dome_write_model("w.onnx", "leek");
    write_text("p.ini",
               "[product]\nname = T\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n[leek]\n90000 = 2\n");
    write_text("full.ini",
               "[machine]\nmode = dose\ndetector = d.onnx\nproduct = p.ini\ntank_strength = 1 %\n"
               "[camera]\nsource = rgbd\npath = -\nsize = 192x144\nheight = 800 mm\nview_width = 480 mm\n"
               "[tools]\nkind = nozzle\ncount = 10\nspacing = 30 mm\ndistance = 400 mm\nwidth = 30 mm\n"
               "flow = 100 mL/min\npwm = 20 Hz\n");
    const char *line = "weedsight simulate --mm-per-pixel 2.3 --metres 1 --threads 1 -o out --json";
    assert_int_equal(program_run("%s full.ini", line), 0);
    const double litres = program_number("litres"), pulses = program_number("pulses");
    assert_true(pulses > 0);
    assert_int_equal(program_run("sed '2a weigher = w.onnx' full.ini > weighed.ini; %s weighed.ini", line),
                     0);
    assert_true(program_number("pulses") == pulses);
    assert_float_equal(program_number("litres") / litres, 0.7, 0.21);
}

static void odometry_and_aim_hold_on_real_soil(void **state)
{
    (void)state;
    if (!getenv("WEEDSIGHT_DATA")) {
        print_message("skipped: WEEDSIGHT_DATA is not set\n");
        skip();
    }
    assert_int_equal(program_run("weedsight simulate --ground \"$WEEDSIGHT_DATA/peanut\" --masks true "
                                 "--metres 4 --speed-kmh 12 -o out --json"),
                     0);
    assert_true(program_number("odometry_error_mm_per_m") <= 3 && program_number("aim_error_mm_p95") <= 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(the_default_machine_weeds_generated_ground),
                                       scratch_test(true_masks_spare_the_crop_and_the_baseline_does_not),
                                       scratch_test(a_machine_file_is_driven_as_it_says),
                                       scratch_test(boxes_drive_the_tools_outside_dose_mode),
                                       scratch_test(dose_mode_weighs_by_depth_and_sprays_less),
                                       scratch_test(odometry_and_aim_hold_on_real_soil)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
