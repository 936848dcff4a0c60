#include "train/int8/plan.h"

#include <stdlib.h>

#include "graph/passes.h"

enum { OBSERVED_BATCHES = 24 };

static bool ends_graph(const ws_graph *graph, int tensor)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] == tensor)
                return false;
    return true;
}

/* NULL if the node can run on bytes. */
static const char *objection(const ws_graph *graph, const ws_node *node)
{
    const ws_tensor *tensors = graph->tensors;
    if (ws_op_takes_tokens(node->op))
        return "as part of a transformer; distil the model into a small one instead";
    for (int i = 0; i < node->input_count; i++)
        if ((tensors[node->inputs[i]].data != NULL) != (ws_op_convolves(node->op) && i > 0))
            return "with these constant or computed inputs";
    switch (node->op) {
    case WS_OP_ADD:
        return ws_shape_equal(&tensors[node->inputs[0]].shape, &tensors[node->inputs[1]].shape)
                   ? NULL
                   : "with broadcasting";
    case WS_OP_CONCAT:
        return node->attrs.axis == 1 ? NULL : "along any axis but the channels";
    case WS_OP_SOFTMAX:
        return ends_graph(graph, node->outputs[0]) ? NULL : "before the end";
    case WS_OP_CONV_TRANSPOSE:
        return ws_has_filters(node) ? NULL : "in groups";
    case WS_OP_ACTIVATE:
    case WS_OP_AVERAGE_POOL:
    case WS_OP_CONV:
    case WS_OP_SLICE:
    case WS_OP_MAX_POOL:
    case WS_OP_RELU:
    case WS_OP_RESIZE:
        return NULL;
    default:
        return "at all";
    }
}

static ws_status check_nodes(const ws_graph *graph, ws_error *err)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const char *problem = objection(graph, node);
        if (problem)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s cannot be quantised %s",
                           ws_op_describe(node->op)->name, problem);
    }
    return WS_OK;
}

static ws_status give_own_constants(ws_graph *graph, ws_node *node, ws_error *err)
{
    int *inputs = ws_region_alloc(&graph->memory, 3, sizeof *inputs);
    if (!inputs)
        return WS_FAIL_MEMORY(err);
    const ws_tensor weights = graph->tensors[node->inputs[1]];
    const ws_tensor bias =
        node->input_count > 2 ? graph->tensors[node->inputs[2]] : (ws_tensor){.name = "bias"};
    inputs[0] = node->inputs[0];
    inputs[1] = ws_graph_add_constant(graph, weights.name, WS_F32, weights.shape, weights.data);
    inputs[2] = ws_graph_add_constant(
        graph, bias.name, WS_F32, (ws_shape){1, {ws_filters_of(node, &weights.shape).channels}}, bias.data);
    node->inputs = inputs;
    node->input_count = 3;
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

static int stored_output(const ws_graph *graph, const ws_use *uses, const ws_node *node)
{
    const int reader = uses[node->outputs[0]].sole_reader;
    if ((ws_op_convolves(node->op) || node->op == WS_OP_ADD) && reader != WS_NONE &&
        graph->nodes[reader].op == WS_OP_RELU)
        return graph->nodes[reader].outputs[0];
    return node->op == WS_OP_SOFTMAX ? WS_NONE : node->outputs[0];
}

/* Slices of the input hold different things, such as colour and depth, so they are rounded apart. Past a
 * global average there is too little work left for rounding to save any time. */
static void find_unrounded(const ws_int8_plan *plan, const ws_use *uses)
{
    const ws_graph *graph = &plan->graph;
    const int input = graph->inputs[0];
    int slices = 0;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool *unrounded = &plan->unrounded[node->outputs[0]];
        slices += node->op == WS_OP_SLICE && node->inputs[0] == input;
        *unrounded = node->op == WS_OP_AVERAGE_POOL && node->attrs.window.global;
        for (int i = 0; i < node->input_count; i++)
            *unrounded |= plan->unrounded[node->inputs[i]];
    }
    plan->unrounded[input] = !plan->task->pixels && slices == uses[input].readers;
}

static ws_status index_tensors(ws_int8_plan *plan, const ws_use *uses, ws_error *err)
{
    const ws_graph *graph = &plan->graph;
    plan->stored_as = ws_region_alloc(&plan->memory, (size_t)graph->tensor_count, sizeof *plan->stored_as);
    plan->quant = ws_region_alloc(&plan->memory, (size_t)graph->tensor_count, sizeof *plan->quant);
    plan->weight_scales =
        ws_region_alloc(&plan->memory, (size_t)graph->node_count, sizeof *plan->weight_scales);
    plan->unrounded = ws_region_alloc(&plan->memory, (size_t)graph->tensor_count, sizeof *plan->unrounded);
    if (!plan->stored_as || !plan->quant || !plan->weight_scales || !plan->unrounded)
        return WS_FAIL_MEMORY(err);
    find_unrounded(plan, uses);
    for (int t = 0; t < graph->tensor_count; t++)
        plan->stored_as[t] = t == graph->inputs[0] ? t : WS_NONE;
    for (int n = 0; n < graph->node_count; n++) {
        const int output = graph->nodes[n].outputs[0];
        plan->stored_as[output] = stored_output(graph, uses, &graph->nodes[n]);
        if (!ws_op_convolves(graph->nodes[n].op) || plan->unrounded[output])
            continue;
        plan->weight_scales[n] =
            ws_region_alloc(&plan->memory, (size_t)ws_channels_of(graph, output), sizeof(float));
        if (!plan->weight_scales[n])
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

ws_status ws_int8_prepare(ws_int8_plan *plan, ws_error *err)
{
    ws_graph *graph = &plan->graph;
    const ws_graph *model = plan->task->model;
    plan->declared_input = model->tensors[model->inputs[0]].shape;
    WS_TRY(ws_graph_copy(model, WS_COPY_CONSTANTS, graph, err));
    WS_TRY(ws_graph_remove_batch_norm(graph, err));
    WS_TRY(ws_graph_prune(graph, err));
    const int channels = plan->task->pixels ? 3 : plan->declared_input.dim[1];
    WS_TRY(ws_graph_infer(
        graph, &(ws_shape){4, {WS_INT8_BATCH, channels, plan->task->height, plan->task->width}}, err));
    WS_TRY(check_nodes(graph, err));
    for (int n = 0; n < graph->node_count; n++)
        if (ws_op_convolves(graph->nodes[n].op))
            WS_TRY(give_own_constants(graph, &graph->nodes[n], err));
    ws_use *uses = ws_graph_uses(graph);
    const ws_status status = uses ? index_tensors(plan, uses, err) : WS_FAIL_MEMORY(err);
    free(uses);
    return status;
}

void ws_int8_plan_free(ws_int8_plan *plan)
{
    ws_graph_free(&plan->graph);
    ws_region_free(&plan->memory);
}

typedef struct observation {
    const ws_int8_plan *plan;
    ws_observer_fn *observer;
    void *context;
    ws_graph graph; /* with the observed tensors as its outputs */
    ws_session *session;
    int *outputs; /* for each observed tensor; WS_NONE for the graph's input */
    int first_image;
    ws_region memory;
} observation;

static void draw_sample(void *context, int image, int worker)
{
    (void)worker;
    const observation *run = context;
    const ws_int8_task *task = run->plan->task;
    const int index = run->first_image + image;
    ws_random random = ws_random_stream(0, (uint64_t)index);
    task->sample(task->context, index, OBSERVED_BATCHES * WS_INT8_BATCH, &random,
                 ws_session_input(run->session, 0, image));
}

static void show_tensor(void *context, int index, int worker)
{
    (void)worker;
    const observation *run = context;
    const int output = run->outputs[index];
    for (int image = 0; image < WS_INT8_BATCH; image++)
        run->observer(run->context, index, run->first_image + image,
                      output == WS_NONE ? ws_session_input(run->session, 0, image)
                                        : ws_session_output(run->session, output, image));
}

static int output_for(ws_graph *graph, int tensor)
{
    if (tensor == graph->inputs[0])
        return WS_NONE;
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == tensor)
            return i;
    ws_graph_add_output(graph, tensor);
    return graph->output_count - 1;
}

static ws_status observe(observation *run, const char *purpose, const int *tensors, int count, ws_error *err)
{
    const ws_int8_plan *plan = run->plan;
    WS_TRY(ws_graph_copy(&plan->graph, WS_BORROW_CONSTANTS, &run->graph, err));
    run->outputs = ws_region_alloc(&run->memory, (size_t)count, sizeof *run->outputs);
    if (!run->outputs)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < count; i++)
        run->outputs[i] = output_for(&run->graph, tensors[i]);
    ws_session_options options = {.pool = plan->pool, .backend = WS_BACKEND_NATIVE};
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_session_create(&run->graph, NULL, &options, &run->session, err));
    for (int batch = 0; batch < OBSERVED_BATCHES; batch++) {
        if (ws_progress_stopped(plan->progress))
            return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while %s", purpose);
        ws_progress_show(plan->progress, (double)batch / OBSERVED_BATCHES, "%s", purpose);
        run->first_image = batch * WS_INT8_BATCH;
        ws_pool_run(plan->pool, WS_INT8_BATCH, draw_sample, run);
        ws_session_run(run->session);
        ws_pool_run(plan->pool, count, show_tensor, run);
    }
    return WS_OK;
}

ws_status ws_int8_observe(const ws_int8_plan *plan, const char *purpose, const int *tensors, int count,
                          ws_observer_fn *observer, void *context, ws_error *err)
{
    observation run = {.plan = plan, .observer = observer, .context = context};
    const ws_status status = observe(&run, purpose, tensors, count, err);
    ws_session_free(run.session);
    ws_graph_free(&run.graph);
    ws_region_free(&run.memory);
    return status;
}
