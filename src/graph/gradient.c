/* Reverse-mode differentiation, as a rewrite that appends the backward pass to the graph. */
#include <string.h>

#include "graph/passes.h"

/* One part of a tensor's gradient: `gradient` itself, or what that sends back through a convolution. The
 * second kind is kept unmade so that all convolutions that read a tensor (in a dense block, several) can be
 * undone by one, with nothing to add up afterwards. Those of slices are kept to be joined likewise. */
typedef struct share {
    struct share *next;
    int gradient;
    int conv;           /* a node, or WS_NONE */
    int first_channel;  /* where this tensor starts in the convolution's input, or a slice in this tensor */
    int slice_channels; /* 0 unless the gradient is a slice's */
} share;

typedef struct backward {
    ws_graph *graph;
    const ws_use *uses;
    share **shares; /* per tensor */
    bool *varies;   /* with some trainable constant */
    int *scratch;   /* two lists, each longer than the forward pass has node inputs */
    int scratch_length;
    ws_region *memory;
} backward;

static int add(backward *b, ws_op op, const ws_attrs *attrs, int first, int second, int third)
{
    const int inputs[3] = {first, second, third};
    return ws_graph_add_op(b->graph, NULL, op, attrs, inputs, 1 + (second != WS_NONE) + (third != WS_NONE));
}

static int add_slice(backward *b, int tensor, int first, int count)
{
    return add(b, WS_OP_SLICE, &(ws_attrs){.slice = {first, count}}, tensor, WS_NONE, WS_NONE);
}

static int add_concat(backward *b, const int *tensors, int count, int axis)
{
    return count == 1
               ? tensors[0]
               : ws_graph_add_op(b->graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = axis}, tensors, count);
}

static void give_share(backward *b, int tensor, share part)
{
    if (!b->varies[tensor])
        return;
    share *kept = ws_region_alloc(b->memory, 1, sizeof *kept);
    b->graph->out_of_memory |= !kept;
    if (kept) {
        *kept = part;
        kept->next = b->shares[tensor];
        b->shares[tensor] = kept;
    }
}

static void give(backward *b, int tensor, int gradient)
{
    give_share(b, tensor, (share){.gradient = gradient, .conv = WS_NONE});
}

static bool can_merge(const backward *b, const share *x, const share *y)
{
    if (y->conv == WS_NONE)
        return false;
    const ws_window *v = &b->graph->nodes[x->conv].attrs.window;
    const ws_window *w = &b->graph->nodes[y->conv].attrs.window;
    return v->groups == 1 && w->groups == 1 && memcmp(v, w, offsetof(ws_window, output_pad)) == 0;
}

/* Takes the first share, and all that can merge with it, off the list, as one transposed convolution. */
static int undo_convolutions(backward *b, int tensor, share **list)
{
    const share first = **list;
    const ws_shape shape = b->graph->tensors[tensor].shape;
    int *gradients = b->scratch;
    int *weights = b->scratch + b->scratch_length;
    int count = 0;
    while (*list) {
        const share *part = *list;
        if (count > 0 && !can_merge(b, &first, part)) {
            list = &(*list)->next;
            continue;
        }
        const int *inputs = b->graph->nodes[part->conv].inputs;
        const bool whole = b->graph->tensors[inputs[0]].shape.dim[1] == shape.dim[1];
        gradients[count] = part->gradient;
        weights[count++] = whole ? inputs[1] : add_slice(b, inputs[1], part->first_channel, shape.dim[1]);
        *list = part->next;
    }
    ws_attrs attrs = {.window = b->graph->nodes[first.conv].attrs.window};
    ws_window *w = &attrs.window;
    w->auto_pad = WS_PAD_EXPLICIT;
    for (int d = 0; d < 2; d++) {
        const int span = ws_window_span(w, d);
        w->output_pad[d] = (shape.dim[2 + d] + w->pad_begin[d] + w->pad_end[d] - span) % w->stride[d];
    }
    const int all_weights = add_concat(b, weights, count, 0);
    return add(b, WS_OP_CONV_TRANSPOSE, &attrs, add_concat(b, gradients, count, 1), all_weights, WS_NONE);
}

static int add_zeros(backward *b, ws_shape shape, int channels)
{
    shape.dim[1] = channels;
    return ws_graph_add_constant(b->graph, NULL, WS_F32, shape, NULL);
}

/* The link to the first slice that starts at `channel` or later, or NULL. */
static share **next_slice(share **list, int channel)
{
    share **best = NULL;
    for (; *list; list = &(*list)->next) {
        const share *part = *list;
        if (part->slice_channels && part->first_channel >= channel &&
            (!best || part->first_channel < (*best)->first_channel))
            best = list;
    }
    return best;
}

/* Takes slices that do not overlap off the list, as one concatenation with zeros in the gaps. */
static int undo_slices(backward *b, int tensor, share **list)
{
    const ws_shape shape = b->graph->tensors[tensor].shape;
    int count = 0;
    for (int channel = 0; channel < shape.dim[1];) {
        share **link = next_slice(list, channel);
        const int start = link ? (*link)->first_channel : shape.dim[1];
        if (start > channel)
            b->scratch[count++] = add_zeros(b, shape, start - channel);
        if (!link)
            break;
        b->scratch[count++] = (*link)->gradient;
        channel = start + (*link)->slice_channels;
        *link = (*link)->next;
    }
    return add_concat(b, b->scratch, count, 1);
}

/* WS_NONE if nothing depends on the tensor. */
static int gradient_of(backward *b, int tensor)
{
    int total = WS_NONE;
    share **list = &b->shares[tensor];
    while (*list) {
        int part = (*list)->gradient;
        if ((*list)->slice_channels)
            part = undo_slices(b, tensor, list);
        else if ((*list)->conv == WS_NONE)
            *list = (*list)->next;
        else
            part = undo_convolutions(b, tensor, list);
        total = total == WS_NONE ? part : add(b, WS_OP_ADD, NULL, total, part, WS_NONE);
    }
    return total;
}

static void send_through_conv(backward *b, int conv, int dy)
{
    const ws_node node = b->graph->nodes[conv];
    const int producer = b->uses[node.inputs[0]].producer;
    const ws_node *join = producer == WS_NONE ? NULL : &b->graph->nodes[producer];
    const bool joined = join && join->op == WS_OP_CONCAT && join->attrs.axis == 1 &&
                        node.attrs.window.groups == 1 && b->uses[node.inputs[0]].readers == 1;
    const int *sources = joined ? join->inputs : node.inputs;
    share part = {.gradient = dy, .conv = conv};
    for (int i = 0; i < (joined ? join->input_count : 1); i++) {
        give_share(b, sources[i], part);
        part.first_channel += b->graph->tensors[sources[i]].shape.dim[1];
    }
}

static void differentiate_convolution(backward *b, int index, int dy)
{
    const ws_node node = b->graph->nodes[index];
    const int x = node.inputs[0];
    const int weights = node.inputs[1];
    const bool transposed = node.op == WS_OP_CONV_TRANSPOSE;
    ws_attrs attrs = {.window = node.attrs.window};
    attrs.window.auto_pad = WS_PAD_EXPLICIT;
    attrs.window.output_pad[0] = attrs.window.output_pad[1] = 0;
    if (node.input_count > 2 && b->varies[node.inputs[2]])
        give(b, node.inputs[2], add(b, WS_OP_BIAS_GRAD, NULL, dy, WS_NONE, WS_NONE));
    if (b->varies[weights])
        give(b, weights,
             add(b, WS_OP_CONV_WEIGHT_GRAD, &attrs, transposed ? dy : x, transposed ? x : dy, weights));
    if (!transposed)
        send_through_conv(b, index, dy);
    else if (b->varies[x])
        give(b, x, add(b, WS_OP_CONV, &attrs, dy, weights, WS_NONE));
}

static void differentiate_norm(backward *b, const ws_node *node, int dy)
{
    const int inputs[5] = {dy, node->inputs[0], node->outputs[1], node->inputs[1], node->inputs[2]};
    const int first = ws_graph_add_op(b->graph, NULL, WS_OP_BATCH_NORM_GRAD, &node->attrs, inputs, 5);
    for (int i = 0; i < 3; i++)
        give(b, node->inputs[i], first + i);
}

static bool adds_like_shapes(const ws_graph *graph, const ws_node *node)
{
    return ws_shape_equal(&graph->tensors[node->inputs[0]].shape, &graph->tensors[node->inputs[1]].shape);
}

/* Going back, such an output padding would give a row or column more than the input has. */
static bool pads_a_whole_stride(const ws_window *window)
{
    return window->output_pad[0] >= window->stride[0] || window->output_pad[1] >= window->stride[1];
}

/* The operator that makes dx from dy and x, or 0. */
static const ws_op backward_ops[WS_OP_COUNT] = {[WS_OP_ACTIVATE] = WS_OP_ACTIVATE_GRAD,
                                                [WS_OP_AVERAGE_POOL] = WS_OP_AVERAGE_POOL_GRAD,
                                                [WS_OP_MAX_POOL] = WS_OP_MAX_POOL_GRAD,
                                                [WS_OP_RESIZE] = WS_OP_RESIZE_GRAD};

static ws_status differentiate_node(backward *b, int index, ws_error *err)
{
    const ws_node node = b->graph->nodes[index];
    const int x = node.inputs[0];
    int dy = gradient_of(b, node.outputs[0]);
    if (dy == WS_NONE)
        return WS_OK;
    if (node.op == WS_OP_RELU || (node.attrs.relu && node.op != WS_OP_BATCH_NORM_TRAIN))
        dy = add(b, WS_OP_RELU_GRAD, NULL, dy, node.outputs[0], WS_NONE);

    if (ws_op_convolves(node.op) && !pads_a_whole_stride(&node.attrs.window)) {
        differentiate_convolution(b, index, dy);
    } else if (node.op == WS_OP_BATCH_NORM_TRAIN) {
        differentiate_norm(b, &node, dy);
    } else if (node.op == WS_OP_RELU || node.op == WS_OP_IDENTITY || node.op == WS_OP_FAKE_QUANTIZE) {
        give(b, x, dy);
    } else if (node.op == WS_OP_ADD && adds_like_shapes(b->graph, &node)) {
        give(b, x, dy);
        give(b, node.inputs[1], dy);
    } else if (node.op == WS_OP_CONCAT && node.attrs.axis == 1) {
        for (int i = 0, first = 0; i < node.input_count; i++) {
            const int channels = b->graph->tensors[node.inputs[i]].shape.dim[1];
            give(b, node.inputs[i], add_slice(b, dy, first, channels));
            first += channels;
        }
    } else if (node.op == WS_OP_SLICE) {
        give_share(b, x, (share){NULL, dy, WS_NONE, node.attrs.slice.first, node.attrs.slice.count});
    } else if (backward_ops[node.op]) {
        give(b, x, add(b, backward_ops[node.op], &node.attrs, dy, x, WS_NONE));
    } else {
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "cannot train through this %s",
                       ws_op_describe(node.op)->name);
    }
    return WS_OK;
}

static ws_status append_backward(backward *b, int *gradients, ws_error *err)
{
    ws_graph *graph = b->graph;
    const int tensors = graph->tensor_count;
    for (int t = 0; t < tensors; t++)
        b->varies[t] = graph->tensors[t].trainable;
    for (int n = 0; n < graph->node_count; n++) {
        for (int i = 0; i < graph->nodes[n].input_count; i++)
            b->varies[graph->nodes[n].outputs[0]] |= b->varies[graph->nodes[n].inputs[i]];
    }
    for (int i = 0; i < graph->output_count; i++)
        give(b, graph->outputs[i],
             ws_graph_add_input(graph, NULL, WS_F32, graph->tensors[graph->outputs[i]].shape));
    for (int n = graph->node_count - 1; n >= 0 && !graph->out_of_memory; n--)
        WS_TRY(differentiate_node(b, n, err));
    for (int t = 0; t < tensors; t++) {
        gradients[t] = graph->tensors[t].trainable ? gradient_of(b, t) : WS_NONE;
        if (gradients[t] != WS_NONE)
            ws_graph_add_output(graph, gradients[t]);
    }
    return ws_graph_infer(graph, NULL, err);
}

ws_status ws_graph_differentiate(ws_graph *graph, int *gradients, ws_error *err)
{
    const int tensors = graph->tensor_count;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    backward b = {.graph = graph, .scratch_length = 1, .memory = &memory};
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *node = &graph->nodes[n];
        b.scratch_length += node->input_count;
        if (node->op == WS_OP_BATCH_NORM) {
            node->op = WS_OP_BATCH_NORM_TRAIN;
            node->outputs[node->output_count++] = ws_graph_add_tensor(graph, NULL);
        }
    }
    const size_t count = (size_t)graph->tensor_count;
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    int *all = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *all), err);
    b.uses = uses;
    b.shares = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof(share *)), err);
    b.varies = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *b.varies), err);
    b.scratch = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)b.scratch_length, 2 * sizeof(int)), err);
    WS_TRY(append_backward(&b, all, err));
    memcpy(gradients, all, (size_t)tensors * sizeof *all);
    return WS_OK;
}
