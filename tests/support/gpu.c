#include "support/check.h"

#include "support/gpu.h"

#include <stdlib.h>

#include "runtime/cuda.h"

#ifdef WS_HAS_CUDA
#include "runtime/cuda/net.h"
#endif

bool gpu_present(void)
{
    static bool told;
    const bool present = ws_cuda_find(&test_error) == WS_OK;
    if (!present && !told)
        print_message("skipped on the GPU: %s\n", test_error.message);
    told = true;
    return present;
}

typedef struct distance {
    double error, length; /* both squared */
} distance;

static void measure(distance *sum, const float *got, const float *want, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sum->error += ((double)got[i] - want[i]) * ((double)got[i] - want[i]);
        sum->length += (double)want[i] * want[i];
    }
}

static void assert_near(distance d, double tolerance, const char *what, int index)
{
    if (!(sqrt(d.error) <= tolerance * (sqrt(d.length) + 0.1)))
        fail_msg("%s %d is off by %.3g on the GPU, and %.3g long", what, index, sqrt(d.error),
                 sqrt(d.length));
}

static size_t values_per_image(const ws_session *session, int output)
{
    const ws_shape shape = ws_session_output_shape(session, output);
    return ws_shape_count(&shape) / (size_t)shape.dim[0];
}

static void compare_outputs(const test_graph *t, const ws_session *gpu, const ws_session *cpu,
                            double tolerance)
{
    for (int output = 0; output < t->graph.output_count; output++) {
        distance d = {0};
        for (int image = 0; image < t->shape.dim[0]; image++)
            measure(&d, ws_session_output(gpu, output, image), ws_session_output(cpu, output, image),
                    values_per_image(cpu, output));
        assert_near(d, tolerance, "output", output);
    }
}

static ws_isa best_isa(void)
{
    ws_isa isa = WS_ISA_C;
    assert_ok(ws_isa_choose(&isa, &test_error));
    return isa;
}

void assert_gpu_runs(const test_graph *t)
{
    const double tf32 = 5e-3;
    if (!gpu_present())
        return;
    ws_session *gpu = graph_session(t, (ws_session_options){.backend = WS_BACKEND_CUDA});
    ws_session *cpu = graph_session(t, (ws_session_options){.isa = best_isa()});
    ws_session_run(gpu);
    ws_session_run(cpu);
    compare_outputs(t, gpu, cpu, tf32);
    ws_session_free(gpu);
    ws_session_free(cpu);
}

#ifdef WS_HAS_CUDA
static void enqueue_backward(void *net)
{
    ws_cuda_enqueue_loss_gradients(net);
    ws_cuda_enqueue_backward(net);
}

/* Twice, since nothing may carry over from one step to the next. */
static void run_both_ways(const test_graph *t, ws_session *session)
{
    ws_cuda_net *net = ws_session_gpu(session);
    cudaGraphExec_t backward = net ? ws_gpu_record(&net->gpu, enqueue_backward, net) : NULL;
    for (int twice = 0; twice < 2; twice++) {
        ws_random random = {(uint64_t)twice};
        ws_session_run(session);
        for (int output = 0; output < t->graph.output_count; output++)
            for (int image = 0; image < t->shape.dim[0]; image++)
                for (size_t i = 0; i < values_per_image(session, output); i++)
                    ws_session_output_gradient(session, output, image)[i] = ws_random_uniform(&random, -1, 1);
        if (net)
            ws_gpu_replay(&net->gpu, backward);
        else
            ws_session_backward(session);
    }
    if (backward)
        cudaGraphExecDestroy(backward);
}

static distance measure_on_card(ws_cuda_net *net, int tensor, const float *want, size_t count)
{
    distance d = {0};
    float *got = calloc(count, sizeof *got);
    ws_gpu_copy(&net->gpu, got, net->tensors[tensor].dense, count * sizeof *got, net->gpu.lanes[0]);
    assert_ok(ws_gpu_status(&net->gpu, &test_error));
    measure(&d, got, want, count);
    free(got);
    return d;
}

void assert_gpu_trains(const test_graph *t, bool bf16, double tolerance)
{
    if (!gpu_present())
        return;
    ws_session *gpu =
        graph_session(t, (ws_session_options){.backend = WS_BACKEND_CUDA, .training = true, .bf16 = bf16});
    ws_session *cpu = graph_session(t, (ws_session_options){.isa = best_isa(), .training = true});
    run_both_ways(t, gpu);
    run_both_ways(t, cpu);
    compare_outputs(t, gpu, cpu, tolerance);
    ws_cuda_net *net = ws_session_gpu(gpu);
    /* A bias in front of a batch norm has no gradient but rounding, so each is judged beside the longest. */
    double longest = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < t->graph.tensor_count; i++) {
            const ws_tensor *tensor = &t->graph.tensors[i];
            const size_t count = ws_shape_count(&tensor->shape);
            if (pass == 0 && tensor->data && tensor->type == WS_F32)
                assert_near(measure_on_card(net, i, tensor->data, count), tolerance, "constant", i);
            if (!tensor->trainable || !ws_session_gradient(cpu, i))
                continue;
            distance d = measure_on_card(net, net->program->gradients[i], ws_session_gradient(cpu, i), count);
            longest = fmax(longest, d.length);
            d.length += longest / 100;
            if (pass == 1)
                assert_near(d, tolerance, "the gradient of tensor", i);
        }
    ws_session_free(gpu);
    ws_session_free(cpu);
}
#else
void assert_gpu_trains(const test_graph *t, bool bf16, double tolerance)
{
    (void)t, (void)bf16, (void)tolerance;
    assert_false(gpu_present());
}
#endif
