/* Gathers the mean and covariance of what each convolution reads, and rounds its weights with them. */
#include "train/int8/plan.h"

#include "train/int8/round.h"

enum { PATCHES_PER_IMAGE = 48 };
/* Of the mean variance: keeps the rounding from leaning on correlations that other images will not have. */
#define DAMPING 0.01

typedef struct convolution {
    const ws_node *node;
    float *scales;
    ws_rounder rounder;
    /* By group. They hold sums, and sums of products, until all patches are in. */
    ws_input_statistics *inputs;
    double *patch;
    float *filter; /* one channel's weights */
    int patches;
} convolution;

typedef struct rounding {
    const ws_graph *graph;
    convolution *convolutions;
    int *inputs; /* the tensor that each reads */
    int count;
} rounding;

/* The input position that a tap joins to an output position; outside the input if there is none. */
static int source_of(const ws_node *node, int axis, int position, int tap)
{
    const ws_window *window = &node->attrs.window;
    const int reach = tap * window->dilation[axis] - window->pad_begin[axis], stride = window->stride[axis];
    if (node->op == WS_OP_CONV)
        return position * stride + reach;
    return (position - reach) % stride == 0 ? (position - reach) / stride : WS_NONE;
}

/* Copies the values under one group's kernel, in the order of the weights. */
static void gather_patch(const convolution *conv, const ws_shape *input, const float *values, int out_y,
                         int out_x)
{
    const ws_window *window = &conv->node->attrs.window;
    const int height = input->dim[2];
    const int width = input->dim[3];
    double *to = conv->patch;
    for (int c = 0; c < input->dim[1] / window->groups; c++)
        for (int row = 0; row < window->kernel[0]; row++)
            for (int column = 0; column < window->kernel[1]; column++) {
                const int y = source_of(conv->node, 0, out_y, row);
                const int x = source_of(conv->node, 1, out_x, column);
                *to++ =
                    y >= 0 && y < height && x >= 0 && x < width ? values[(c * height + y) * width + x] : 0;
            }
}

static void add_block(const double *restrict patch, int count, double *restrict sums,
                      double *restrict products)
{
    for (int i = 0; i < count; i++, products += count) {
        sums[i] += patch[i];
        if (patch[i] == 0) /* as after a Relu half are */
            continue;
        for (int j = i; j < count; j++)
            products[j] += patch[i] * patch[j];
    }
}

static void add_patch(const double *patch, int count, const ws_input_statistics *inputs)
{
    for (int i = 0; i < count; i += WS_ROUNDING_BLOCK) {
        const ws_rounding_block block = ws_rounding_block_of(i, count);
        add_block(patch + i, block.size, inputs->mean + i, inputs->factor + block.matrix);
    }
}

static void add_image(void *context, int index, int image, const float *values)
{
    const rounding *run = context;
    convolution *conv = &run->convolutions[index];
    const ws_shape *input = &run->graph->tensors[conv->node->inputs[0]].shape;
    const ws_shape *output = &run->graph->tensors[conv->node->outputs[0]].shape;
    const int groups = conv->node->attrs.window.groups;
    const size_t group_size = ws_shape_count(input) / (size_t)(input->dim[0] * groups);
    for (int group = 0; group < groups; group++) {
        ws_random random = ws_random_stream((uint64_t)index, (uint64_t)image);
        for (int i = 0; i < PATCHES_PER_IMAGE; i++) {
            const int y = ws_random_below(&random, output->dim[2]);
            gather_patch(conv, input, values + group_size * (size_t)group, y,
                         ws_random_below(&random, output->dim[3]));
            add_patch(conv->patch, conv->rounder.count, &conv->inputs[group]);
        }
    }
    conv->patches += PATCHES_PER_IMAGE;
}

/* Turns a block's sums into the mean and the Cholesky factor of the damped covariance. */
static void factorise_block(double *mean, double *r, size_t count, int patches, double noise_variance)
{
    double trace = 0;
    for (size_t i = 0; i < count; i++)
        mean[i] /= patches;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i; j < count; j++)
            r[i * count + j] = r[i * count + j] / patches - mean[i] * mean[j];
        trace += r[i * count + i];
    }
    const double damping = DAMPING * fabs(trace) / (double)count + noise_variance;
    for (size_t i = 0; i < count; i++) {
        const double pivot = sqrt(fmax(r[i * count + i], 0) + damping);
        r[i * count + i] = pivot;
        for (size_t j = i + 1; j < count; j++)
            r[i * count + j] /= pivot;
        for (size_t k = i + 1; k < count; k++)
            for (size_t j = k; j < count; j++)
                r[k * count + j] -= r[i * count + k] * r[i * count + j];
    }
}

static void factorise(const ws_input_statistics *inputs, int count, int patches, double noise_variance)
{
    for (int i = 0; i < count; i += WS_ROUNDING_BLOCK) {
        const ws_rounding_block block = ws_rounding_block_of(i, count);
        factorise_block(inputs->mean + i, inputs->factor + block.matrix, (size_t)block.size, patches,
                        noise_variance);
    }
}

static void round_convolution(void *context, int index, int worker)
{
    (void)worker;
    const rounding *run = context;
    const convolution *conv = &run->convolutions[index];
    const ws_rounder *rounder = &conv->rounder;
    const int groups = conv->node->attrs.window.groups;
    const ws_filters filters = ws_filters_in(run->graph, conv->node);
    float *weights = run->graph->tensors[conv->node->inputs[1]].data;
    float *bias = run->graph->tensors[conv->node->inputs[2]].data;
    for (int group = 0; conv->patches && group < groups; group++)
        factorise(&conv->inputs[group], rounder->count, conv->patches,
                  rounder->input.scale * rounder->input.scale / 12);
    for (int c = 0; c < filters.channels; c++) {
        for (size_t i = 0; i < filters.length; i++)
            conv->filter[i] = weights[ws_filter_index(&filters, c, i)];
        conv->scales[c] = conv->patches
                              ? ws_round_channel(rounder, &conv->inputs[c / (filters.channels / groups)],
                                                 conv->filter, &bias[c])
                              : ws_snap_channel(rounder, conv->scales[c], conv->filter, &bias[c]);
        for (size_t i = 0; i < filters.length; i++)
            weights[ws_filter_index(&filters, c, i)] = conv->filter[i];
    }
}

static ws_status list_convolutions(ws_int8_plan *plan, rounding *run, ws_error *err)
{
    const ws_graph *graph = &plan->graph;
    *run = (rounding){graph,
                      ws_region_alloc(&plan->memory, (size_t)graph->node_count, sizeof *run->convolutions),
                      ws_region_alloc(&plan->memory, (size_t)graph->node_count, sizeof *run->inputs), 0};
    if (!run->convolutions || !run->inputs)
        return WS_FAIL_MEMORY(err);
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        if (!plan->weight_scales[n])
            continue;
        convolution *conv = &run->convolutions[run->count];
        run->inputs[run->count++] = node->inputs[0];
        *conv = (convolution){.node = node, .scales = plan->weight_scales[n]};
        const ws_filters filters = ws_filters_in(graph, node);
        ws_shape shape = graph->tensors[node->inputs[1]].shape;
        shape.dim[1] = shape.dim[!filters.axis];
        shape.dim[0] = filters.channels;
        conv->filter = ws_region_alloc(&plan->memory, filters.length, sizeof *conv->filter);
        if (!conv->filter ||
            !ws_rounder_init(&conv->rounder, shape, node->attrs.window.groups, plan->quant[node->inputs[0]],
                             plan->quant[node->outputs[0]].scale, &plan->memory))
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

static ws_status allocate_statistics(convolution *conv, ws_region *memory, ws_error *err)
{
    const size_t groups = (size_t)conv->node->attrs.window.groups;
    const size_t count = (size_t)conv->rounder.count;
    const size_t each = 1 + (size_t)ws_min(conv->rounder.count, WS_ROUNDING_BLOCK); /* a mean and a row */
    double *sums = WS_TRY_ALLOC(ws_region_alloc(memory, groups * count, each * sizeof *sums), err);
    conv->inputs = WS_TRY_ALLOC(ws_region_alloc(memory, groups, sizeof *conv->inputs), err);
    conv->patch = WS_TRY_ALLOC(ws_region_alloc(memory, count, sizeof *conv->patch), err);
    for (size_t group = 0; group < groups; group++, sums += count * each)
        conv->inputs[group] = (ws_input_statistics){sums, sums + count};
    return WS_OK;
}

ws_status ws_int8_round_weights(ws_int8_plan *plan, ws_error *err)
{
    rounding run;
    WS_TRY(list_convolutions(plan, &run, err));
    for (int i = 0; i < run.count; i++)
        WS_TRY(allocate_statistics(&run.convolutions[i], &plan->memory, err));
    WS_TRY(ws_int8_observe(plan, "rounding weights", run.inputs, run.count, add_image, &run, err));
    ws_pool_run(plan->pool, run.count, round_convolution, &run);
    return WS_OK;
}

ws_status ws_int8_snap_weights(ws_int8_plan *plan, ws_error *err)
{
    rounding run;
    WS_TRY(list_convolutions(plan, &run, err));
    ws_pool_run(plan->pool, run.count, round_convolution, &run);
    return WS_OK;
}
