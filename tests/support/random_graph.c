#include "support/random_graph.h"

#include "base/num.h"
#include "support/check.h"

enum { MAX_VALUES = 12000 };

static int below(random_graph *g, int count)
{
    return ws_random_below(&g->t.random, count);
}

static int between(random_graph *g, int low, int high)
{
    return low + below(g, high - low + 1);
}

static layer *newest(random_graph *g)
{
    return &g->layers[g->count];
}

static const layer *use(random_graph *g, int index)
{
    newest(g)->operands[newest(g)->operand_count++] = index;
    return &g->layers[index];
}

/* A layer whose shape is that of `x`, but perhaps along one axis. */
static const layer *use_partner(random_graph *g, const layer *x, int free_axis)
{
    for (;;) {
        const int index = below(g, g->count);
        ws_shape shape = g->layers[index].shape;
        if (free_axis != WS_NONE)
            shape.dim[free_axis] = x->shape.dim[free_axis];
        if (ws_shape_equal(&shape, &x->shape))
            return use(g, index);
    }
}

static int add_integers(random_graph *g, const int64_t *values, int count)
{
    return ws_graph_add_constant(&g->t.graph, NULL, WS_I64, (ws_shape){1, {count}}, values);
}

static int add_scalar(random_graph *g, ws_dtype type, const void *value)
{
    return ws_graph_add_constant(&g->t.graph, NULL, type, (ws_shape){0}, value);
}

static int round_to_bytes(random_graph *g, int x)
{
    const float scale = ws_random_uniform(&g->t.random, 0.008F, 0.03F);
    const bool is_signed = below(g, 2);
    const uint8_t zero = (uint8_t)((below(g, 4) ? between(g, 90, 160) : 0) - 128 * is_signed);
    int inputs[3] = {x, add_scalar(g, WS_F32, &scale)};
    inputs[2] = add_scalar(g, is_signed ? WS_I8 : WS_U8, &zero);
    inputs[0] = ws_graph_add_op(&g->t.graph, NULL, WS_OP_QUANTIZE, NULL, inputs, 3);
    return ws_graph_add_op(&g->t.graph, NULL, WS_OP_DEQUANTIZE, NULL, inputs, 3);
}

/* Half are of the kinds that have kernels of their own. */
static ws_window any_window(random_graph *g)
{
    const int kernel = between(g, 1, 3);
    ws_window w = same_window(kernel, below(g, 3) ? 1 : 2, 1);
    if (below(g, 2))
        return w;
    w.auto_pad = below(g, 4) ? WS_PAD_EXPLICIT : (ws_auto_pad)below(g, 3);
    for (int d = 0; d < 2; d++) {
        w.kernel[d] = between(g, 1, 4);
        w.stride[d] = between(g, 1, 3);
        w.dilation[d] = below(g, 4) ? 1 : between(g, 2, 3);
        w.pad_begin[d] = below(g, w.kernel[d] + 1);
        w.pad_end[d] = below(g, w.kernel[d] + 1);
    }
    return w;
}

/* The newest node's weights become bytes behind a DequantizeLinear. */
static int round_weights(random_graph *g)
{
    ws_graph *graph = &g->t.graph;
    const ws_node conv = graph->nodes[--graph->node_count];
    const ws_tensor real = graph->tensors[conv.inputs[1]];
    const float scale = 0.02F;
    const int bytes = ws_graph_add_constant(graph, NULL, WS_I8, real.shape, NULL);
    for (size_t i = 0; i < ws_shape_count(&real.shape); i++)
        ((int8_t *)graph->tensors[bytes].data)[i] =
            (int8_t)ws_limit(((const float *)real.data)[i] / scale, INT8_MIN, INT8_MAX);
    conv.inputs[1] = graph_op(&g->t, WS_OP_DEQUANTIZE, NULL, bytes, add_scalar(g, WS_F32, &scale));
    ws_graph_add_node(graph, &conv);
    return conv.outputs[0];
}

static int convolve(random_graph *g, const layer *x)
{
    const ws_op op = below(g, 4) ? WS_OP_CONV : WS_OP_CONV_TRANSPOSE;
    const int in = ws_max(x->shape.dim[1], 1);
    ws_window w = any_window(g);
    int out = below(g, 2) ? in : between(g, 1, 12);
    if (below(g, 3) == 0 && (op == WS_OP_CONV || g->kind != ALL_BYTES)) {
        w.groups = in % 2 == 0 && below(g, 3) == 0 ? 2 : in;
        out = w.groups * (below(g, 4) ? 1 : 2);
    }
    for (int d = 0; op == WS_OP_CONV_TRANSPOSE && d < 2; d++)
        w.output_pad[d] = below(g, ws_max(w.stride[d], g->kind == TRAINABLE ? 1 : w.dilation[d]));
    const int y = graph_conv(&g->t, op, x->result, in, out, w, below(g, 2));
    return g->kind == ALL_BYTES ? round_weights(g) : y;
}

static int pool(random_graph *g, const layer *x)
{
    ws_attrs attrs = {.window = any_window(g)};
    const bool average = g->kind != ALL_BYTES && below(g, 2);
    attrs.window.ceil_mode = below(g, 2);
    attrs.window.count_padding = below(g, 2);
    attrs.window.global = average && below(g, 8) == 0;
    /* A dilated window can hold nothing but padding. */
    for (int d = 0; d < 2; d++)
        attrs.window.dilation[d] = x->shape.dim[2 + d] < 3 ? 1 : attrs.window.dilation[d];
    return graph_op(&g->t, average ? WS_OP_AVERAGE_POOL : WS_OP_MAX_POOL, &attrs, x->result, WS_NONE);
}

static int resize(random_graph *g, const layer *x)
{
    if (below(g, 2))
        return graph_double(&g->t, x->result);
    ws_attrs attrs = {.resize.linear = g->kind != ALL_BYTES && below(g, 2)};
    attrs.resize.coordinates = (ws_coordinates)below(g, 4);
    attrs.resize.rounding = (ws_rounding)below(g, 4);
    const ws_shape *other = &g->layers[below(g, g->count)].shape;
    for (int d = 0; d < 2; d++)
        attrs.resize.size[d] = ws_max(other->dim[2 + d], 1);
    return graph_op(&g->t, WS_OP_RESIZE, &attrs, x->result, WS_NONE);
}

static int add(random_graph *g, const layer *x)
{
    return graph_op(&g->t, WS_OP_ADD, NULL, x->result, use_partner(g, x, WS_NONE)->result);
}

static int join(random_graph *g, const layer *x)
{
    const int axis = g->kind == TRAINABLE || below(g, 4) ? 1 : below(g, WS_MAX_RANK);
    const int count = between(g, 1, MAX_OPERANDS);
    int inputs[MAX_OPERANDS] = {x->result};
    for (int i = 1; i < count; i++)
        inputs[i] = use_partner(g, x, axis)->result;
    return ws_graph_add_op(&g->t.graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = axis}, inputs, count);
}

static int slice(random_graph *g, const layer *x)
{
    const int first = below(g, x->shape.dim[1]);
    const ws_attrs attrs = {.slice = {first, 1 + below(g, x->shape.dim[1] - first)}};
    return graph_op(&g->t, WS_OP_SLICE, &attrs, x->result, WS_NONE);
}

static int rectify(random_graph *g, const layer *x)
{
    return graph_op(&g->t, below(g, 4) ? WS_OP_RELU : WS_OP_IDENTITY, NULL, x->result, WS_NONE);
}

static int normalise(random_graph *g, const layer *x)
{
    return graph_norm(&g->t, x->result, ws_max(x->shape.dim[1], 1));
}

static int activate(random_graph *g, const layer *x)
{
    const ws_attrs attrs = {.activate = {(ws_activation)below(g, WS_TANH + 1), 0.1F}};
    return graph_op(&g->t, WS_OP_ACTIVATE, &attrs, x->result, WS_NONE);
}

static int softmax(random_graph *g, const layer *x)
{
    const ws_attrs attrs = {.axis = below(g, 2) ? 1 : below(g, WS_MAX_RANK)};
    return graph_op(&g->t, WS_OP_SOFTMAX, &attrs, x->result, WS_NONE);
}

static int broadcast(random_graph *g, const layer *x)
{
    static const ws_op ops[] = {WS_OP_ADD, WS_OP_SUB, WS_OP_MUL, WS_OP_DIV};
    const ws_op op = ops[below(g, WS_COUNT(ops))];
    if (op != WS_OP_DIV && below(g, 2))
        return graph_op(&g->t, op, NULL, use(g, below(g, g->count))->result, x->result);
    ws_shape shape = {.rank = below(g, x->shape.rank + 1)};
    for (int d = 0; d < shape.rank; d++)
        shape.dim[d] = below(g, 2) ? 1 : x->shape.dim[x->shape.rank - shape.rank + d];
    return graph_op(&g->t, op, NULL, x->result, graph_weights(&g->t, shape, 0.7F, 1.3F));
}

static int multiply(random_graph *g, const layer *x)
{
    const int depth = x->shape.rank ? x->shape.dim[x->shape.rank - 1] : 1;
    const float size = 1 / sqrtf((float)depth);
    const int other = below(g, 2)
                          ? use(g, below(g, g->count))->result
                          : graph_weights(&g->t, (ws_shape){2, {depth, between(g, 1, 20)}}, -size, size);
    return graph_op(&g->t, WS_OP_MATMUL, NULL, x->result, other);
}

static int transpose(random_graph *g, const layer *x)
{
    int64_t order[WS_MAX_RANK] = {0};
    for (int d = 0; d < x->shape.rank; d++) {
        const int other = below(g, d + 1);
        order[d] = order[other];
        order[other] = d;
    }
    return graph_op(&g->t, WS_OP_TRANSPOSE, NULL, x->result, add_integers(g, order, x->shape.rank));
}

static int reshape(random_graph *g, const layer *x)
{
    const int rank = below(g, 2) ? WS_MAX_RANK : between(g, 1, WS_MAX_RANK);
    int64_t sizes[WS_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        sizes[d] = below(g, 3);
    sizes[below(g, rank)] = -1;
    return graph_op(&g->t, WS_OP_RESHAPE, NULL, x->result, add_integers(g, sizes, rank));
}

static int stride(random_graph *g, const layer *x)
{
    const int step = between(g, -2, 2);
    int64_t values[4] = {step > 0 ? 1 : -1, step > 0 ? INT64_MAX : INT64_MIN, below(g, WS_MAX_RANK), step};
    int inputs[5] = {x->result};
    for (int i = 0; i < 4; i++)
        inputs[1 + i] = add_integers(g, &values[i], 1);
    return ws_graph_add_op(&g->t.graph, NULL, WS_OP_STRIDED_SLICE, NULL, inputs, 5);
}

/* Leaves the graph as it was if inference refuses the layer. */
static void try_layer(random_graph *g)
{
    static int (*const makers[])(random_graph *, const layer *) = {
        convolve, convolve,  convolve, pool,    resize,    add,      join,      join,    slice,
        rectify,  normalise, activate, softmax, broadcast, multiply, transpose, reshape, stride};
    static const int usable[] = {[ALL_BYTES] = 10, [TRAINABLE] = 12, [ANY_FLOATS] = WS_COUNT(makers)};
    ws_graph *graph = &g->t.graph, inferred;
    const int nodes = graph->node_count;
    layer *made = newest(g);
    *made = (layer){0};
    const layer *x = use(g, below(g, 3) ? g->count - 1 : below(g, g->count));
    made->raw = makers[below(g, usable[g->kind])](g, x);
    if (below(g, 4) == 0)
        made->raw = graph_op(&g->t, WS_OP_RELU, NULL, made->raw, WS_NONE);
    made->result = g->kind == ALL_BYTES ? round_to_bytes(g, made->raw) : made->raw;
    assert_ok(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &inferred, &test_error));
    const bool legal = ws_graph_infer(&inferred, NULL, NULL) == WS_OK;
    made->shape = inferred.tensors[made->result].shape;
    ws_graph_free(&inferred);
    if (legal && ws_shape_count(&made->shape) <= MAX_VALUES)
        g->count++;
    else
        graph->node_count = nodes;
}

void random_graph_make(random_graph *g, graph_kind kind, uint64_t seed)
{
    *g = (random_graph){.t.random = ws_random_stream(seed, 1), .kind = kind, .count = 1};
    const int images = between(g, 1, 2), channels = between(g, 1, 10);
    const int height = between(g, 1, below(g, 2) ? 4 : 16), width = between(g, 1, 36);
    graph_begin(&g->t, seed, images, channels, height, width);
    g->layers[0] =
        (layer){g->t.x, kind == ALL_BYTES ? round_to_bytes(g, g->t.x) : g->t.x, .shape = g->t.shape};
    for (const int count = between(g, 4, MAX_LAYERS); g->count < count;)
        try_layer(g);
    bool is_read[MAX_LAYERS] = {false};
    for (const layer *l = g->layers; l < g->layers + g->count; l++)
        for (int i = 0; i < l->operand_count; i++)
            is_read[l->operands[i]] = true;
    for (int i = 0; i < g->count; i++) {
        g->layers[i].is_output = !is_read[i] || below(g, 12) == 0;
        if (g->layers[i].is_output)
            ws_graph_add_output(&g->t.graph, g->layers[i].result);
    }
}

ws_graph random_graph_cut(const random_graph *g, int index)
{
    const layer *own = &g->layers[index];
    ws_graph cut;
    assert_ok(ws_graph_copy(&g->t.graph, WS_BORROW_CONSTANTS, &cut, &test_error));
    cut.input_count = cut.output_count = 0;
    ws_graph_add_output(&cut, own->result);
    for (int i = 0; i < own->operand_count; i++) {
        const layer *operand = &g->layers[own->operands[i]];
        const int input = ws_graph_add_input(&cut, NULL, WS_F32, operand->shape);
        for (const ws_node *node = cut.nodes; node < cut.nodes + cut.node_count; node++)
            for (int k = 0; k < node->input_count; k++)
                node->inputs[k] = node->inputs[k] == operand->raw ? input : node->inputs[k];
    }
    return cut;
}
