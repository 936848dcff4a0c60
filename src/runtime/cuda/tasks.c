#include "runtime/cuda/tasks.h"

#include <stdlib.h>

#include "graph/passes.h"
#include "runtime/cuda.h"
#include "runtime/cuda/gpu.h"

static const ws_activate STRAIGHT = {WS_LEAKY_RELU, 1}, RELU = {WS_LEAKY_RELU, 0};

typedef struct lister {
    const ws_graph *graph;
    ws_cuda_tasks *tasks;
    ws_use *uses;
    struct fact {
        ws_cuda_task *maker; /* NULL for anything but a feature map */
        bool weights;        /* a constant, or slices of constants put together */
        bool unstored;       /* lies between a batch norm and its curve */
        int slope_readers;
    } * facts;
    int turn; /* of the lanes beside the first */
} lister;

static ws_cuda_task task_of(ws_job_kind kind, const ws_node *node, int first, int second, int out)
{
    return (ws_cuda_task){kind, node, {first, second}, WS_NONE, out, WS_NONE, .curve = STRAIGHT};
}

static void append(lister *l, ws_cuda_task task)
{
    ws_cuda_task *added = &l->tasks->items[l->tasks->count++];
    *added = task;
    if (task.out != WS_NONE)
        l->facts[task.out].maker = added;
}

static void append_aside(lister *l, ws_cuda_task task)
{
    task.out = WS_NONE;
    task.lane = 1 + l->turn++ % (WS_LANES - 1);
    append(l, task);
}

/* Takes the task that makes `tensor` off the list, to be appended again with more to do. */
static ws_cuda_task postpone(lister *l, int tensor, int out)
{
    ws_cuda_task task = *l->facts[tensor].maker;
    l->facts[tensor].maker->kind = WS_JOB_NONE;
    task.out = out;
    return task;
}

static bool can_take_addend(const lister *l, int tensor)
{
    const ws_cuda_task *task = l->facts[tensor].maker;
    return l->uses[tensor].readers == 1 && task->addend == WS_NONE && !task->relu &&
           (task->kind == WS_JOB_POINTWISE || task->kind == WS_JOB_NORM || task->kind == WS_JOB_DEPTHWISE ||
            task->kind == WS_JOB_RESIZE);
}

static bool adds_bias(const ws_graph *graph, const ws_node *node)
{
    const ws_tensor *x = &graph->tensors[node->inputs[0]], *bias = &graph->tensors[node->inputs[1]];
    return bias->data && ws_shape_equal(&bias->shape, &(ws_shape){4, {1, x->shape.dim[1], 1, 1}});
}

static void add_sum(lister *l, const ws_node *node)
{
    const int *in = node->inputs;
    if (adds_bias(l->graph, node)) {
        ws_cuda_task task = task_of(WS_JOB_POINTWISE, node, in[0], WS_NONE, node->outputs[0]);
        task.bias = in[1];
        task.relu = node->attrs.relu;
        append(l, task);
        return;
    }
    const int own = can_take_addend(l, in[0]) && (!can_take_addend(l, in[1]) || in[0] > in[1]) ? 0 : 1;
    ws_cuda_task task = can_take_addend(l, in[own])
                            ? postpone(l, in[own], node->outputs[0])
                            : task_of(WS_JOB_POINTWISE, node, in[own], WS_NONE, node->outputs[0]);
    task.addend = in[1 - own];
    task.relu = node->attrs.relu;
    append(l, task);
}

static void add_curve(lister *l, const ws_node *node, ws_activate curve)
{
    const int x = node->inputs[0];
    const ws_cuda_task *before = l->facts[x].maker;
    const bool plain = before->node && before->addend == WS_NONE && !before->relu &&
                       before->curve.function == STRAIGHT.function && before->curve.alpha == STRAIGHT.alpha;
    /* Going back, a batch norm works its own output out again. */
    const int readers = l->uses[x].readers - (before->kind == WS_JOB_NORM ? l->facts[x].slope_readers : 0);
    const bool joins =
        plain && readers == 1 && (before->kind == WS_JOB_NORM || before->kind == WS_JOB_POINTWISE);
    ws_cuda_task task = joins ? postpone(l, x, node->outputs[0])
                              : task_of(WS_JOB_POINTWISE, node, x, WS_NONE, node->outputs[0]);
    l->facts[x].unstored = joins;
    task.curve = curve;
    append(l, task);
}

static void add_slope(lister *l, const ws_node *node, ws_activate curve)
{
    ws_cuda_task task = task_of(WS_JOB_POINTWISE, node, node->inputs[0], node->inputs[1], node->outputs[0]);
    task.curve = curve;
    append(l, task);
}

static void add_norm(lister *l, const ws_node *node)
{
    const bool back = node->op == WS_OP_BATCH_NORM_GRAD;
    ws_cuda_task task =
        task_of(WS_JOB_NORM, node, node->inputs[0], back ? node->inputs[1] : WS_NONE, node->outputs[0]);
    task.curve = node->attrs.relu ? RELU : STRAIGHT;
    const ws_cuda_task *slope = l->facts[node->inputs[0]].maker;
    if (back && slope->node && slope->node->op == WS_OP_ACTIVATE_GRAD && l->facts[slope->in[1]].unstored) {
        const ws_cuda_task taken = postpone(l, node->inputs[0], WS_NONE);
        task.in[0] = taken.in[0];
        task.curve = taken.curve;
    }
    append(l, task);
}

static void add_convolution(lister *l, const ws_node *node)
{
    const ws_shape *weights = &l->graph->tensors[ws_weights_of(node)].shape;
    const int groups = node->attrs.window.groups;
    const bool depthwise = groups > 1 && weights->dim[0] == groups && weights->dim[1] == 1;
    ws_cuda_task task =
        task_of(depthwise ? WS_JOB_DEPTHWISE : WS_JOB_CONV, node, node->inputs[0], WS_NONE, node->outputs[0]);
    if (node->op == WS_OP_CONV_WEIGHT_GRAD) {
        task.in[1] = node->inputs[1];
        append_aside(l, task);
        return;
    }
    if (!depthwise && (node->input_count > 2 || node->attrs.relu)) {
        append(l, task);
        task = task_of(WS_JOB_POINTWISE, node, task.out, WS_NONE, task.out);
    }
    task.bias = node->input_count > 2 ? node->inputs[2] : WS_NONE;
    task.relu = node->attrs.relu;
    append(l, task);
}

/* How many of the node's first inputs are feature maps; 0 if we cannot run it. */
static int maps_read(const ws_graph *graph, const ws_node *node)
{
    const ws_tensor *tensors = graph->tensors;
    switch (node->op) {
    case WS_OP_ADD:
        if (adds_bias(graph, node))
            return 1;
        return ws_shape_equal(&tensors[node->inputs[0]].shape, &tensors[node->inputs[1]].shape) ? 2 : 0;
    case WS_OP_CONCAT:
    case WS_OP_SOFTMAX:
        return node->attrs.axis == 1 ? node->input_count : 0;
    case WS_OP_ACTIVATE_GRAD:
    case WS_OP_AVERAGE_POOL_GRAD:
    case WS_OP_BATCH_NORM_GRAD:
    case WS_OP_CONV_WEIGHT_GRAD:
    case WS_OP_MAX_POOL_GRAD:
    case WS_OP_RELU_GRAD:
    case WS_OP_RESIZE_GRAD:
        return 2;
    case WS_OP_ACTIVATE:
    case WS_OP_AVERAGE_POOL:
    case WS_OP_BATCH_NORM:
    case WS_OP_BATCH_NORM_TRAIN:
    case WS_OP_BIAS_GRAD:
    case WS_OP_CONV:
    case WS_OP_CONV_TRANSPOSE:
    case WS_OP_IDENTITY:
    case WS_OP_MAX_POOL:
    case WS_OP_RELU:
    case WS_OP_RESIZE:
    case WS_OP_SLICE:
        return 1;
    default:
        return 0;
    }
}

static bool arranges_weights(const lister *l, const ws_node *node)
{
    const ws_tensor *first = &l->graph->tensors[node->inputs[0]];
    bool all =
        (node->op == WS_OP_SLICE && first->data) || (node->op == WS_OP_CONCAT && node->attrs.axis == 0);
    for (int i = 0; all && i < node->input_count; i++) {
        const int producer = l->uses[node->inputs[i]].producer;
        all = l->facts[node->inputs[i]].weights &&
              (producer == WS_NONE || l->graph->nodes[producer].op == WS_OP_SLICE);
    }
    return all;
}

static bool is_runnable(const lister *l, const ws_node *node)
{
    const int maps = maps_read(l->graph, node);
    const bool convolves = ws_op_convolves(node->op) || node->op == WS_OP_CONV_WEIGHT_GRAD;
    bool runnable = maps > 0 && l->graph->tensors[node->outputs[0]].type == WS_F32;
    for (int i = 0; runnable && i < node->input_count; i++) {
        const ws_tensor *in = &l->graph->tensors[node->inputs[i]];
        const bool statistics = node->op == WS_OP_BATCH_NORM_GRAD && i == 2;
        const bool weights =
            convolves && node->inputs[i] == ws_weights_of(node) && l->facts[node->inputs[i]].weights;
        runnable = i < maps ? l->facts[node->inputs[i]].maker && in->shape.rank == 4
                            : statistics || weights || (in->data && in->type == WS_F32);
    }
    return runnable;
}

static void add_node(lister *l, const ws_node *node)
{
    ws_cuda_task task = task_of(WS_JOB_COPY, node, node->inputs[0], WS_NONE, node->outputs[0]);
    switch (node->op) {
    case WS_OP_ADD:
        add_sum(l, node);
        return;
    case WS_OP_ACTIVATE:
    case WS_OP_RELU:
        add_curve(l, node, node->op == WS_OP_RELU ? RELU : node->attrs.activate);
        return;
    case WS_OP_ACTIVATE_GRAD:
    case WS_OP_RELU_GRAD:
        add_slope(l, node, node->op == WS_OP_RELU_GRAD ? RELU : node->attrs.activate);
        return;
    case WS_OP_BATCH_NORM:
    case WS_OP_BATCH_NORM_TRAIN:
    case WS_OP_BATCH_NORM_GRAD:
        add_norm(l, node);
        return;
    case WS_OP_CONV:
    case WS_OP_CONV_TRANSPOSE:
    case WS_OP_CONV_WEIGHT_GRAD:
        add_convolution(l, node);
        return;
    case WS_OP_BIAS_GRAD:
        task.kind = WS_JOB_NORM;
        append_aside(l, task);
        return;
    case WS_OP_AVERAGE_POOL:
    case WS_OP_AVERAGE_POOL_GRAD:
    case WS_OP_MAX_POOL:
    case WS_OP_MAX_POOL_GRAD:
        task.kind = WS_JOB_POOL;
        task.in[1] = node->op == WS_OP_MAX_POOL_GRAD ? node->inputs[1] : WS_NONE;
        break;
    case WS_OP_RESIZE:
    case WS_OP_RESIZE_GRAD:
        task.kind = WS_JOB_RESIZE;
        break;
    case WS_OP_SOFTMAX:
        task.kind = WS_JOB_SOFTMAX;
        break;
    default:
        break;
    }
    append(l, task);
}

/* Such as the zeros between the gradients of slices. */
static void import_constants(lister *l, const ws_node *node)
{
    for (const int *t = node->inputs; t < node->inputs + node->input_count; t++)
        if (l->graph->tensors[*t].data && l->facts[*t].weights && l->graph->tensors[*t].shape.rank == 4 &&
            !l->facts[*t].maker)
            append(l, task_of(WS_JOB_IMPORT, NULL, WS_NONE, WS_NONE, *t));
}

static ws_status add_nodes(lister *l, int first, int end, ws_error *err)
{
    for (const ws_node *node = l->graph->nodes + first; node < l->graph->nodes + end; node++) {
        if (node->op == WS_OP_CONCAT && node->attrs.axis == 1)
            import_constants(l, node);
        if (arranges_weights(l, node))
            l->facts[node->outputs[0]].weights = true;
        else if (is_runnable(l, node))
            add_node(l, node);
        else
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "the GPU back end cannot run this model's %s: use --device cpu",
                           ws_op_describe(node->op)->name);
    }
    return WS_OK;
}

static ws_status add_ports(lister *l, ws_job_kind kind, const int *tensors, int count, ws_error *err)
{
    for (const int *t = tensors; t < tensors + count; t++) {
        if (l->graph->tensors[*t].shape.rank != 4 || (kind == WS_JOB_EXPORT && !l->facts[*t].maker))
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "the GPU back end takes and gives only batches of maps: use --device cpu");
        append(l, task_of(kind, NULL, kind == WS_JOB_EXPORT ? *t : WS_NONE, WS_NONE,
                          kind == WS_JOB_IMPORT ? *t : WS_NONE));
    }
    return WS_OK;
}

static ws_status list_all(lister *l, const ws_program *program, ws_error *err)
{
    const ws_graph *graph = l->graph;
    for (int t = 0; t < graph->tensor_count; t++)
        l->facts[t].weights = graph->tensors[t].data && graph->tensors[t].type == WS_F32;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->op == WS_OP_ACTIVATE_GRAD)
            l->facts[node->inputs[1]].slope_readers++;
    const int losses = graph->input_count - program->given_inputs;
    WS_TRY(add_ports(l, WS_JOB_IMPORT, graph->inputs, program->given_inputs, err));
    l->tasks->first_forward = l->tasks->count;
    WS_TRY(add_nodes(l, 0, program->forward_nodes, err));
    WS_TRY(
        add_ports(l, WS_JOB_EXPORT, graph->outputs, program->gradients ? losses : graph->output_count, err));
    l->tasks->first_backward = l->tasks->count;
    WS_TRY(add_ports(l, WS_JOB_IMPORT, graph->inputs + program->given_inputs, losses, err));
    return add_nodes(l, program->forward_nodes, graph->node_count, err);
}

ws_status ws_cuda_list_tasks(const ws_program *program, ws_region *memory, ws_cuda_tasks *tasks,
                             ws_error *err)
{
    const ws_graph *graph = &program->graph;
    const size_t most =
        2 * (size_t)graph->node_count + (size_t)graph->tensor_count + (size_t)graph->output_count;
    *tasks = (ws_cuda_tasks){.items = ws_region_alloc(memory, most, sizeof *tasks->items)};
    lister l = {graph, tasks, ws_graph_uses(graph),
                .facts = ws_region_alloc(memory, (size_t)graph->tensor_count, sizeof *l.facts)};
    const ws_status status =
        tasks->items && l.uses && l.facts ? list_all(&l, program, err) : WS_FAIL_MEMORY(err);
    free(l.uses);
    return status;
}

ws_status ws_cuda_check(const ws_program *program, ws_error *err)
{
    ws_region memory = {0};
    ws_cuda_tasks tasks;
    const ws_status status = ws_cuda_list_tasks(program, &memory, &tasks, err);
    ws_region_free(&memory);
    return status;
}
