/* The table of operators, and the shapes of those that have no window. */
#include "graph/ops.h"

#include <math.h>

#include "base/num.h"
#include "graph/infer.h"

static ws_status resolve_axis(int *axis, int rank, ws_error *err)
{
    WS_REQUIRE(*axis >= -rank && *axis < rank, err, "axis %d is outside rank %d", *axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return WS_OK;
}

static ws_status require_constants(const ws_graph *graph, const ws_node *node, int first, ws_error *err)
{
    for (int i = first; i < node->input_count; i++)
        if (!ws_operand(graph, node, i)->data)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "input %d is computed; only a constant is supported", i);
    return WS_OK;
}

static ws_status infer_like_input(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_set_result(graph, node, 0, WS_F32, ws_operand(graph, node, 0)->shape);
    return ws_require_floats(graph, node, err);
}

static ws_status infer_softmax(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(resolve_axis(&node->attrs.axis, ws_operand(graph, node, 0)->shape.rank, err));
    return infer_like_input(graph, node, err);
}

static ws_status infer_relu_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_shape(graph, node, 1, ws_operand(graph, node, 0)->shape, err));
    return infer_like_input(graph, node, err);
}

static ws_status infer_add(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *a = &ws_operand(graph, node, 0)->shape, *b = &ws_operand(graph, node, 1)->shape;
    ws_shape sum = {.rank = ws_max(a->rank, b->rank)};
    for (int back = 1; back <= sum.rank; back++) {
        const int m = back <= a->rank ? a->dim[a->rank - back] : 1;
        const int n = back <= b->rank ? b->dim[b->rank - back] : 1;
        WS_REQUIRE(m == n || m == 1 || n == 1, err, "cannot add %s and %s", ws_shape_format(a).text,
                   ws_shape_format(b).text);
        sum.dim[sum.rank - back] = ws_max(m, n);
    }
    ws_set_result(graph, node, 0, WS_F32, sum);
    return ws_require_floats(graph, node, err);
}

static ws_status infer_concat(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(resolve_axis(&node->attrs.axis, shape.rank, err));
    const int axis = node->attrs.axis;
    int64_t total = 0;
    for (int i = 0; i < node->input_count; i++) {
        shape.dim[axis] = ws_operand(graph, node, i)->shape.dim[axis];
        WS_TRY(ws_require_shape(graph, node, i, shape, err));
        total += shape.dim[axis];
    }
    shape.dim[axis] = ws_to_dim(total);
    ws_set_result(graph, node, 0, WS_F32, shape);
    return ws_require_floats(graph, node, err);
}

static ws_status infer_slice(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    const int first = node->attrs.slice.first, count = node->attrs.slice.count;
    WS_REQUIRE(shape.rank >= 2 && first >= 0 && count <= shape.dim[1] - first, err,
               "%d entries from %d are outside %s", count, first, ws_shape_format(&shape).text);
    shape.dim[1] = count;
    ws_set_result(graph, node, 0, WS_F32, shape);
    return ws_require_floats(graph, node, err);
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
    WS_TRY(require_constants(graph, node, 1, err));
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
    WS_TRY(require_constants(graph, node, 1, err));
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
    WS_TRY(resolve_axis(&node->attrs.axis, x->shape.rank, err));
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
        [WS_OP_ACTIVATE] = {"Activation", 1, 1, 1, infer_like_input},
        [WS_OP_ACTIVATE_GRAD] = {"ActivationGrad", 2, 2, 1, infer_relu_grad},
        [WS_OP_AVERAGE_POOL] = {"AveragePool", 1, 1, 1, ws_infer_average_pool},
        [WS_OP_AVERAGE_POOL_GRAD] = {"AveragePoolGrad", 2, 2, 1, ws_infer_average_pool_grad},
        [WS_OP_ADD] = {"Add", 2, 2, 1, infer_add},
        [WS_OP_BATCH_NORM] = {"BatchNormalization", 5, 5, 1, infer_batch_norm},
        [WS_OP_CONCAT] = {"Concat", 1, INT_MAX, 1, infer_concat},
        [WS_OP_CONV] = {"Conv", 2, 3, 1, ws_infer_conv},
        [WS_OP_CONV_TRANSPOSE] = {"ConvTranspose", 2, 3, 1, ws_infer_conv_transpose},
        [WS_OP_DEQUANTIZE] = {"DequantizeLinear", 2, 3, 1, infer_dequantize},
        [WS_OP_IDENTITY] = {"Identity", 1, 1, 1, infer_like_input},
        [WS_OP_MAX_POOL] = {"MaxPool", 1, 1, 1, ws_infer_max_pool},
        [WS_OP_QUANTIZE] = {"QuantizeLinear", 2, 3, 1, infer_quantize},
        [WS_OP_RELU] = {"Relu", 1, 1, 1, infer_like_input},
        [WS_OP_RESIZE] = {"Resize", 1, 1, 1, ws_infer_resize},
        [WS_OP_SOFTMAX] = {"Softmax", 1, 1, 1, infer_softmax},
        [WS_OP_BATCH_NORM_TRAIN] = {"BatchNormTrain", 5, 5, 2, infer_batch_norm},
        [WS_OP_BATCH_NORM_GRAD] = {"BatchNormGrad", 5, 5, 3, infer_batch_norm_grad},
        [WS_OP_BIAS_GRAD] = {"BiasGrad", 1, 1, 1, infer_bias_grad},
        [WS_OP_CONV_WEIGHT_GRAD] = {"ConvWeightGrad", 3, 3, 1, ws_infer_conv_weight_grad},
        [WS_OP_CONVERT] = {"Convert", 1, 1, 1, infer_convert},
        [WS_OP_FAKE_QUANTIZE] = {"FakeQuantize", 2, 2, 1, infer_fake_quantize},
        [WS_OP_MAX_POOL_GRAD] = {"MaxPoolGrad", 2, 2, 1, ws_infer_max_pool_grad},
        [WS_OP_RELU_GRAD] = {"ReluGrad", 2, 2, 1, infer_relu_grad},
        [WS_OP_RESIZE_GRAD] = {"ResizeGrad", 2, 2, 1, ws_infer_resize_grad},
        [WS_OP_SLICE] = {"Slice", 1, 1, 1, infer_slice},
    };
    return &table[op];
}
