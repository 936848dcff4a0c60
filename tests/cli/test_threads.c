/* Everything that the pool spreads, on three threads. Small enough for ThreadSanitizer. */
#include <string.h>

#include "base/num.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/labelled.h"
#include "support/plant_set.h"
#include "support/program.h"

#define SMALL " --size 48 --crop-size 32 --batch 3 --steps 2 --alpha 0.1"
#define FILM "{ echo YUV4MPEG2 W160 H120; for i in 1 2; do echo FRAME; yes $i | head -c 28800; done; } >f.y4m"

static int write_inputs(void **state)
{
    scratch_enter(state);
    colour_model_write("colour.onnx");
    cell_detector_write("cells.onnx");
    dome_write_model("dome.onnx", "round");
    labelled_part_write("leek/train", 4);
    labelled_part_write("leek/val", 3);
    plant_part_write("discs/train", "leek", 4, 1);
    plant_part_write("discs/val", "leek", 3, 2);
    dome_write_part("domes", 24, 1);
    return program_run(FILM);
}

static void results_do_not_depend_on_the_threads(void **state)
{
    (void)state;
    static const char *const commands[] = {"segment leek/val/images f.y4m -m colour.onnx",
                                           "segment f.y4m",
                                           "detect discs/train/images f.y4m -m cells.onnx",
                                           "weigh domes -m dome.onnx --species round --views 1",
                                           "generate --val 3 --size 64x64",
                                           "dataset split discs/train"};
    for (int i = 0; i < WS_COUNT(commands); i++)
        if (program_run(
                "rm -rf 1 3; for n in 1 3; do weedsight %s --threads $n -o $n || exit; done; diff -r 1 3",
                commands[i]) != 0)
            fail_msg("%s: %s%s", commands[i], program.out, program.err);
}

/* Sums of floats are taken in another order, so only the same count of threads gives the same bytes. */
static void training_repeats_itself(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "train segment leek --float" SMALL, "quantize colour.onnx leek --tolerance -100 --steps 1",
        "train detect discs --float" SMALL,
        "train weigh domes --alpha 0.1 --size 32 --batch 4 --steps 1 --views 1 --folds 2",
        "distill leek --teacher colour.onnx --unlabelled f.y4m --arch mobile --float" SMALL};
    for (int i = 0; i < WS_COUNT(commands); i++) {
        if (program_run("for n in a b; do rm -rf $n; weedsight %s --threads 3 -o $n/m.onnx || exit; done",
                        commands[i]) != 0)
            fail_msg("%s: %s", commands[i], program.err);
        assert_true(same_bytes("a/m.onnx", "b/m.onnx"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_do_not_depend_on_the_threads),
                                       cmocka_unit_test(training_repeats_itself)};
    return cmocka_run_group_tests(tests, write_inputs, scratch_leave);
}
