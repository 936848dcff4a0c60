/* What all commands share, and info, bench and generate. */
#include <string.h>

#include <weedsight/version.h>

#include "base/num.h"
#include "graph/onnx.h"
#include "nets/nets.h"
#include "support/colour_model.h"
#include "support/program.h"

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void every_command_has_help_with_an_example(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight"), 2);
    assert_contains(program.err, "Commands:");
    assert_int_equal(program_run("weedsight --help | sed -n 's/^  \\([a-z]* \\?[a-z]*\\)  .*/\\1/p' >names; "
                                 "while read -r name; do weedsight $name --help >help || exit 1; "
                                 "grep -q \"^  weedsight $name\" help && grep -q -e --threads help && "
                                 "grep -q -e --json help || exit 1; echo $name; done <names"),
                     0);
    const int with_help = count_lines(program.out);
    assert_int_equal(program_run("weedsight --help | sed -n '/^Commands:/,/^$/p' | grep '^ '"), 0);
    assert_int_equal(with_help, count_lines(program.out));
    assert_int_equal(program_run("weedsight help bench"), 0);
    assert_contains(program.out, "(default: 640x480)");
    assert_int_equal(program_run("weedsight --version"), 0);
    assert_contains(program.out, WS_VERSION);
}

static void wrong_usage_is_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"segmnet a.jpg", "did you mean 'segment'?"},
        {"plough", "unknown command 'plough'\n"},
        {"--threads 2 info", "the command comes first"},
        {"segment", "needs INPUT..."},
        {"segment a.jpg --modle=m", "did you mean --model?"},
        {"segment mine.onnx a.jpg", "put -m in front"},
        {"segment a.jpg -x", "unknown option -x"},
        {"segment a.jpg -o", "--output needs a value"},
        {"segment a.jpg -o ''", "--output needs a value"},
        {"segment a.jpg -o --no-overlays", "--output needs a value"},
        {"segment a.jpg --no-overlays=no", "takes no value"},
        {"segment a.jpg --threads 1.5", "a whole number from 0 to 256"},
        {"segment a.jpg --threads 4294967297", "a whole number from 0 to 256"},
        {"segment a.jpg --mm-per-pixel nan", "a number from"},
        {"segment a.jpg --mm-per-pixel 0,5", "a number from"},
        {"bench --size 320", "WIDTHxHEIGHT"},
        {"bench --size 320x0", "WIDTHxHEIGHT"},
        {"bench --size 3x3x3", "WIDTHxHEIGHT"},
        {"bench --backend cuda", "auto, native or dnnl"},
        {"generate --seed -1", "from 0 up"},
        {"info a b", "unexpected argument 'b'"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_int_equal(program_run("weedsight %s", cases[i][0]), 2);
        assert_contains(program.err, cases[i][1]);
        assert_string_equal(program.out, "");
    }
    assert_false(file_exists("runs"));
}

static void failures_are_json_too(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight info --nonsense --json"), 2);
    assert_contains(text_of(program.json, "error"), "--nonsense");
    assert_int_equal(program_run("weedsight info absent.onnx --json"), 1);
    assert_contains(text_of(program.json, "error"), "absent.onnx");
    colour_model_write("model.onnx");
    assert_int_equal(program_run("weedsight info model.onnx --json >/dev/full"), 1);
    assert_contains(program.err, "standard output");
}

static void info_shows_layers_work_and_metadata(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    ws_graph_set_property(&graph, "note", "\033[2J");
    assert_ok(ws_onnx_write(&graph, "model.onnx", &test_error));
    ws_graph_free(&graph);
    assert_int_equal(program_run("weedsight info model.onnx"), 0);
    assert_contains(program.out, "1x3x12x16");
    assert_contains(program.out, "green things");
    assert_contains(program.out, "\\x1B[2J");
    assert_int_equal(program_run("weedsight info model.onnx --size 30x30 --json"), 0);
    assert_int_equal(program_number("macs"), 8 * 8 * 3 * 3 * 64);
    assert_int_equal(json_array_size(json_object_get(program.json, "layers")), 2);
    assert_string_equal(text_of(json_object_get(program.json, "metadata"), "weedsight.classes"),
                        "soil,crop,weed");
}

static void write_foreign_network(int classes)
{
    ws_net_options options = ws_net_defaults();
    options.arch = "mobile";
    options.alpha = 0.25;
    options.classes = classes;
    ws_graph graph;
    assert_ok(ws_net_build(&options, &graph, &test_error));
    assert_ok(ws_onnx_write(&graph, "plain.onnx", &test_error));
    ws_graph_free(&graph);
}

static void a_plain_onnx_file_is_shown_and_timed_but_never_segments(void **state)
{
    (void)state;
    write_foreign_network(3);
    assert_int_equal(program_run("weedsight info plain.onnx --json"), 0);
    assert_true(json_is_false(json_object_get(program.json, "can_segment")));
    assert_int_equal(program_run("weedsight bench plain.onnx --size 50x40 --seconds 0.01 --json"), 0);
    assert_int_equal(program_number("width"), 64);
    assert_int_equal(program_number("height"), 48);
    assert_int_equal(json_integer_value(json_object_get(json_object_get(program.json, "computer"), "bits")),
                     8 * sizeof(void *));
    assert_true(program_number("network_ms") > 0 && program_number("frame_ms") > 0);
    colour_picture_write("a.png", 32, 32);
    assert_int_equal(program_run("weedsight segment a.png -m plain.onnx"), 1);
    assert_contains(program.err, "without Weedsight's metadata");

    write_foreign_network(5);
    assert_int_equal(program_run("weedsight bench plain.onnx --size 32x32 --seconds 0.01 --json"), 0);
    assert_true(json_is_null(json_object_get(program.json, "frame_ms")));
    assert_contains(program.err, "no frame was timed");
}

static void bench_says_what_it_ran_on(void **state)
{
    (void)state;
    colour_model_write("model.onnx");
    assert_int_equal(program_run("WEEDSIGHT_ISA=c weedsight bench model.onnx --size 1x1 --frame 33x21 "
                                 "--seconds 0.01 --threads 3 --backend native --json"),
                     0);
    assert_string_equal(text_of(program.json, "isa"), "c");
    assert_int_equal(program_number("threads"), 3);
    assert_int_equal(program_number("width"), 16);
    assert_int_equal(json_integer_value(json_object_get(json_object_get(program.json, "frame"), "width")),
                     33);
}

static void generate_writes_pictures_or_a_data_set(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --size 64x48 --val 2 -o a --json"), 0);
    assert_true(json_is_true(json_object_get(program.json, "synthetic")));
    assert_int_equal(count_entries("a/val/images"), 2);
    assert_int_equal(count_entries("a/val/masks"), 2);
    assert_int_equal(program_run("weedsight generate --size 64x48 --val 2 -o b && diff -r a b"), 0);
    assert_int_equal(program_run("weedsight generate --size 64x48 --val 2 -o b --seed 7 && ! diff -r a b"),
                     0);
    assert_int_equal(
        program_run("cd a/val/images; mv *0.jpg mine.jpg; cd -; weedsight generate --val 2 -o a"), 1);
    assert_contains(program.err, "mine.jpg would lose its labels");
    assert_int_equal(program_run("weedsight generate --size 64x48 --train 3 --val 1"), 0);
    assert_contains(program.out, "synthetic");
    assert_contains(program.out, "runs/generate-1");
    assert_int_equal(count_entries("runs/generate-1/train/masks"), 3);
    assert_int_equal(count_entries("runs/generate-1/val/images"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_command_has_help_with_an_example),
        scratch_test(wrong_usage_is_explained),
        scratch_test(failures_are_json_too),
        scratch_test(info_shows_layers_work_and_metadata),
        scratch_test(a_plain_onnx_file_is_shown_and_timed_but_never_segments),
        scratch_test(bench_says_what_it_ran_on),
        scratch_test(generate_writes_pictures_or_a_data_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
