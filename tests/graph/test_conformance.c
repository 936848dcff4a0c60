/* ONNX's own test cases, from Debian's libonnx-testdata, for every operator that we have. */
#include "support/check.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "graph/onnx.h"
#include "graph/onnx_compose.h"
#include "runtime/session.h"

#define CASES "/usr/share/libonnx-testdata/data/{node,pytorch-converted,pytorch-operator}/test_*"

enum { MAX_BYTES = 1 << 26 };

/* The lists are for version 1.12. A case that a later one adds may pass or be refused. */
static const char passing[] =
    " AvgPool1d AvgPool1d_stride AvgPool2d AvgPool2d_stride Conv2d Conv2d_depthwise "
    "Conv2d_depthwise_padded Conv2d_depthwise_strided Conv2d_depthwise_with_multiplier Conv2d_dilated "
    "Conv2d_groups Conv2d_groups_thnn Conv2d_no_bias Conv2d_padding Conv2d_strided ConvTranspose2d "
    "ConvTranspose2d_no_bias LeakyReLU LeakyReLU_with_negval Linear_no_bias MaxPool2d "
    "MaxPool2d_stride_padding_dilation ReLU Sigmoid Softmax Softplus Tanh add add_bcast add_uint8 "
    "averagepool_2d_ceil averagepool_2d_default averagepool_2d_pads "
    "averagepool_2d_pads_count_include_pad averagepool_2d_precomputed_pads "
    "averagepool_2d_precomputed_pads_count_include_pad averagepool_2d_precomputed_same_upper "
    "averagepool_2d_precomputed_strides averagepool_2d_same_lower averagepool_2d_same_upper "
    "averagepool_2d_strides basic_conv_with_padding basic_conv_without_padding batchnorm_epsilon "
    "batchnorm_example concat_1d_axis_0 concat_1d_axis_negative_1 concat_2d_axis_0 concat_2d_axis_1 "
    "concat_2d_axis_negative_1 concat_2d_axis_negative_2 concat_3d_axis_0 concat_3d_axis_1 "
    "concat_3d_axis_2 concat_3d_axis_negative_1 concat_3d_axis_negative_2 concat_3d_axis_negative_3 "
    "constant constantofshape_float_ones constantofshape_int_zeros conv_with_autopad_same "
    "conv_with_strides_and_asymmetric_padding conv_with_strides_no_padding conv_with_strides_padding "
    "convtranspose convtranspose_autopad_same convtranspose_dilations convtranspose_pad "
    "convtranspose_pads dequantizelinear dequantizelinear_axis div div_bcast div_example div_uint8 "
    "expand_dim_changed expand_dim_unchanged globalaveragepool globalaveragepool_precomputed identity "
    "leakyrelu leakyrelu_default leakyrelu_example matmul_2d matmul_3d matmul_4d maxpool_2d_ceil "
    "maxpool_2d_default maxpool_2d_dilations maxpool_2d_pads maxpool_2d_precomputed_pads "
    "maxpool_2d_precomputed_same_upper maxpool_2d_precomputed_strides maxpool_2d_same_lower "
    "maxpool_2d_same_upper maxpool_2d_strides mul mul_bcast mul_example mul_uint8 operator_chunk "
    "operator_concat2 operator_conv operator_convtranspose operator_index quantizelinear "
    "range_int32_type_negative_delta relu reshape_extended_dims reshape_negative_dim "
    "reshape_negative_extended_dims reshape_one_dim reshape_reduced_dims reshape_reordered_all_dims "
    "reshape_reordered_last_dims reshape_zero_and_negative_dim reshape_zero_dim "
    "resize_downsample_scales_linear resize_downsample_scales_nearest "
    "resize_downsample_sizes_linear_pytorch_half_pixel resize_downsample_sizes_nearest "
    "resize_upsample_scales_linear resize_upsample_scales_linear_align_corners "
    "resize_upsample_scales_nearest resize_upsample_sizes_nearest "
    "resize_upsample_sizes_nearest_ceil_half_pixel resize_upsample_sizes_nearest_floor_align_corners "
    "resize_upsample_sizes_nearest_round_prefer_ceil_asymmetric shape shape_clip_end shape_clip_start "
    "shape_end_1 shape_end_negative_1 shape_example shape_start_1 shape_start_1_end_2 "
    "shape_start_1_end_negative_1 shape_start_negative_1 sigmoid sigmoid_example slice "
    "slice_default_axes slice_default_steps slice_end_out_of_bounds slice_neg slice_neg_steps "
    "slice_negative_axes softmax_axis_0 softmax_axis_1 softmax_axis_2 softmax_default_axis "
    "softmax_example softmax_functional_dim3 softmax_large_number softmax_lastdim softmax_negative_axis "
    "softplus softplus_example split_equal_parts_1d split_equal_parts_2d split_equal_parts_default_axis "
    "split_variable_parts_1d split_variable_parts_2d split_variable_parts_default_axis squeeze "
    "squeeze_negative_axes sub sub_bcast sub_example sub_uint8 tanh tanh_example "
    "transpose_all_permutations_0 transpose_all_permutations_1 transpose_all_permutations_2 "
    "transpose_all_permutations_3 transpose_all_permutations_4 transpose_all_permutations_5 "
    "transpose_default unsqueeze_axis_0 unsqueeze_axis_1 unsqueeze_axis_2 unsqueeze_axis_3 "
    "clip clip_default_inbounds clip_default_int8_inbounds clip_default_max clip_default_min clip_example "
    "clip_inbounds clip_outbounds clip_splitbounds operator_clip hardsigmoid hardsigmoid_default "
    "hardsigmoid_example hardswish hardswish_expanded constant_pad edge_pad reflect_pad operator_pad "
    "ConstantPad2d ReflectionPad2d ReplicationPad2d ZeroPad2d ";

static const struct {
    const char *reason, *cases;
} refused[] = {
    {"integer tensor", " maxpool_2d_uint8 "},
    {"training_mode", " batchnorm_epsilon_training_mode batchnorm_example_training_mode "},
    {"rank 3", " convtranspose_1d "},
    {"rank 5",
     " convtranspose_3d maxpool_3d_default Conv3d Conv3d_dilated Conv3d_dilated_strided Conv3d_groups "
     "Conv3d_no_bias Conv3d_stride Conv3d_stride_padding MaxPool3d MaxPool3d_stride "
     "MaxPool3d_stride_padding averagepool_3d_default unsqueeze_negative_axes unsqueeze_two_axes "
     "AvgPool3d AvgPool3d_stride AvgPool3d_stride1_pad0_gpu_input "},
    {"1-D",
     " maxpool_1d_default Conv1d Conv1d_dilated Conv1d_groups Conv1d_pad1 Conv1d_pad1size1 Conv1d_pad2 "
     "Conv1d_pad2size1 Conv1d_stride MaxPool1d MaxPool1d_stride MaxPool1d_stride_padding_dilation "
     "operator_maxpool averagepool_1d_default "},
    {"output_shape", " convtranspose_kernel_shape convtranspose_output_shape convtranspose_with_kernel "},
    {"sequences", " identity_opt identity_sequence "},
    {"second output", " maxpool_with_argmax_2d_precomputed_pads maxpool_with_argmax_2d_precomputed_strides "},
    {"per-axis", " quantizelinear_axis "},
    {"'cubic'", " resize_downsample_scales_cubic resize_downsample_scales_cubic_align_corners "
                "resize_downsample_sizes_cubic resize_upsample_scales_cubic "
                "resize_upsample_scales_cubic_align_corners resize_upsample_scales_cubic_asymmetric "
                "resize_upsample_sizes_cubic "},
    {"exclude_outside", " resize_downsample_scales_cubic_A_n0p5_exclude_outside "
                        "resize_upsample_scales_cubic_A_n0p5_exclude_outside "},
    {"fractional size", " resize_downsample_scales_linear_align_corners "},
    {"tf_half_pixel_for_nn", " resize_downsample_sizes_nearest_tf_half_pixel_for_nn "},
    {"tf_crop_and_resize", " resize_tf_crop_and_resize "},
    {"of opset 6",
     " BatchNorm1d_3d_input_eval BatchNorm2d_eval BatchNorm2d_momentum_eval BatchNorm3d_eval "
     "BatchNorm3d_momentum_eval operator_add_broadcast operator_add_size1_broadcast "
     "operator_add_size1_right_broadcast operator_add_size1_singleton_broadcast operator_addconstant GLU "
     "GLU_dim operator_non_float_params "},
    {"empty", " constantofshape_int_shape_zero reshape_allowzero_reordered slice_start_out_of_bounds "},
    {"single index",
     " gather_0 gather_1 gather_2d_indices gather_negative_indices Embedding Embedding_sparse "},
    {"is computed", " range_float_type_positive_delta "},
    {"one float", " clip_default_int8_max clip_default_int8_min "},
    {"height and width",
     " reduce_mean_default_axes_keepdims_example reduce_mean_default_axes_keepdims_random "
     "reduce_mean_do_not_keepdims_example reduce_mean_do_not_keepdims_random reduce_mean_keepdims_example "
     "reduce_mean_keepdims_random reduce_mean_negative_axes_keepdims_example "
     "reduce_mean_negative_axes_keepdims_random operator_reduced_mean operator_reduced_mean_keepdim "},
    {"is missing", " split_zero_size_splits "},
    {"rank 6", " unsqueeze_three_axes unsqueeze_unsorted_axes PixelShuffle operator_permute2 "},
};

static bool lists(const char *list, const char *name)
{
    char word[256];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(list, word) != NULL;
}

static int count_words(const char *list)
{
    int spaces = 0;
    for (; *list; list++)
        spaces += *list == ' ';
    return spaces - 1;
}

static void *read_message(const ProtobufCMessageDescriptor *type, const char *folder, const char *file)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    uint8_t *bytes = NULL;
    size_t size = 0;
    if (ws_file_read(path, MAX_BYTES, &bytes, &size, NULL) != WS_OK)
        return NULL;
    void *message = protobuf_c_message_unpack(type, NULL, size, bytes);
    free(bytes);
    return message;
}

static Ws__Tensor *read_tensor(const char *folder, const char *role, size_t index)
{
    char file[64];
    snprintf(file, sizeof file, "test_data_set_0/%s_%zu.pb", role, index);
    return read_message(&ws__tensor__descriptor, folder, file);
}

static bool uses_only_our_operators(const Ws__Graph *graph)
{
    for (size_t i = 0; i < graph->n_node; i++)
        if (strcmp(graph->node[i]->op_type, "Constant") != 0 && !ws_onnx_is_composed(graph->node[i]) &&
            ws_onnx_check_op(graph->node[i], 18, NULL) != WS_OK)
            return false;
    return true;
}

/* Stores a case's inputs in its model, as weights would be, except a float first input, which is returned if
 * it is to be fed. */
static Ws__Tensor *bind_inputs(const char *folder, Ws__Graph *graph, bool feed)
{
    Ws__Tensor *fed = NULL;
    Ws__Tensor **stored =
        reallocarray(graph->initializer, graph->n_initializer + graph->n_input + 1, sizeof(void *));
    assert_non_null(stored);
    graph->initializer = stored;
    for (size_t i = 0; i < graph->n_input; i++) {
        Ws__Tensor *tensor = graph->input[i]->type[0]->n_tensor_type ? read_tensor(folder, "input", i) : NULL;
        if (!tensor)
            break;
        if (feed && i == 0 && tensor->data_type == WS__TENSOR__TYPE__FLOAT) {
            fed = tensor;
            continue;
        }
        if (*tensor->name)
            free(tensor->name);
        tensor->name = strdup(graph->input[i]->name);
        stored[graph->n_initializer++] = tensor;
    }
    return fed;
}

/* Sessions give floats, so a case that gives bytes gets a DequantizeLinear that keeps their values. */
static void widen_output(ws_graph *graph)
{
    const int inputs[] = {graph->outputs[0],
                          ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){0}, &(float){1})};
    graph->outputs[0] = ws_graph_add_op(graph, NULL, WS_OP_DEQUANTIZE, NULL, inputs, 2);
}

static size_t image_count(const Ws__Tensor *tensor)
{
    return tensor->n_dims == 4 ? (size_t)tensor->dims[0] : 1;
}

static void check_output(const ws_session *session, int output, const Ws__Tensor *want)
{
    const ws_shape shape = ws_session_output_shape(session, output);
    assert_int_equal(shape.rank, want->n_dims);
    for (int d = 0; d < shape.rank; d++)
        assert_int_equal(shape.dim[d], want->dims[d]);
    const size_t count = ws_shape_count(&shape) / image_count(want);
    for (size_t n = 0; n < image_count(want); n++) {
        const float *got = ws_session_output(session, output, (int)n);
        if (want->data_type == WS__TENSOR__TYPE__FLOAT)
            assert_close(got, (const float *)want->raw_data.data + n * count, count, 1e-5F);
        for (size_t i = 0; want->data_type != WS__TENSOR__TYPE__FLOAT && i < count; i++)
            assert_true(got[i] == want->raw_data.data[n * count + i]);
    }
}

enum { MAX_OUTPUTS = 4 };

static ws_status run_graph(ws_graph *graph, const Ws__Tensor *fed, Ws__Tensor *const *want)
{
    for (ws_isa isa = WS_ISA_C; isa < WS_ISA_COUNT; isa++) {
        if (!ws_isa_available(isa))
            continue;
        /* Plain C keeps to our own kernels, and the other levels choose as they would in use. */
        const ws_session_options options = {.isa = isa,
                                            .backend = isa == WS_ISA_C ? WS_BACKEND_NATIVE : WS_BACKEND_AUTO};
        ws_session *session = NULL;
        WS_TRY(ws_session_create(graph, NULL, &options, &session, &test_error));
        for (size_t n = 0; fed && n < image_count(fed); n++) {
            const size_t bytes = fed->raw_data.len / image_count(fed);
            memcpy(ws_session_input(session, 0, (int)n), fed->raw_data.data + n * bytes, bytes);
        }
        ws_session_run(session);
        for (int i = 0; i < graph->output_count; i++)
            check_output(session, i, want[i]);
        ws_session_free(session);
    }
    return WS_OK;
}

/* Compares the outputs that inference has worked out, and returns whether that was all of them. */
static bool check_constants(const ws_graph *graph, Ws__Tensor *const *want)
{
    for (int i = 0; want[i]; i++) {
        const ws_tensor *got = &graph->tensors[graph->outputs[i]];
        if (!got->data)
            return false;
        const size_t count = ws_shape_count(&got->shape);
        assert_int_equal(ws_onnx_type_code(got->type), want[i]->data_type);
        assert_int_equal(got->shape.rank, want[i]->n_dims);
        assert_int_equal(count * ws_dtype_size(got->type), want[i]->raw_data.len);
        if (got->type == WS_F32)
            assert_close(got->data, (const float *)want[i]->raw_data.data, count, 1e-5F);
        else
            assert_memory_equal(got->data, want[i]->raw_data.data, want[i]->raw_data.len);
    }
    return true;
}

static ws_status check_graph(ws_graph *graph, bool feed, const Ws__Tensor *fed, Ws__Tensor *const *want)
{
    ws_graph inferred;
    assert_ok(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &inferred, &test_error));
    const ws_status status = ws_graph_infer(&inferred, NULL, &test_error);
    const bool known = status == WS_OK && check_constants(&inferred, want);
    ws_graph_free(&inferred);
    if (status != WS_OK || !feed || (known && want[0]->data_type != WS__TENSOR__TYPE__FLOAT))
        return status;
    if (want[0]->data_type == WS__TENSOR__TYPE__UINT8)
        widen_output(graph);
    return run_graph(graph, fed, want);
}

/* Without `feed`, every input is a constant, and only what inference makes of them is checked. */
static ws_status run_case(const char *folder, bool feed)
{
    Ws__Model *model = read_message(&ws__model__descriptor, folder, "model.onnx");
    assert_non_null(model);
    Ws__Tensor *fed = bind_inputs(folder, model->graph[0], feed), *want[MAX_OUTPUTS + 1] = {0};
    uint8_t *bytes = test_malloc(ws__model__get_packed_size(model));
    ws_graph graph;
    ws_status status = ws_onnx_parse(bytes, ws__model__pack(model, bytes), &graph, &test_error);
    assert_in_range(graph.output_count, 0, MAX_OUTPUTS);
    for (int i = 0; i < graph.output_count; i++)
        assert_non_null(want[i] = read_tensor(folder, "output", (size_t)i));
    if (want[0]) /* a refused graph has no outputs */
        status = check_graph(&graph, feed, fed, want);
    ws_graph_free(&graph);
    test_free(bytes);
    ws__tensor__free_unpacked(fed, NULL);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        ws__tensor__free_unpacked(want[i], NULL);
    ws__model__free_unpacked(model, NULL);
    return status;
}

/* Returns whether the case is in a list. */
static bool check_outcome(const char *name, ws_status status)
{
    if (lists(passing, name)) {
        assert_ok(status);
        return true;
    }
    for (int i = 0; i < WS_COUNT(refused); i++) {
        if (lists(refused[i].cases, name)) {
            assert_fails(status, refused[i].reason);
            return true;
        }
    }
    print_message("%s is in neither list: %s\n", name, status == WS_OK ? "passes" : test_error.message);
    return false;
}

static void each_case_passes_or_is_refused_by_name(void **state)
{
    (void)state;
    glob_t found;
    if (glob(CASES, GLOB_BRACE, NULL, &found) != 0) {
        print_message("skipped: install libonnx-testdata\n");
        skip();
    }
    int unseen = count_words(passing), unlisted = 0;
    for (int i = 0; i < WS_COUNT(refused); i++)
        unseen += count_words(refused[i].cases);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = found.gl_pathv[i], *name = strrchr(folder, '/') + strlen("/test_");
        Ws__Model *model = read_message(&ws__model__descriptor, folder, "model.onnx");
        assert_non_null(model);
        /* ONNX has Cast cases only for types that we lack. */
        if (strncmp(name, "cast", 4) != 0 && uses_only_our_operators(model->graph[0])) {
            print_message("%s\n", name);
            ws_status status = run_case(folder, false);
            if (status == WS_OK)
                status = run_case(folder, true);
            const bool listed = check_outcome(name, status);
            unseen -= listed;
            unlisted += !listed;
        }
        ws__model__free_unpacked(model, NULL);
    }
    globfree(&found);
    assert_in_range(unseen, 0, unlisted); /* a later version may have renamed some */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_case_passes_or_is_refused_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
