#include "support/labelled.h"

#include <string.h>

#include "kernels/int8_limits.h"
#include "nets/nets.h"
#include "sim/field.h"
#include "support/graphs.h"
#include "train/int8/int8.h"
#include "train/int8/plan.h"
#include "train/int8/round.h"
#include "train/segment/segment_task.h"
#include "vision/model/model.h"

enum { SIZE = 64, OUTPUTS = 3 * SIZE * SIZE / 16 };

static void answer(const ws_graph *graph, const ws_corpus *corpus, float *probabilities)
{
    ws_session_options options = {0};
    assert_ok(ws_isa_choose(&options.isa, &test_error));
    ws_session *session = NULL;
    assert_ok(ws_session_create(graph, &(ws_shape){4, {1, 3, SIZE, SIZE}}, &options, &session, &test_error));
    const ws_sample view = plain_view(corpus->sets->pictures, SIZE);
    ws_sample_render(&view, SIZE, ws_session_input(session, 0, 0), NULL);
    ws_session_run(session);
    memcpy(probabilities, ws_session_output(session, 0, 0), OUTPUTS * sizeof *probabilities);
    ws_session_free(session);
}

static const ws_node *maker_of(const ws_graph *graph, int tensor)
{
    const ws_node *node = graph->nodes;
    while (node < graph->nodes + graph->node_count - 1 && node->outputs[0] != tensor)
        node++;
    assert_int_equal(node->outputs[0], tensor);
    return node;
}

/* Input `which` of the DequantizeLinear that makes `tensor`. */
static const ws_tensor *part_of(const ws_graph *graph, int tensor, int which)
{
    const ws_node *node = maker_of(graph, tensor);
    assert_int_equal(node->op, WS_OP_DEQUANTIZE);
    return &graph->tensors[node->inputs[which]];
}

static float scale_of(const ws_graph *graph, int tensor, int channel)
{
    return ((const float *)part_of(graph, tensor, 1)->data)[channel];
}

static void check_dense_lanes(const int8_t *weights, ws_shape shape)
{
    const int taps = shape.dim[2] * shape.dim[3];
    const int padded = (shape.dim[1] + 3) / 4 * 4;
    int sums[2][2] = {{0}};
    for (int i = 0; i < taps * padded; i++) {
        if (i % (4 * WS_CHAIN) == 0)
            memset(sums, 0, sizeof sums);
        const int weight = i % padded < shape.dim[1] ? weights[i % padded * taps + i / padded] : 0;
        sums[i % 4 / 2][weight < 0] += weight < 0 ? -weight : weight;
        assert_true(sums[i % 4 / 2][weight < 0] <= WS_LANE_LIMIT);
    }
}

static void check_limits(const ws_graph *graph, const ws_node *conv)
{
    const ws_tensor *weights = part_of(graph, conv->inputs[1], 0);
    const int32_t *bias = part_of(graph, conv->inputs[2], 0)->data;
    const int zero = *(const uint8_t *)part_of(graph, conv->inputs[0], 2)->data;
    const ws_node *quantize = conv + (conv[1].op == WS_OP_RELU ? 2 : 1);
    assert_int_equal(quantize->op, WS_OP_QUANTIZE);
    const float output_scale = *(const float *)graph->tensors[quantize->inputs[1]].data;
    const size_t count = ws_shape_count(&weights->shape) / (size_t)weights->shape.dim[0];
    for (int c = 0; c < weights->shape.dim[0]; c++) {
        const int8_t *row = (const int8_t *)weights->data + (size_t)c * count;
        const float product = scale_of(graph, conv->inputs[0], 0) * scale_of(graph, conv->inputs[1], c);
        assert_true(scale_of(graph, conv->inputs[2], c) == product);
        if (conv->attrs.window.groups == 1) {
            check_dense_lanes(row, weights->shape);
            continue;
        }
        const double multiplier = (double)product / output_scale * WS_MULTIPLIER_ONE;
        assert_true(ws_depthwise_fits_16_bits(row, bias[c], zero));
        assert_true(multiplier < WS_MULTIPLIER_ONE &&
                    fabs(multiplier - round(multiplier)) < 1e-6 * multiplier);
    }
}

/* Against how much the answer varies across the picture, so that a constant one gives 1. */
static double relative_error(const float *got, const float *wanted)
{
    enum { CELLS = OUTPUTS / 3 };
    double means[3] = {0};
    for (int i = 0; i < OUTPUTS; i++)
        means[i / CELLS] += wanted[i] / CELLS;
    double error = 0;
    double variation = 0;
    for (int i = 0; i < OUTPUTS; i++) {
        error += pow(got[i] - wanted[i], 2);
        variation += pow(wanted[i] - means[i / CELLS], 2);
    }
    return sqrt(error / variation);
}

static void check_model(const ws_int8_plan *plan, const float *wanted)
{
    ws_graph graph;
    assert_ok(ws_int8_emit(plan, &graph, &test_error));
    assert_true(scale_of(&graph, graph.nodes[1].outputs[0], 0) == 1.0F / 255);
    for (const ws_node *node = graph.nodes; node < graph.nodes + graph.node_count; node++) {
        if (node->op == WS_OP_CONV)
            check_limits(&graph, node);
        for (int i = 0; ws_op_moves_values(node->op) && i < node->input_count; i++)
            assert_true(scale_of(&graph, node->inputs[i], 0) == scale_of(&graph, node[2].outputs[0], 0));
    }
    float got[OUTPUTS];
    answer(&graph, plan->task->context, got);
    assert_true(relative_error(got, wanted) < 0.15);
    ws_graph_free(&graph);
}

static void train_briefly(ws_graph *model, ws_corpus *corpus)
{
    const ws_model_info info = {.working_size = SIZE, .size_multiple = 32};
    assert_ok(ws_metadata_write(model, &info, &test_error));
    ws_task task;
    assert_ok(ws_segment_task_create(
        &(ws_segment_setup){.model = model, .corpus = corpus, .batch = 4, .crop_size = SIZE}, &task,
        &test_error));
    ws_history history;
    assert_ok(ws_train(&task, &(ws_schedule){.steps = 150, .rate = 0.02}, NULL, NULL, &history, &test_error));
    ws_segment_task_free(&task);
}

static void draw_crop(void *corpus, int index, int count, ws_random *random, float *input)
{
    const ws_sample view = ws_sample_random(corpus, SIZE, index, count, random);
    ws_sample_render(&view, SIZE, input, NULL);
}

static void check_network(ws_corpus *corpus, ws_net_options options)
{
    ws_graph model;
    assert_ok(ws_net_build(&options, &model, &test_error));
    train_briefly(&model, corpus);
    float wanted[OUTPUTS];
    float got[OUTPUTS];
    answer(&model, corpus, wanted);

    const ws_int8_task task = {.context = (void *)corpus,
                               .model = &model,
                               .height = SIZE,
                               .width = SIZE,
                               .pixels = true,
                               .sample = draw_crop};
    ws_int8_plan plan = {.task = &task};
    assert_ok(ws_int8_prepare(&plan, &test_error));
    assert_ok(ws_int8_calibrate(&plan, &test_error));
    ws_graph equalised;
    assert_ok(ws_graph_copy(&plan.graph, WS_BORROW_CONSTANTS, &equalised, &test_error));
    equalised.tensors[equalised.inputs[0]].shape = plan.declared_input;
    answer(&equalised, corpus, got);
    ws_graph_free(&equalised);
    assert_close(got, wanted, OUTPUTS, 1e-4F);
    assert_ok(ws_int8_round_weights(&plan, &test_error));
    check_model(&plan, wanted);
    assert_ok(ws_int8_fine_tune(&plan, 3, &test_error));
    check_model(&plan, wanted);
    ws_int8_plan_free(&plan);
    ws_graph_free(&model);
}

static void models_keep_their_answers_and_meet_the_kernels_limits(void **state)
{
    (void)state;
    const ws_field_set set = {.seed = 2, .train_images = 2, .width = 160, .height = 120};
    assert_ok(ws_field_write_set("set", &set, NULL, &test_error));
    ws_corpus corpus;
    const ws_corpus_options data = {.data = (const char *[]){"set"}, .count = 1, .working_size = SIZE};
    assert_ok(ws_corpus_load(&data, NULL, &corpus, &test_error));
    ws_net_options options = ws_net_defaults();
    options.arch = "mobile";
    options.alpha = 0.15;
    check_network(&corpus, options);
    options.block = WS_BLOCK_TRIVIAL;
    options.widths = WS_WIDTHS_PLAIN;
    options.alpha = 0.3;
    check_network(&corpus, options);
    options = ws_net_defaults();
    options.arch = "field";
    options.alpha = 0.25;
    check_network(&corpus, options);
    ws_corpus_free(&corpus);
}

enum { COUNT = WS_ROUNDING_BLOCK + 32, BLOCKS = 2 };

/* With inputs that all move together, the output's error is the sum of the weights' errors. */
static void later_weights_make_up_for_earlier_errors(void **state)
{
    (void)state;
    static double factor[COUNT * COUNT];
    double mean[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const ws_rounding_block block = ws_rounding_block_of(i, COUNT);
        factor[block.matrix + (size_t)(i - block.first) * (block.size + 1)] = 0.01;
        factor[block.matrix + i - block.first] = 1;
        mean[i] = i;
    }
    ws_region memory = {0};
    ws_rounder rounder;
    assert_true(
        ws_rounder_init(&rounder, (ws_shape){4, {1, COUNT, 1, 1}}, 1, (ws_quant){0.01F, 0}, 0.1F, &memory));
    ws_random random = {3};
    for (int trial = 0; trial < 10; trial++) {
        float weights[COUNT];
        float bias = 0;
        double lost = 0;
        double mean_lost = 0;
        for (int i = 0; i < COUNT; i++) {
            weights[i] = ws_random_normal(&random);
            lost += weights[i];
            mean_lost += weights[i] * mean[i];
        }
        const float scale = ws_round_channel(&rounder, &(ws_input_statistics){mean, factor}, weights, &bias);
        for (int i = 0; i < COUNT; i++) {
            lost -= weights[i];
            mean_lost -= weights[i] * mean[i];
        }
        assert_true(fabs(lost) < BLOCKS * 0.5 * scale);
        assert_float_equal(bias, mean_lost, 0.01 * scale);
    }
    ws_region_free(&memory);
}

enum { SIDE = 8, PLANE = SIDE * SIDE };

/* Three channels of small values and one of large ones, which no single scale could serve. */
static void draw_noise(void *context, int index, int count, ws_random *random, float *input)
{
    (void)context, (void)index, (void)count;
    for (int i = 0; i < 4 * PLANE; i++)
        input[i] = ws_random_uniform(random, -1, 1) * (i < 3 * PLANE ? 1.0F : 300.0F);
}

static ws_session *run_on_noise(const ws_graph *model)
{
    ws_session *session = NULL;
    assert_ok(ws_session_create(model, &(ws_shape){4, {1, 4, SIDE, SIDE}}, &(ws_session_options){0}, &session,
                                &test_error));
    draw_noise(NULL, 0, 1, &(ws_random){99}, ws_session_input(session, 0, 0));
    ws_session_run(session);
    return session;
}

/* Minus the largest error of any output, against that output's largest value. */
static ws_status closeness(void *original, const ws_graph *model, double *score, ws_error *err)
{
    (void)err;
    ws_session *got = run_on_noise(model), *wanted = run_on_noise(original);
    *score = 0;
    for (int output = 0; output < model->output_count; output++) {
        const ws_shape shape = ws_session_output_shape(got, output);
        float error = 0, largest = 0;
        for (size_t i = 0; i < ws_shape_count(&shape); i++) {
            const float value = ws_session_output(wanted, output, 0)[i];
            error = fmaxf(error, fabsf(ws_session_output(got, output, 0)[i] - value));
            largest = fmaxf(largest, fabsf(value));
        }
        *score = fmin(*score, -error / largest);
    }
    ws_session_free(got);
    ws_session_free(wanted);
    return WS_OK;
}

static void build_two_streams(test_graph *t)
{
    graph_begin(t, 5, 1, 4, SIDE, SIDE);
    t->graph.tensors[t->x].shape.dim[0] = WS_NONE;
    int streams[2];
    for (int i = 0; i < 2; i++) {
        const int channels = i ? 1 : 3;
        const int slice = graph_op(t, WS_OP_SLICE, &(ws_attrs){.slice = {3 * i, channels}}, t->x, WS_NONE);
        streams[i] = graph_conv(t, WS_OP_CONV, slice, channels, 4, same_window(3, 1, 1), true);
    }
    float *depth_weights = t->graph.tensors[t->graph.nodes[t->graph.node_count - 1].inputs[1]].data;
    for (int i = 0; i < 4 * 9; i++)
        depth_weights[i] /= 300;
    int x = graph_op(t, WS_OP_ADD, NULL, streams[0], streams[1]);
    x = graph_norm(t, x, 4);
    x = graph_op(t, WS_OP_ACTIVATE, &(ws_attrs){.activate = {WS_SILU, 0}}, x, WS_NONE);
    x = graph_op(t, WS_OP_AVERAGE_POOL, &(ws_attrs){.window = same_window(2, 2, 1)}, x, WS_NONE);
    x = graph_conv(t, WS_OP_CONV_TRANSPOSE, x, 4, 6, same_window(2, 2, 1), true);
    x = graph_op(t, WS_OP_RELU, NULL, x, WS_NONE);
    ws_graph_add_output(&t->graph, graph_conv(t, WS_OP_CONV, x, 6, 5, same_window(1, 1, 1), true));
    x = graph_op(t, WS_OP_AVERAGE_POOL, &(ws_attrs){.window = {.global = true}}, x, WS_NONE);
    ws_graph_add_output(&t->graph, graph_conv(t, WS_OP_CONV, x, 6, 3, same_window(1, 1, 1), true));
}

static void two_streams_and_raw_outputs(void **state)
{
    (void)state;
    test_graph t;
    build_two_streams(&t);
    const ws_int8_task task = {.context = &t.graph,
                               .model = &t.graph,
                               .height = SIDE,
                               .width = SIDE,
                               .sample = draw_noise,
                               .score = closeness,
                               .score_unit = "of the range"};
    ws_graph int8;
    ws_int8_scores scores;
    assert_ok(ws_int8_make(&task, &(ws_int8_options){.steps = 3}, NULL, NULL, &int8, &scores, &test_error));
    assert_true(scores.calibrated < 0 && scores.calibrated > -0.04 && scores.tuned > -0.04);
    const ws_node *map = maker_of(&int8, int8.outputs[0]), *head = maker_of(&int8, int8.outputs[1]);
    assert_int_equal(part_of(&int8, map->inputs[1], 0)->type, WS_I8);
    assert_non_null(int8.tensors[head->inputs[1]].data);
    ws_graph_free(&int8);
    graph_end(&t);
}

static void an_operator_without_a_byte_form_is_named(void **state)
{
    (void)state;
    ws_graph graph = {0};
    int inputs[2] = {ws_graph_add_input(&graph, "x", WS_F32, (ws_shape){4, {WS_NONE, 3, WS_NONE, WS_NONE}})};
    inputs[1] = ws_graph_add_constant(&graph, "one", WS_F32, (ws_shape){1, {1}}, NULL);
    ws_graph_add_output(&graph, ws_graph_add_op(&graph, "y", WS_OP_ADD, NULL, inputs, 2));
    const ws_int8_task task = {.model = &graph, .height = SIZE, .width = SIZE};
    assert_fails(ws_int8_check(&task, &test_error), "Add cannot be quantised");
    ws_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(models_keep_their_answers_and_meet_the_kernels_limits),
        cmocka_unit_test(later_weights_make_up_for_earlier_errors),
        cmocka_unit_test(two_streams_and_raw_outputs),
        cmocka_unit_test(an_operator_without_a_byte_form_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
