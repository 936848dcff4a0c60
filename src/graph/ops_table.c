/* The table of operators, and the shapes of those that have no window. */
#include "graph/ops.h"

#include <math.h>

#include "graph/infer.h"

static ws_status infer_like_input(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_set_result(graph, node, 0, WS_F32, ws_operand(graph, node, 0)->shape);
    return ws_require_floats(graph, node, err);
}

static ws_status infer_softmax(ws_graph *graph, ws_node *node, ws_error *err)
{
    const int rank = ws_operand(graph, node, 0)->shape.rank;
    WS_TRY(ws_resolve_axis(&node->attrs.axis, rank, err));
    if (node->attrs.spans_rest && node->attrs.axis != rank - 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "before opset 13 only the last axis is supported; export with opset 17");
    return infer_like_input(graph, node, err);
}

static ws_status infer_relu_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_shape(graph, node, 1, ws_operand(graph, node, 0)->shape, err));
    return infer_like_input(graph, node, err);
}

/* Integers are for inference's own use: ws_graph_infer refuses those that it cannot work out. */
static ws_status set_like_inputs(ws_graph *graph, const ws_node *node, ws_shape shape, ws_error *err)
{
    const ws_dtype type = ws_operand(graph, node, 0)->type;
    ws_set_result(graph, node, 0, type, shape);
    for (int i = 1; i < node->input_count; i++)
        if (ws_operand(graph, node, i)->type != type)
            return ws_require_floats(graph, node, err);
    return WS_OK;
}

static ws_status infer_arithmetic(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape;
    WS_TRY(ws_broadcast(&ws_operand(graph, node, 0)->shape, &ws_operand(graph, node, 1)->shape, &shape, err));
    return set_like_inputs(graph, node, shape, err);
}

static ws_status infer_matmul(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape a = ws_operand(graph, node, 0)->shape, b = ws_operand(graph, node, 1)->shape, product;
    if (a.rank < 2 || b.rank < 2)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "vectors are not supported, only matrices");
    WS_REQUIRE(a.dim[a.rank - 1] == b.dim[b.rank - 2], err, "cannot multiply %s by %s",
               ws_shape_format(&a).text, ws_shape_format(&b).text);
    a.dim[a.rank - 1] = b.dim[b.rank - 2] = 1;
    WS_TRY(ws_broadcast(&a, &b, &product, err));
    ws_set_result(graph, node, 0, WS_F32, product);
    return ws_require_floats(graph, node, err);
}

static ws_status infer_concat(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(ws_resolve_axis(&node->attrs.axis, shape.rank, err));
    const int axis = node->attrs.axis;
    int64_t total = 0;
    for (int i = 0; i < node->input_count; i++) {
        shape.dim[axis] = ws_operand(graph, node, i)->shape.dim[axis];
        WS_TRY(ws_require_shape(graph, node, i, shape, err));
        total += shape.dim[axis];
    }
    shape.dim[axis] = ws_to_dim(total);
    return set_like_inputs(graph, node, shape, err);
}

/* The shape of one value for each channel of input 0. */
static ws_shape per_channel(const ws_graph *graph, const ws_node *node)
{
    return (ws_shape){1, {ws_operand(graph, node, 0)->shape.dim[1]}};
}

static ws_shape statistics(const ws_graph *graph, const ws_node *node)
{
    return (ws_shape){2, {2, ws_operand(graph, node, 0)->shape.dim[1]}};
}

static ws_status infer_batch_norm(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    WS_TRY(ws_require_constants(graph, node, 1, err));
    for (int i = 1; i < node->input_count; i++)
        WS_TRY(ws_require_shape(graph, node, i, per_channel(graph, node), err));
    const float epsilon = node->attrs.norm.epsilon;
    WS_REQUIRE(isfinite(epsilon) && epsilon >= 0, err, "epsilon %g is out of range", (double)epsilon);
    if (node->op == WS_OP_BATCH_NORM_TRAIN)
        ws_set_result(graph, node, 1, WS_F32, statistics(graph, node));
    return infer_like_input(graph, node, err);
}

static ws_status infer_batch_norm_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    WS_TRY(ws_require_shape(graph, node, 2, statistics(graph, node), err));
    for (int i = 0; i < 2; i++) {
        WS_TRY(ws_require_shape(graph, node, 3 + i, per_channel(graph, node), err));
        ws_set_result(graph, node, 1 + i, WS_F32, per_channel(graph, node));
    }
    return infer_relu_grad(graph, node, err);
}

static ws_status infer_bias_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_set_result(graph, node, 0, WS_F32, per_channel(graph, node));
    return ws_require_images(graph, node, err);
}

/* The scale and the zero point of QUANTIZE and DEQUANTIZE. */
static ws_status check_quantization(const ws_graph *graph, const ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_constants(graph, node, 1, err));
    const ws_tensor *scale = ws_operand(graph, node, 1);
    const size_t count = ws_shape_count(&scale->shape);
    WS_REQUIRE(scale->type == WS_F32 && scale->shape.rank <= 1, err,
               "the scale must be a float or a list of them");
    for (size_t i = 0; i < count; i++) {
        const float value = ((const float *)scale->data)[i];
        WS_REQUIRE(isfinite(value) && value > 0, err, "scale %g is not a positive number", (double)value);
    }
    WS_REQUIRE(node->input_count < 3 || ws_shape_count(&ws_operand(graph, node, 2)->shape) == count, err,
               "there must be one zero point for each scale");
    if (count > 1 && (node->op == WS_OP_QUANTIZE || !ws_operand(graph, node, 0)->data))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "per-axis scales are supported for stored integers only");
    return WS_OK;
}

static ws_status infer_quantize(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(check_quantization(graph, node, err));
    const ws_tensor *x = ws_operand(graph, node, 0);
    const ws_dtype type = node->input_count > 2 ? ws_operand(graph, node, 2)->type : WS_U8;
    if (x->type != WS_F32 || (type != WS_U8 && type != WS_I8))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "only float to uint8 or int8 is supported");
    ws_set_result(graph, node, 0, type, x->shape);
    return WS_OK;
}

static ws_status infer_dequantize(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(check_quantization(graph, node, err));
    const ws_tensor *x = ws_operand(graph, node, 0);
    WS_REQUIRE(x->type == WS_U8 || x->type == WS_I8 || x->type == WS_I32, err,
               "the input must be uint8, int8 or int32");
    WS_REQUIRE(node->input_count < 3 || ws_operand(graph, node, 2)->type == x->type, err,
               "the zero point must have the input's type");
    ws_set_result(graph, node, 0, WS_F32, x->shape);
    if (ws_shape_count(&ws_operand(graph, node, 1)->shape) == 1) {
        node->attrs.axis = 0; /* unused, and ONNX's default of 1 may be outside the rank */
        return WS_OK;
    }
    WS_TRY(ws_resolve_axis(&node->attrs.axis, x->shape.rank, err));
    return ws_require_shape(graph, node, 1, (ws_shape){1, {x->shape.dim[node->attrs.axis]}}, err);
}

static ws_status infer_convert(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_tensor *x = ws_operand(graph, node, 0);
    const ws_dtype type = graph->tensors[node->outputs[0]].type;
    WS_REQUIRE((x->type == WS_F32 || x->type == WS_U8) && (type == WS_F32 || type == WS_U8), err,
               "converts between float and uint8 only");
    ws_set_result(graph, node, 0, type, x->shape);
    return WS_OK;
}

static ws_status infer_fake_quantize(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = &ws_operand(graph, node, 0)->shape;
    const size_t scales = ws_shape_count(&ws_operand(graph, node, 1)->shape);
    WS_REQUIRE(scales == 1 || (x->rank > 0 && scales == (size_t)x->dim[0]), err, "%zu scales do not fit %s",
               scales, ws_shape_format(x).text);
    WS_REQUIRE(node->attrs.fake.low < node->attrs.fake.high, err, "the range of levels is empty");
    return infer_like_input(graph, node, err);
}

const ws_op_info *ws_op_describe(ws_op op)
{
    static const ws_op_info table[WS_OP_COUNT] = {
        [WS_OP_ACTIVATE] = {"Activation", 1, 1, 1, infer_like_input, NULL},
        [WS_OP_ADD] = {"Add", 2, 2, 1, infer_arithmetic, ws_evaluate_arithmetic},
        [WS_OP_AVERAGE_POOL] = {"AveragePool", 1, 1, 1, ws_infer_rescale, NULL},
        [WS_OP_BATCH_NORM] = {"BatchNormalization", 5, 5, 1, infer_batch_norm, NULL},
        [WS_OP_CONCAT] = {"Concat", 1, INT_MAX, 1, infer_concat, ws_evaluate_concat},
        [WS_OP_CONV] = {"Conv", 2, 3, 1, ws_infer_conv, NULL},
        [WS_OP_CONV_TRANSPOSE] = {"ConvTranspose", 2, 3, 1, ws_infer_conv_transpose, NULL},
        [WS_OP_DEQUANTIZE] = {"DequantizeLinear", 2, 3, 1, infer_dequantize, NULL},
        [WS_OP_DIV] = {"Div", 2, 2, 1, infer_arithmetic, ws_evaluate_arithmetic},
        [WS_OP_IDENTITY] = {"Identity", 1, 1, 1, ws_infer_identity, ws_evaluate_move},
        [WS_OP_MATMUL] = {"MatMul", 2, 2, 1, infer_matmul, NULL},
        [WS_OP_MAX_POOL] = {"MaxPool", 1, 1, 1, ws_infer_rescale, NULL},
        [WS_OP_MUL] = {"Mul", 2, 2, 1, infer_arithmetic, ws_evaluate_arithmetic},
        [WS_OP_QUANTIZE] = {"QuantizeLinear", 2, 3, 1, infer_quantize, NULL},
        [WS_OP_RELU] = {"Relu", 1, 1, 1, infer_like_input, NULL},
        [WS_OP_RESIZE] = {"Resize", 1, 1, 1, ws_infer_rescale, NULL},
        [WS_OP_SLICE] = {"Slice", 1, 1, 1, ws_infer_slice, ws_evaluate_move},
        [WS_OP_SOFTMAX] = {"Softmax", 1, 1, 1, infer_softmax, NULL},
        [WS_OP_SUB] = {"Sub", 2, 2, 1, infer_arithmetic, ws_evaluate_arithmetic},
        [WS_OP_TOKENS] = {"Tokens", 3, 3, 1, ws_infer_tokens, NULL},
        [WS_OP_LAYER_NORM] = {"LayerNorm", 3, 3, 1, ws_infer_layer_norm, NULL},
        [WS_OP_LINEAR] = {"Linear", 3, 3, 1, ws_infer_linear, NULL},
        [WS_OP_ATTENTION] = {"Attention", 1, 1, 1, ws_infer_attention, NULL},
        [WS_OP_PATCHES] = {"Patches", 2, 2, 1, ws_infer_patches, NULL},
        [WS_OP_EXPAND] = {"Expand", 2, 2, 1, ws_infer_expand, ws_evaluate_move},
        [WS_OP_GATHER] = {"Gather", 2, 2, 1, ws_infer_gather, ws_evaluate_move},
        [WS_OP_RESHAPE] = {"Reshape", 1, 2, 1, ws_infer_reshape, ws_evaluate_move},
        [WS_OP_SPLIT] = {"Split", 1, 2, 1, ws_infer_split, ws_evaluate_move},
        [WS_OP_SQUEEZE] = {"Squeeze", 1, 2, 1, ws_infer_squeeze, ws_evaluate_move},
        [WS_OP_STRIDED_SLICE] = {"Slice", 3, 5, 1, ws_infer_strided_slice, ws_evaluate_move},
        [WS_OP_TRANSPOSE] = {"Transpose", 1, 2, 1, ws_infer_transpose, ws_evaluate_move},
        [WS_OP_UNSQUEEZE] = {"Unsqueeze", 2, 2, 1, ws_infer_unsqueeze, ws_evaluate_move},
        [WS_OP_CAST] = {"Cast", 1, 1, 1, ws_infer_cast, ws_evaluate_cast},
        [WS_OP_FILL] = {"ConstantOfShape", 1, 2, 1, ws_infer_fill, ws_evaluate_fill},
        [WS_OP_RANGE] = {"Range", 3, 3, 1, ws_infer_range, ws_evaluate_range},
        [WS_OP_SHAPE] = {"Shape", 1, 1, 1, ws_infer_shape, ws_evaluate_shape},
        [WS_OP_ACTIVATE_GRAD] = {"ActivationGrad", 2, 2, 1, infer_relu_grad, NULL},
        [WS_OP_AVERAGE_POOL_GRAD] = {"AveragePoolGrad", 2, 2, 1, ws_infer_rescale_grad, NULL},
        [WS_OP_BATCH_NORM_TRAIN] = {"BatchNormTrain", 5, 5, 2, infer_batch_norm, NULL},
        [WS_OP_BATCH_NORM_GRAD] = {"BatchNormGrad", 5, 5, 3, infer_batch_norm_grad, NULL},
        [WS_OP_BIAS_GRAD] = {"BiasGrad", 1, 1, 1, infer_bias_grad, NULL},
        [WS_OP_CONV_WEIGHT_GRAD] = {"ConvWeightGrad", 3, 3, 1, ws_infer_conv_weight_grad, NULL},
        [WS_OP_CONVERT] = {"Convert", 1, 1, 1, infer_convert, NULL},
        [WS_OP_FAKE_QUANTIZE] = {"FakeQuantize", 2, 2, 1, infer_fake_quantize, NULL},
        [WS_OP_MAX_POOL_GRAD] = {"MaxPoolGrad", 2, 2, 1, ws_infer_rescale_grad, NULL},
        [WS_OP_RELU_GRAD] = {"ReluGrad", 2, 2, 1, infer_relu_grad, NULL},
        [WS_OP_RESIZE_GRAD] = {"ResizeGrad", 2, 2, 1, ws_infer_rescale_grad, NULL},
    };
    return &table[op];
}
