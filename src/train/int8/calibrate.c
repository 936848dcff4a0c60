/* A tensor has one scale, but its channels differ widely in range. So each channel is stretched, and where
 * possible centred, by the convolution that makes it, and the convolutions that read it undo that.
 *
 * Relu, Add, Concat, Slice, Resize and the poolings all commute with a positive gain. The channels that they
 * link form a wire, which has one gain. */
#include "train/int8/plan.h"

/* A channel that was nearly silent in calibration keeps room to speak up later. */
#define LEAST_SHARE_OF_WIDEST (1.0F / 32)

typedef struct wire {
    bool pinned;   /* the input, an output, or beside an activation that does not commute */
    bool anchored; /* something depends on where its zero is */
    float reach;   /* the largest size of its values, after the shift */
    float shift;   /* new value = gain * (value - shift) */
} wire;

typedef struct calibration {
    ws_int8_plan *plan;
    ws_range **ranges;  /* by tensor and channel; NULL where not measured */
    int *first_channel; /* by tensor: where its channels start in `links` */
    int *links;         /* by channel: towards the one that stands for its wire */
    wire *wires;
    int *groups; /* by tensor: towards the one that stands for all that share its scale */
    ws_range *group_ranges;
} calibration;

static int root_of(int *links, int item)
{
    while (links[item] != item)
        item = links[item] = links[links[item]];
    return item;
}

static void link_items(int *links, int a, int b)
{
    const int root = root_of(links, b);
    links[root_of(links, a)] = root;
}

static int *unlinked(ws_region *memory, int count)
{
    int *links = ws_region_alloc(memory, (size_t)count, sizeof *links);
    for (int i = 0; links && i < count; i++)
        links[i] = i;
    return links;
}

static wire *wire_of(const calibration *run, int tensor, int channel)
{
    return &run->wires[root_of(run->links, run->first_channel[tensor] + channel)];
}

static float gain_of(const wire *line)
{
    return line->pinned || !(line->reach > 1e-12F) ? 1 : 1 / line->reach;
}

static ws_status allocate(calibration *run, ws_error *err)
{
    const ws_graph *graph = &run->plan->graph;
    ws_region *memory = &run->plan->memory;
    const size_t tensors = (size_t)graph->tensor_count;
    run->first_channel = WS_TRY_ALLOC(ws_region_alloc(memory, tensors, sizeof *run->first_channel), err);
    int channels = 0;
    for (int t = 0; t < graph->tensor_count; t++) {
        run->first_channel[t] = channels;
        channels += run->plan->stored_as[t] == WS_NONE ? 0 : ws_channels_of(graph, t);
    }
    run->ranges = ws_region_alloc(memory, tensors, sizeof(ws_range *));
    run->links = unlinked(memory, channels);
    run->wires = ws_region_alloc(memory, (size_t)channels, sizeof *run->wires);
    run->groups = unlinked(memory, graph->tensor_count);
    run->group_ranges = ws_region_alloc(memory, tensors, sizeof *run->group_ranges);
    return run->ranges && run->links && run->wires && run->groups && run->group_ranges ? WS_OK
                                                                                       : WS_FAIL_MEMORY(err);
}

static void link_node(calibration *run, const ws_node *node)
{
    int to = run->first_channel[node->outputs[0]];
    if (node->op == WS_OP_SLICE) {
        for (int c = 0; c < node->attrs.slice.count; c++)
            link_items(run->links, run->first_channel[node->inputs[0]] + node->attrs.slice.first + c, to + c);
        return;
    }
    for (int i = 0; i < node->input_count; i++) {
        const int channels = ws_channels_of(&run->plan->graph, node->inputs[i]);
        for (int c = 0; c < channels; c++)
            link_items(run->links, run->first_channel[node->inputs[i]] + c, to + c);
        to += node->op == WS_OP_CONCAT ? channels : 0;
        if (ws_op_moves_values(node->op))
            link_items(run->groups, node->inputs[i], node->outputs[0]);
    }
}

static void restrict_wires(calibration *run, int tensor, bool pinned)
{
    for (int c = 0; c < ws_channels_of(&run->plan->graph, tensor); c++) {
        wire_of(run, tensor, c)->anchored = true;
        wire_of(run, tensor, c)->pinned |= pinned;
    }
}

/* Padding stands for zero, so only a convolution without any can take a shift into its bias. */
static bool may_pad(const ws_window *window)
{
    return window->kernel[0] * window->kernel[1] > 1 || window->pad_begin[0] || window->pad_begin[1] ||
           window->pad_end[0] || window->pad_end[1];
}

static void find_wires(calibration *run)
{
    const ws_graph *graph = &run->plan->graph;
    const ws_node *end = graph->nodes + graph->node_count;
    for (const ws_node *node = graph->nodes; node < end; node++)
        if (!ws_op_convolves(node->op) && node->op != WS_OP_SOFTMAX)
            link_node(run, node);
    restrict_wires(run, graph->inputs[0], true);
    for (int i = 0; i < graph->output_count; i++)
        if (run->plan->stored_as[graph->outputs[i]] != WS_NONE)
            restrict_wires(run, graph->outputs[i], true);
    for (const ws_node *node = graph->nodes; node < end; node++)
        if (node->op == WS_OP_CONV ? may_pad(&node->attrs.window) : !ws_op_moves_values(node->op))
            restrict_wires(run, node->inputs[0],
                           node->op == WS_OP_SOFTMAX || (node->op == WS_OP_ACTIVATE &&
                                                         node->attrs.activate.function != WS_LEAKY_RELU));
}

/* A wire that is not anchored has one source, since only Add joins two. */
static void fit_wires(calibration *run, int tensor)
{
    const ws_range *ranges = run->ranges[tensor];
    const int channels = ws_channels_of(&run->plan->graph, tensor);
    float widest = 0;
    for (int c = 0; c < channels; c++)
        widest = fmaxf(widest, (ranges[c].high - ranges[c].low) / 2);
    for (int c = 0; c < channels; c++) {
        wire *line = wire_of(run, tensor, c);
        line->shift = line->anchored ? 0 : (ranges[c].low + ranges[c].high) / 2;
        const float reach = fmaxf(ranges[c].high - line->shift, line->shift - ranges[c].low);
        line->reach = fmaxf(line->reach, fmaxf(reach, widest * LEAST_SHARE_OF_WIDEST));
    }
}

static void rescale_convolution(const calibration *run, const ws_node *node)
{
    const ws_tensor *tensors = run->plan->graph.tensors;
    const ws_filters filters = ws_filters_in(&run->plan->graph, node);
    const int inputs = (int)(filters.length / filters.taps);
    const int per_group = filters.channels / node->attrs.window.groups;
    float *weights = tensors[node->inputs[1]].data;
    float *bias = tensors[node->inputs[2]].data;
    for (int out = 0; out < filters.channels; out++) {
        const wire *to = wire_of(run, node->outputs[0], out);
        double offset = (double)bias[out] - to->shift;
        for (int in = 0; in < inputs; in++) {
            const wire *from = wire_of(run, node->inputs[0], out / per_group * inputs + in);
            float *weight = weights + ws_filter_index(&filters, out, (size_t)in * filters.taps);
            for (size_t tap = 0; tap < filters.taps; tap++) {
                offset += (double)weight[tap] * from->shift;
                weight[tap] *= gain_of(to) / gain_of(from);
            }
        }
        bias[out] = (float)(offset * gain_of(to));
    }
}

static void widen_group(calibration *run, int tensor)
{
    ws_range *group = &run->group_ranges[root_of(run->groups, tensor)];
    for (int c = 0; c < ws_channels_of(&run->plan->graph, tensor); c++) {
        const wire *line = wire_of(run, tensor, c);
        group->low = fminf(group->low, gain_of(line) * (run->ranges[tensor][c].low - line->shift));
        group->high = fmaxf(group->high, gain_of(line) * (run->ranges[tensor][c].high - line->shift));
    }
}

static ws_quant quant_of(const calibration *run, int tensor)
{
    const int group = root_of(run->groups, tensor);
    const ws_range range = run->group_ranges[group];
    const bool pixels = run->plan->task->pixels && group == root_of(run->groups, run->plan->graph.inputs[0]);
    if (pixels || !(range.high - range.low > 1e-12F))
        return (ws_quant){1.0F / UINT8_MAX, 0};
    const float scale = (range.high - range.low) / UINT8_MAX;
    return (ws_quant){scale, (int)lroundf(-range.low / scale)};
}

ws_status ws_int8_calibrate(ws_int8_plan *plan, ws_error *err)
{
    const ws_graph *graph = &plan->graph;
    calibration run = {.plan = plan};
    WS_TRY(allocate(&run, err));
    WS_TRY(ws_int8_measure(plan, run.ranges, err));
    find_wires(&run);
    for (int t = 0; t < graph->tensor_count; t++)
        if (run.ranges[t])
            fit_wires(&run, t);
    for (int n = 0; n < graph->node_count; n++)
        if (ws_op_convolves(graph->nodes[n].op))
            rescale_convolution(&run, &graph->nodes[n]);
    for (int t = 0; t < graph->tensor_count; t++)
        if (run.ranges[t])
            widen_group(&run, t);
    for (int t = 0; t < graph->tensor_count; t++)
        if (plan->stored_as[t] != WS_NONE)
            plan->quant[t] = quant_of(&run, plan->stored_as[t]);
    return WS_OK;
}
