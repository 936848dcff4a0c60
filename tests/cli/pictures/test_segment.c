#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/num.h"
#include "image/mask.h"
#include "support/colour_model.h"
#include "support/program.h"

#define SEGMENT "weedsight segment -m model.onnx "
#define Y4M_HEADER "YUV4MPEG2 W64 H48 F25:1 C420jpeg\n"

enum { Y4M_FRAME_BYTES = 64 * 48 * 3 / 2 };

static char *summary;

static int set_up(void **state)
{
    const int entered = scratch_enter(state);
    colour_model_write("model.onnx");
    assert_ok(ws_make_folder("in/sub", &test_error));
    colour_picture_write("in/a.jpg", 320, 240);
    return entered;
}

/* Reads out/summary.csv, which has a header and whole lines, and returns the number of its rows. */
static int summary_rows(void)
{
    free(summary);
    summary = read_text("out/summary.csv");
    assert_ptr_equal(strstr(summary, "image,frame,mask,width,height,"), summary);
    assert_int_equal(summary[strlen(summary) - 1], '\n');
    return count_lines(summary) - 1;
}

static void assert_mask(const char *path, int width, int height)
{
    ws_image mask = {0};
    assert_ok(ws_mask_read(path, &mask, &test_error));
    assert_int_equal(mask.frame.width, width);
    assert_int_equal(mask.frame.height, height);
    assert_true(colour_agreement(mask.pixels, width, height) > 0.95);
    ws_image_free(&mask);
}

static void write_frames(FILE *stream, int count)
{
    uint8_t grey[Y4M_FRAME_BYTES];
    memset(grey, 128, sizeof grey);
    for (int i = 0; i < count; i++) {
        fputs("FRAME\n", stream);
        fwrite(grey, 1, sizeof grey, stream);
    }
    assert_int_equal(fflush(stream), 0);
}

static void write_video(const char *path, int frames)
{
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    fputs(Y4M_HEADER, stream);
    write_frames(stream, frames);
    fclose(stream);
}

static void a_folder_gives_masks_overlays_and_cover(void **state)
{
    (void)state;
    colour_picture_write("in/sub/b.PNG", 100, 150);
    assert_int_equal(program_run("touch in/.DS_Store in/._a.jpg in/Thumbs.db; ln -s .. in/sub/loop"), 0);
    assert_int_equal(program_run(SEGMENT "in -o out"), 0);
    assert_contains(program.out, "green things");
    assert_int_equal(count_lines(program.err), 1);
    assert_contains(program.err, "1 large picture was shrunk");
    assert_mask("out/masks/a.png", 320, 240);
    assert_mask("out/masks/sub/b.png", 100, 150);
    assert_int_equal(count_entries("out/overlays"), 2);
    assert_int_equal(summary_rows(), 2);

    static const char start[] = "\"in/a.jpg\",,\"masks/a.png\",320,240,";
    assert_contains(summary, start);
    char *field = strstr(summary, start) + strlen(start);
    static const double percent[] = {62.5, 25, 12.5};
    for (int c = 0; c < 3; c++, field++)
        assert_true(fabs(strtod(field, &field) - percent[c]) < 2);
}

static void each_plant_has_a_line_and_doubt_is_shown(void **state)
{
    (void)state;
    assert_int_equal(program_run(SEGMENT "in -o out --threshold 0.9 --mm-per-pixel 10 --json"), 0);
    const double cover = program_number("weed_percent");
    char *plants = read_text("out/plants.csv");
    assert_contains(plants, "image,frame,x,y,area_px,area_cm2,verdict,weed_probability,");
    assert_int_equal(count_lines(plants), 3);
    char *field = strstr(plants, "\"in/a.jpg\",,") + 12;
    static const double crop[] = {80, 60, 19200, 19200};
    for (int i = 0; i < 4; i++, field++)
        assert_float_equal(strtod(field, &field), crop[i], 0.05 * crop[i]);
    assert_memory_equal(field, "spare,0.0", 9);
    assert_contains(field, ",treat,0.9");
    free(plants);

    assert_int_equal(program_run(SEGMENT "in -o out --threshold 1 --mm-per-pixel 10 --json"), 0);
    assert_true(program_number("weed_percent") == cover && program_number("target_percent") == 0);
    assert_true(program_number("unsure_plants") >= 1 && program_number("weeds") == 0);
    ws_image mask = {0};
    assert_ok(ws_mask_read("out/masks/a.png", &mask, &test_error));
    assert_int_equal(ws_image_row(&mask, 200)[280], 255);
    ws_image_free(&mask);
}

static void the_first_releases_results_are_replaced_but_no_table_of_the_users(void **state)
{
    (void)state;
    assert_ok(ws_make_folder("out", &test_error));
    write_text("out/summary.csv", "image,frame,mask,width,height,soil_percent,crop_percent,weed_percent\n");
    write_text("out/plants.csv", "plot,species\n");
    assert_int_not_equal(program_run(SEGMENT "in -o out"), 0);
    assert_contains(program.err, "plants.csv: not an earlier result");
    assert_int_equal(program_run("rm out/plants.csv && " SEGMENT "in -o out"), 0);
    assert_int_equal(summary_rows(), 1);
    assert_contains(summary,
                    "weed_percent,unsure_percent,target_percent,weeds,crops,unsure_plants,unfamiliar\n");
}

static void masks_and_order_depend_on_neither_overlays_nor_threads(void **state)
{
    (void)state;
    assert_int_equal(
        program_run("for i in $(seq 30); do cp in/a.jpg in/$i.jpg; done; mv in/10.jpg in/010.jpg"), 0);
    colour_picture_write("in/1.jpg", 1500, 1000);
    assert_int_equal(program_run(SEGMENT "in -o out --threads 4"), 0);
    assert_int_equal(program_run(SEGMENT "in -o plain --threads 1 --no-overlays"), 0);
    assert_false(file_exists("plain/overlays"));
    assert_true(same_bytes("out/masks/1.png", "plain/masks/1.png"));
    assert_true(same_bytes("out/summary.csv", "plain/summary.csv"));
    assert_int_equal(summary_rows(), 31);
    assert_contains(strstr(summary, "in/2.jpg"), "in/010.jpg");
}

static void probabilities_are_a_numpy_array_without_padding(void **state)
{
    (void)state;
    enum { HEADER = 128, CELLS = 12 * 13 };
    colour_picture_write("b.png", 52, 48);
    assert_int_equal(program_run(SEGMENT "b.png -o out --probabilities"), 0);
    uint8_t *bytes = NULL;
    size_t size = 0;
    assert_ok(ws_file_read("out/probabilities/b.npy", 1 << 20, &bytes, &size, &test_error));
    float values[3][CELLS];
    assert_int_equal(size, HEADER + sizeof values);
    assert_memory_equal(bytes, "\x93NUMPY\x01\x00\x76\x00", 10);
    assert_contains((char *)bytes + 10, "'shape': (3, 12, 13)");
    memcpy(values, bytes + HEADER, sizeof values);
    free(bytes);
    for (int i = 0; i < CELLS; i++)
        assert_true(fabsf(values[0][i] + values[1][i] + values[2][i] - 1) < 1e-4F);
    assert_true(values[WS_MASK_CROP][13 + 1] > 0.8F && values[WS_MASK_WEED][CELLS - 13 - 2] > 0.8F);
}

static void bad_files_are_named_and_the_rest_is_finished(void **state)
{
    (void)state;
    colour_picture_write("in/z.png", 64, 48);
    write_text("in/text.jpg", "not a picture");
    assert_int_equal(program_run("head -c 900 in/a.jpg >in/cut.jpg; " SEGMENT "in absent.png -o out --json"),
                     1);
    assert_contains(program.err, "in/cut.jpg");
    assert_contains(program.err, "in/text.jpg");
    assert_contains(program.err, "absent.png");
    assert_int_equal(program_number("images"), 2);
    assert_int_equal(program_number("failed"), 3);
    assert_int_equal(json_array_size(json_object_get(program.json, "problems")), 3);
    assert_int_equal(count_entries("out/masks"), 2);
    assert_int_equal(summary_rows(), 2);

    assert_int_equal(program_run(SEGMENT "in/cut.jpg -o one"), 1);
    assert_int_equal(count_lines(program.err), 1);
}

static void a_mistyped_input_or_model_touches_nothing(void **state)
{
    (void)state;
    assert_int_equal(program_run(SEGMENT "in -o out"), 0);
    assert_int_equal(program_run(SEGMENT "ni -o out"), 1);
    assert_int_equal(program_run("echo nonsense | " SEGMENT "- -output out"), 1);
    assert_false(file_exists("utput"));
    assert_int_equal(summary_rows(), 1);
    assert_int_equal(program_run(SEGMENT "in/sub"), 1);
    assert_contains(program.err, "holds no images");
    assert_int_equal(program_run("head -c 300 model.onnx >cut.onnx; weedsight segment in -m cut.onnx"), 1);
    assert_contains(program.err, "cut.onnx");
    assert_int_equal(count_lines(program.err), 1);
    assert_false(file_exists("runs"));
}

static void equal_stems_never_share_an_output(void **state)
{
    (void)state;
    colour_picture_write("in/a.png", 64, 48);
    colour_picture_write("in/A.jpg", 80, 48);
    colour_picture_write("in/a-2.jpg", 96, 48);
    colour_picture_write("in/É.png", 64, 48);
    colour_picture_write("in/é.png", 80, 48);
    colour_picture_write("in/clip_000001.png", 112, 48);
    write_video("in/clip.y4m", 2);
    assert_int_equal(program_run(SEGMENT "in -o out"), 0);
    assert_int_equal(count_entries("out/masks"), 9);
    assert_mask("out/masks/A.png", 80, 48);
    assert_mask("out/masks/a-2.png", 96, 48);
    assert_mask("out/masks/a-3.png", 320, 240);
    assert_mask("out/masks/a-4.png", 64, 48);
    assert_mask("out/masks/é-2.png", 80, 48);
    assert_mask("out/masks/clip_000001.png", 112, 48);
    assert_true(file_exists("out/masks/clip-2_000001.png"));
}

static void awkward_names_stay_text(void **state)
{
    (void)state;
    char longest[256] = "";
    memset(longest, 'x', 251);
    memcpy(longest + 251, ".png", 5);
    colour_picture_write(longest, 64, 48);
    colour_picture_write("=1+1.png", 64, 48);
    colour_picture_write("fève, \"b\" c.png", 64, 48);
    colour_picture_write("caf\xE9\n.png", 64, 48);
    write_text("\033[2J\xFF.png", "");
    assert_int_equal(program_run(SEGMENT "*.png -o out --json"), 1);
    assert_contains(program.err, "\\x1B[2J\\xFF.png");
    assert_int_equal(program_number("images"), 4);
    assert_int_equal(summary_rows(), 4);
    assert_contains(summary, "\n\"./=1+1.png\",");
    assert_contains(summary, "\n\"fève, \"\"b\"\" c.png\",");
    assert_contains(summary, "\n\"caf\\xE9\\x0A.png\",");
    assert_mask("out/masks/caf\xE9\n.png", 64, 48);
}

static void a_rerun_does_not_eat_its_own_results(void **state)
{
    (void)state;
    static const char *const outputs[] = {"-o out", "-o out", "-o .", "-o .", "", ""};
    for (int i = 0; i < WS_COUNT(outputs); i++) {
        assert_int_equal(program_run(SEGMENT ". --json %s", outputs[i]), 0);
        assert_int_equal(program_number("images"), 1);
    }
    assert_string_equal(json_string_value(json_object_get(program.json, "output")), "runs/segment-2");
}

static void inputs_and_labels_are_never_overwritten(void **state)
{
    (void)state;
    assert_int_equal(program_run(SEGMENT "in -o out && cp out/overlays/a.jpg kept.jpg"), 0);
    assert_int_equal(program_run("ln -s out/overlays/a.jpg a.jpg; " SEGMENT "a.jpg -o in/../out"), 1);
    assert_contains(program.err, "could replace it");
    assert_true(same_bytes("out/overlays/a.jpg", "kept.jpg"));

    assert_int_equal(program_run("mkdir -p set/masks; cp -r in set/images; cp kept.jpg set/masks/a.png"), 0);
    assert_int_equal(program_run(SEGMENT "set/images -o set"), 1);
    assert_contains(program.err, "such as labels");
    assert_true(same_bytes("set/masks/a.png", "kept.jpg"));
    assert_int_equal(program_run(SEGMENT "set -o out --json"), 0);
    assert_int_equal(program_number("images"), 1);

    assert_int_equal(program_run("cp kept.jpg in/summary.csv; " SEGMENT "in -o in"), 1);
    assert_true(same_bytes("in/summary.csv", "kept.jpg"));
}

static void a_draft_that_was_corrected_is_never_overwritten(void **state)
{
    (void)state;
    assert_int_equal(
        program_run(SEGMENT "in -o draft && touch -d '1 hour ago' draft/summary.csv draft/masks/*"), 0);
    write_text("draft/masks/a.png", "corrected");
    assert_int_equal(program_run(SEGMENT "in -o draft"), 1);
    assert_contains(program.err, "draft/masks/a.png: changed since");
    assert_int_equal(program_run("grep -q corrected draft/masks/a.png"), 0);
}

/* A limit on file size fails writes as a full disk does. It counts blocks of 512 bytes. */
static void a_full_disk_gives_one_message_and_no_partial_file(void **state)
{
    (void)state;
    assert_int_equal(program_run("for i in $(seq 20); do cp in/a.jpg in/$i.jpg; done"), 0);
    assert_int_equal(program_run("ulimit -f 2; " SEGMENT "in -o out --threads 4"), 1);
    assert_contains(program.err, "cannot write");
    assert_int_equal(count_lines(program.err), 1);
    assert_int_equal(count_entries("out/overlays"), 0);
    assert_in_range(count_entries("out/masks"), 0, 4);

    write_video("long.y4m", 100);
    assert_int_equal(program_run("ulimit -f 2; " SEGMENT "long.y4m -o out --no-overlays"), 1);
    assert_contains(program.err, "trial.csv: cannot write");
    assert_int_equal(count_lines(program.err), 1);
    assert_in_range(summary_rows(), 3, 20);
}

static void a_stream_that_is_cut_keeps_its_good_frames(void **state)
{
    (void)state;
    write_video("clip.y4m", 3);
    assert_int_equal(program_run("cat clip.y4m | " SEGMENT "- -o out"), 0);
    assert_int_equal(summary_rows(), 3);
    assert_contains(summary,
                    "\"stdin\",2,\"masks/stdin_000002.png\",64,48,100.000,0.000,0.000,0.000,0.000,0,0,0,0\n");
    assert_int_equal(program_run("head -c -100 clip.y4m | " SEGMENT "- -o out"), 1);
    assert_int_equal(summary_rows(), 2);
    assert_int_equal(program_run(SEGMENT "- -o out"), 1);
    assert_int_equal(count_lines(program.err), 1);
}

static void ctrl_c_on_a_silent_pipe_keeps_what_is_done(void **state)
{
    (void)state;
    int input = -1;
    const pid_t process = program_start("exec " SEGMENT "- -o out --json", &input);
    FILE *stream = fdopen(input, "wb");
    fputs(Y4M_HEADER, stream);
    write_frames(stream, 2);
    for (const double until_s = ws_clock_s() + 60; !file_exists("out/summary.csv") || summary_rows() < 2;) {
        assert_true(ws_clock_s() < until_s);
        usleep(5000);
    }
    usleep(100000); /* to be waiting for the third frame */
    kill(process, SIGINT);
    assert_int_equal(program_wait(process), 1);
    fclose(stream);
    assert_contains(program.err, "stopped on request");
    assert_int_equal(count_lines(program.err), 1);
    assert_int_equal(program_number("images"), 2);
    assert_int_equal(summary_rows(), 2);
    assert_int_equal(count_entries("out/masks"), 2);
}

static void memory_is_flat_on_a_long_stream(void **state)
{
    (void)state;
    long peak_kb[2];
    for (int i = 0; i < 2; i++) {
        write_video("clip.y4m", i ? 1500 : 100);
        assert_int_equal(
            program_run("ASAN_OPTIONS=quarantine_size_mb=0 " SEGMENT "- -o out --threads 1 <clip.y4m"), 0);
        peak_kb[i] = program.peak_kb;
    }
    assert_true(peak_kb[1] < peak_kb[0] + 2048);
}

static void the_ground_scale_reaches_the_network(void **state)
{
    (void)state;
    assert_int_equal(program_run(SEGMENT "in -o out --probabilities --mm-per-pixel %d", COLOUR_MM_PER_PIXEL),
                     0);
    assert_mask("out/masks/a.png", 320, 240);
    assert_int_equal(program_run("grep -qaF '(3, 60, 80)' out/probabilities/a.npy"), 0);
}

static void the_example_prints_cover(void **state)
{
    (void)state;
    assert_int_equal(program_run("\"$0/examples/cover\" -m model.onnx in/a.jpg absent.jpg"), 1);
    assert_contains(program.err, "absent.jpg");
    assert_contains(program.out, "in/a.jpg: ");
    assert_true(fabs(strtod(strrchr(program.out, ':') + 1, NULL) - 25) < 2);
}

#define segment_test(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        segment_test(a_folder_gives_masks_overlays_and_cover),
        segment_test(masks_and_order_depend_on_neither_overlays_nor_threads),
        segment_test(each_plant_has_a_line_and_doubt_is_shown),
        segment_test(the_first_releases_results_are_replaced_but_no_table_of_the_users),
        segment_test(probabilities_are_a_numpy_array_without_padding),
        segment_test(bad_files_are_named_and_the_rest_is_finished),
        segment_test(a_mistyped_input_or_model_touches_nothing),
        segment_test(equal_stems_never_share_an_output),
        segment_test(awkward_names_stay_text),
        segment_test(a_rerun_does_not_eat_its_own_results),
        segment_test(inputs_and_labels_are_never_overwritten),
        segment_test(a_draft_that_was_corrected_is_never_overwritten),
        segment_test(a_full_disk_gives_one_message_and_no_partial_file),
        segment_test(a_stream_that_is_cut_keeps_its_good_frames),
        segment_test(ctrl_c_on_a_silent_pipe_keeps_what_is_done),
        segment_test(memory_is_flat_on_a_long_stream),
        segment_test(the_ground_scale_reaches_the_network),
        segment_test(the_example_prints_cover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
