/* Shapes of the operators that work across height and width. */
#include <math.h>

#include "base/num.h"
#include "graph/infer.h"

static bool within(int value, int low)
{
    return value >= low && value <= WS_MAX_WINDOW;
}

static ws_status check_window(const ws_window *window, ws_error *err)
{
    for (int a = 0; a < 2; a++) {
        WS_REQUIRE(within(window->stride[a], 1), err, "stride %d is out of range", window->stride[a]);
        WS_REQUIRE(within(window->kernel[a], 1) && within(window->dilation[a], 1) &&
                       within(ws_window_span(window, a), 1),
                   err, "kernel %d with dilation %d is out of range", window->kernel[a], window->dilation[a]);
        WS_REQUIRE(within(window->pad_begin[a], 0) && within(window->pad_end[a], 0), err,
                   "pads %d and %d are out of range", window->pad_begin[a], window->pad_end[a]);
    }
    return WS_OK;
}

static void split_padding(ws_window *window, int axis, int total)
{
    window->pad_begin[axis] = window->auto_pad == WS_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    window->pad_end[axis] = total - window->pad_begin[axis];
}

/* Kernels may lay an image out with its padding, and index that with an int. */
static ws_status check_padded_size(const ws_window *window, ws_shape image, ws_error *err)
{
    WS_REQUIRE(ws_shape_valid(&image), err, "the output would be empty or too large");
    for (int a = 0; a < 2; a++)
        image.dim[2 + a] += window->pad_begin[a] + window->pad_end[a];
    WS_REQUIRE(ws_shape_valid(&image), err, "the padded image would be too large");
    return WS_OK;
}

/* Changes an input's height and width to the number of places that the window takes. */
static ws_status slide(ws_window *window, ws_shape *shape, ws_error *err)
{
    WS_TRY(check_window(window, err));
    const ws_shape input = *shape;
    for (int a = 0; a < 2; a++) {
        const int size = input.dim[2 + a], stride = window->stride[a];
        if (window->auto_pad != WS_PAD_EXPLICIT)
            split_padding(window, a,
                          ws_max(0, (size - 1) / stride * stride + ws_window_span(window, a) - size));
        const int travel = size + window->pad_begin[a] + window->pad_end[a] - ws_window_span(window, a);
        WS_REQUIRE(travel >= 0, err, "the input %s is smaller than the kernel", ws_shape_format(&input).text);
        int steps = travel / stride;
        /* Rounding up adds a place only if that starts before the end padding. */
        if (window->ceil_mode && travel % stride && (steps + 1) * stride < size + window->pad_begin[a])
            steps++;
        shape->dim[2 + a] = steps + 1;
    }
    return check_padded_size(window, input, err);
}

static ws_status take_kernel(ws_window *window, const ws_shape *weights, ws_error *err)
{
    WS_REQUIRE(weights->rank == 4, err, "the weights have rank %d, not 4", weights->rank);
    WS_REQUIRE(window->groups >= 1 && weights->dim[0] % window->groups == 0, err,
               "weights %s do not split into %d groups", ws_shape_format(weights).text, window->groups);
    WS_REQUIRE(!window->ceil_mode, err, "ceil_mode is for pooling only");
    for (int a = 0; a < 2; a++) {
        WS_REQUIRE(window->kernel[a] == 0 || window->kernel[a] == weights->dim[2 + a], err,
                   "kernel_shape disagrees with weights %s", ws_shape_format(weights).text);
        window->kernel[a] = weights->dim[2 + a];
    }
    return WS_OK;
}

/* Changes an input's shape to the output's. */
static ws_status convolve(ws_window *window, const ws_shape *weights, ws_shape *shape, ws_error *err)
{
    WS_TRY(take_kernel(window, weights, err));
    WS_REQUIRE((int64_t)weights->dim[1] * window->groups == shape->dim[1], err,
               "weights %s in %d groups do not fit %d input channels", ws_shape_format(weights).text,
               window->groups, shape->dim[1]);
    WS_TRY(slide(window, shape, err));
    shape->dim[1] = weights->dim[0];
    return WS_OK;
}

static ws_status finish_conv(ws_graph *graph, ws_node *node, ws_shape y, ws_error *err)
{
    if (node->input_count > 2)
        WS_TRY(ws_require_shape(graph, node, 2, (ws_shape){1, {y.dim[1]}}, err));
    ws_set_result(graph, node, 0, WS_F32, y);
    return WS_OK;
}

ws_status ws_infer_conv(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(convolve(&node->attrs.window, &ws_operand(graph, node, 1)->shape, &shape, err));
    return finish_conv(graph, node, shape, err);
}

ws_status ws_infer_conv_weight_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    const ws_shape *weights = &ws_operand(graph, node, 2)->shape;
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(convolve(&node->attrs.window, weights, &shape, err));
    ws_set_result(graph, node, 0, WS_F32, *weights);
    return ws_require_shape(graph, node, 1, shape, err);
}

/* Changes an input's size along one axis to that of the transposed convolution. */
static ws_status transposed_size(ws_window *window, int axis, int *size, ws_error *err)
{
    const int stride = window->stride[axis], extra = window->output_pad[axis];
    WS_REQUIRE(extra >= 0 && extra < ws_max(stride, window->dilation[axis]), err,
               "output_padding %d is out of range", extra);
    const int overhang = ws_window_span(window, axis) + extra - stride;
    if (window->auto_pad != WS_PAD_EXPLICIT) {
        if (overhang < 0)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "auto_pad with a kernel below the stride is not supported");
        split_padding(window, axis, overhang);
    }
    *size = ws_to_dim((int64_t)*size * stride + overhang - window->pad_begin[axis] - window->pad_end[axis]);
    return WS_OK;
}

ws_status ws_infer_conv_transpose(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    ws_window *window = &node->attrs.window;
    const ws_shape *weights = &ws_operand(graph, node, 1)->shape;
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(take_kernel(window, weights, err));
    WS_TRY(check_window(window, err));
    WS_REQUIRE(weights->dim[0] == shape.dim[1], err, "weights %s do not fit %d input channels",
               ws_shape_format(weights).text, shape.dim[1]);
    shape.dim[1] = weights->dim[1] * window->groups;
    for (int a = 0; a < 2; a++)
        WS_TRY(transposed_size(window, a, &shape.dim[2 + a], err));
    WS_TRY(check_padded_size(window, shape, err));
    return finish_conv(graph, node, shape, err);
}

static ws_status pool(ws_attrs *attrs, ws_shape *shape, ws_error *err)
{
    ws_window *window = &attrs->window;
    WS_TRY(slide(window, shape, err));
    for (int a = 0; a < 2; a++)
        WS_REQUIRE(ws_max(window->pad_begin[a], window->pad_end[a]) < ws_window_span(window, a), err,
                   "pads must be smaller than the kernel");
    return WS_OK;
}

static ws_status average(ws_attrs *attrs, ws_shape *shape, ws_error *err)
{
    ws_window *window = &attrs->window;
    if (!window->global) {
        window->dilation[0] = window->dilation[1] = 1;
        return pool(attrs, shape, err);
    }
    *window = (ws_window){.kernel = {shape->dim[2], shape->dim[3]},
                          .stride = {1, 1},
                          .dilation = {1, 1},
                          .groups = 1,
                          .global = true};
    shape->dim[2] = shape->dim[3] = 1;
    return WS_OK;
}

static ws_status resize(ws_attrs *attrs, ws_shape *shape, ws_error *err)
{
    const ws_resize *r = &attrs->resize;
    for (int a = 0; a < 2; a++) {
        if (r->leading[a] && r->leading[a] != shape->dim[a])
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "sizes that change the batch or channels are not supported");
        const float scaled = (float)shape->dim[2 + a] * r->scale[a];
        WS_REQUIRE(r->size[a] || (scaled >= 1 && scaled < 0x1p30F), err, "scale %g is out of range",
                   (double)r->scale[a]);
        /* ONNX's reference and ONNX Runtime disagree on where the last corner then is. */
        if (!r->size[a] && r->coordinates == WS_ALIGN_CORNERS && scaled != floorf(scaled))
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "align_corners to a fractional size is not supported");
        shape->dim[2 + a] = r->size[a] ? r->size[a] : (int)scaled;
    }
    return WS_OK;
}

/* Changes an input's shape to the output's. */
static ws_status rescale(ws_node *node, ws_shape *shape, ws_error *err)
{
    if (node->op == WS_OP_RESIZE || node->op == WS_OP_RESIZE_GRAD)
        return resize(&node->attrs, shape, err);
    const bool takes_maximum = node->op == WS_OP_MAX_POOL || node->op == WS_OP_MAX_POOL_GRAD;
    return (takes_maximum ? pool : average)(&node->attrs, shape, err);
}

ws_status ws_infer_rescale(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    ws_shape shape = ws_operand(graph, node, 0)->shape;
    WS_TRY(rescale(node, &shape, err));
    ws_set_result(graph, node, 0, WS_F32, shape);
    return WS_OK;
}

ws_status ws_infer_rescale_grad(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    ws_shape shape = ws_operand(graph, node, 1)->shape;
    WS_REQUIRE(shape.rank == 4, err, "input 1 has rank %d, not 4", shape.rank);
    ws_set_result(graph, node, 0, WS_F32, shape);
    WS_TRY(rescale(node, &shape, err));
    return ws_require_shape(graph, node, 0, shape, err);
}
