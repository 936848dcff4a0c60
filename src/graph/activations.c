/* Opset 17 has neither SiLU nor Mish, so files hold x * Sigmoid(x) and x * Tanh(Softplus(x)). */
#include <stdio.h>

#include "graph/passes.h"

/* What `function` was applied to, to give `tensor`; otherwise WS_NONE. */
static int argument_of(const ws_graph *graph, const ws_use *uses, int tensor, ws_activation function)
{
    if (tensor == WS_NONE || uses[tensor].producer == WS_NONE)
        return WS_NONE;
    const ws_node *node = &graph->nodes[uses[tensor].producer];
    return node->op == WS_OP_ACTIVATE && node->attrs.activate.function == function ? node->inputs[0]
                                                                                   : WS_NONE;
}

static bool recognise(const ws_graph *graph, const ws_use *uses, ws_node *product, int x, int gate)
{
    const bool silu = argument_of(graph, uses, gate, WS_SIGMOID) == x;
    if (!silu && argument_of(graph, uses, argument_of(graph, uses, gate, WS_TANH), WS_SOFTPLUS) != x)
        return false;
    product->op = WS_OP_ACTIVATE;
    product->attrs = (ws_attrs){.activate = {.function = silu ? WS_SILU : WS_MISH}};
    product->inputs[0] = x;
    product->input_count = 1;
    return true;
}

ws_status ws_graph_join_activations(ws_graph *graph, ws_error *err)
{
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    bool changed = false;
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *node = &graph->nodes[n];
        for (int side = 0; node->op == WS_OP_MUL && side < 2; side++)
            changed |= recognise(graph, uses, node, node->inputs[side], node->inputs[!side]);
    }
    return changed ? ws_graph_prune(graph, err) : WS_OK;
}

/* Named by its place, so that reading a file and writing it again gives the same bytes. */
static int add_piece(ws_graph *graph, ws_activation function, int x)
{
    char name[32];
    snprintf(name, sizeof name, "gate_%d", graph->node_count);
    return ws_graph_add_op(graph, name, WS_OP_ACTIVATE, &(ws_attrs){.activate = {.function = function}}, &x,
                           1);
}

static void add_in_pieces(ws_graph *graph, ws_node node)
{
    const ws_activation function = node.attrs.activate.function;
    int factors[2];
    if (node.op == WS_OP_ACTIVATE && node.input_count == 1 && (function == WS_SILU || function == WS_MISH)) {
        factors[0] = node.inputs[0];
        factors[1] = function == WS_SILU
                         ? add_piece(graph, WS_SIGMOID, factors[0])
                         : add_piece(graph, WS_TANH, add_piece(graph, WS_SOFTPLUS, factors[0]));
        node = (ws_node){.op = WS_OP_MUL,
                         .input_count = 2,
                         .output_count = 1,
                         .inputs = factors,
                         .outputs = {node.outputs[0]}};
    }
    ws_graph_add_node(graph, &node);
}

ws_status ws_graph_split_activations(ws_graph *graph, ws_error *err)
{
    const ws_node *nodes = graph->nodes;
    const int count = graph->node_count;
    graph->nodes = NULL;
    graph->node_count = 0;
    for (int n = 0; n < count; n++)
        add_in_pieces(graph, nodes[n]);
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}
