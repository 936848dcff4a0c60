#include "runtime/program.h"

#include <math.h>

#include "graph/passes.h"

static ws_status check_floats(const ws_graph *graph, const int *tensors, int count, ws_error *err)
{
    for (int i = 0; i < count; i++) {
        if (graph->tensors[tensors[i]].type != WS_F32)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "integer inputs and outputs are not supported: export the model with float ones");
    }
    return WS_OK;
}

static ws_status check_pixels(const ws_graph *graph, ws_error *err)
{
    const ws_shape *shape = graph->input_count == 1 ? &graph->tensors[graph->inputs[0]].shape : NULL;
    if (!shape || shape->rank != 4 || shape->dim[0] != 1 || shape->dim[1] != 3)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the model does not take one RGB image");
    return WS_OK;
}

ws_status ws_program_attach_pixels(ws_program *program, ws_error *err)
{
    ws_graph *graph = &program->graph;
    ws_node source = {.op = WS_OP_CONVERT, .output_count = 1, .outputs = {graph->inputs[0]}};
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    ws_graph_add_node(graph, &source);
    if (graph->out_of_memory)
        return WS_FAIL_MEMORY(err);
    const int reader = uses[graph->inputs[0]].sole_reader;
    if (reader != WS_NONE && graph->nodes[reader].op == WS_OP_CONVERT) {
        const int bytes = graph->nodes[reader].outputs[0];
        const ws_quant quant = graph->tensors[bytes].quant;
        if (quant.zero == 0 && fabsf(quant.scale * UINT8_MAX - 1) < 1e-3F) {
            source.outputs[0] = bytes;
            graph->nodes[reader].output_count = 0;
        }
    }
    for (int n = graph->node_count - 1; n > 0; n--)
        graph->nodes[n] = graph->nodes[n - 1];
    graph->nodes[0] = source;
    /* It stays listed, to give the batch size, but nothing is fed through it. */
    graph->inputs[0] = ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){0}, NULL);
    WS_TRY(ws_graph_prune(graph, err));
    program->forward_nodes = graph->node_count;
    return WS_OK;
}

ws_status ws_program_make(const ws_graph *given, const ws_shape *input_shapes,
                          const ws_session_options *options, ws_program *program, ws_error *err)
{
    ws_graph *graph = &program->graph;
    WS_TRY(ws_graph_copy(given, WS_BORROW_CONSTANTS, graph, err));
    WS_TRY(ws_graph_prune(graph, err));
    WS_TRY(ws_graph_infer(graph, input_shapes, err));
    WS_TRY(check_floats(graph, graph->inputs, graph->input_count, err));
    WS_TRY(check_floats(graph, graph->outputs, graph->output_count, err));
    if (!options->training)
        WS_TRY(ws_graph_fold_batch_norm(graph, err));
    WS_TRY(ws_graph_fuse_relu(graph, err));
    program->given_inputs = graph->input_count;
    if (options->training) {
        program->forward_nodes = graph->node_count;
        const size_t tensors = (size_t)graph->tensor_count;
        program->gradients = WS_TRY_ALLOC(ws_region_alloc(&graph->memory, tensors, sizeof(int)), err);
        return ws_graph_differentiate(graph, program->gradients, err);
    }
    WS_TRY(ws_graph_lower_int8(graph, err));
    if (options->pixels)
        WS_TRY(check_pixels(graph, err));
    program->forward_nodes = graph->node_count;
    return WS_OK;
}
