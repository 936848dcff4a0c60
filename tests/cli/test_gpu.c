/* --device, as a user gives it. */
#include "support/program.h"

#include <signal.h>

#include "graph/onnx.h"
#include "support/gpu.h"
#include "support/labelled.h"

#define TRAIN                                                                                                \
    "weedsight train segment leek --arch mobile --alpha 0.2 --size 48 --crop-size 32 --batch 3 --threads 2 " \
    "--json "

static double distance_between(const char *path, const char *other_path)
{
    ws_graph a, b;
    assert_ok(ws_onnx_read(path, &a, &test_error));
    assert_ok(ws_onnx_read(other_path, &b, &test_error));
    double sum = 0;
    for (int t = 0; t < a.tensor_count; t++)
        for (size_t i = 0;
             a.tensors[t].data && a.tensors[t].shape.rank == 4 && i < ws_shape_count(&a.tensors[t].shape);
             i++)
            sum += pow(((const float *)a.tensors[t].data)[i] - ((const float *)b.tensors[t].data)[i], 2);
    ws_graph_free(&a);
    ws_graph_free(&b);
    return sqrt(sum);
}

static void without_a_card_cuda_is_refused_and_auto_works(void **state)
{
    (void)state;
    if (gpu_present())
        skip();
    labelled_part_write("leek/train", 3);
    assert_int_equal(program_run(TRAIN "--steps 1 --device cuda -o m.onnx"), 1);
    assert_contains(program.err, test_error.message);
    assert_int_equal(program_run(TRAIN "--steps 1 --device auto -o m.onnx"), 0);
    assert_string_equal(json_string_value(json_object_get(program.json, "device")), "cpu");
}

static void steps_on_the_gpu_are_those_on_the_cpu(void **state)
{
    (void)state;
    static const char *const optimizers[] = {"adamw", "muon"};
    if (!gpu_present())
        skip();
    labelled_part_write("leek/train", 4);
    assert_int_equal(program_run(TRAIN "--steps 1 --lr 1e-6 --device cpu -o start.onnx"), 0);
    for (int i = 0; i < 2; i++) {
        for (int gpu = 0; gpu < 2; gpu++) {
            const char *device = gpu ? "cuda" : "cpu";
            assert_int_equal(
                program_run(
                    TRAIN "--steps 4 --lr 1e-3 --weight-decay 1 --fp32 --optimizer %s --device %s -o %s.onnx",
                    optimizers[i], device, device),
                0);
            assert_string_equal(json_string_value(json_object_get(program.json, "device")), device);
        }
        const double apart = distance_between("cuda.onnx", "cpu.onnx"),
                     moved = distance_between("start.onnx", "cpu.onnx");
        if (!(apart < moved / 5))
            fail_msg("under %s the weights moved %g and ended %g apart", optimizers[i], moved, apart);
    }
}

static void a_checkpoint_goes_from_the_gpu_to_the_cpu(void **state)
{
    (void)state;
    if (!gpu_present())
        skip();
    labelled_part_write("leek/train", 4);
    labelled_part_write("leek/val", 2);
    assert_int_equal(
        program_signal_at("exec " TRAIN
                          "--steps 1500 --lr 0.02 --checkpoint-seconds 0.001 --device cuda -o m.onnx",
                          "m.onnx.checkpoint", SIGINT),
        1);
    assert_int_equal(program_run(TRAIN "--steps 1500 --lr 0.02 --device cpu -o m.onnx"), 0);
    assert_true(program_number("resumed_at_step") > 0);
    assert_int_equal(program_run("weedsight eval m.onnx leek --device cpu --json"), 0);
    const double miou = program_number("miou");
    assert_true(miou > 85);
    assert_int_equal(program_run("weedsight eval m.onnx leek --device cuda --json"), 0);
    assert_float_equal(program_number("miou"), miou, 0.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(without_a_card_cuda_is_refused_and_auto_works),
                                       scratch_test(steps_on_the_gpu_are_those_on_the_cpu),
                                       scratch_test(a_checkpoint_goes_from_the_gpu_to_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
