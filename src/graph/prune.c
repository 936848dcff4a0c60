
#include "graph/passes.h"

/* An identity stays only where it gives a graph output its name, or gives bytes another scale. */
static void bypass_identities(ws_graph *graph, const ws_use *uses)
{
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count; i++) {
            const int producer = uses[node->inputs[i]].producer;
            if (producer != WS_NONE && graph->nodes[producer].op == WS_OP_IDENTITY &&
                graph->tensors[node->inputs[i]].quant.scale == 0)
                node->inputs[i] = graph->nodes[producer].inputs[0];
        }
    }
}

static bool is_needed(const ws_node *node, const bool *needed)
{
    bool any = false;
    for (int i = 0; i < node->output_count; i++)
        any |= needed[node->outputs[i]];
    return any;
}

static void drop_unneeded(ws_graph *graph, bool *needed)
{
    for (int i = 0; i < graph->output_count; i++)
        needed[graph->outputs[i]] = true;
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const ws_node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count && is_needed(node, needed); i++)
            needed[node->inputs[i]] = true;
    }
    int kept = 0;
    for (int n = 0; n < graph->node_count; n++) {
        if (is_needed(&graph->nodes[n], needed))
            graph->nodes[kept++] = graph->nodes[n];
    }
    graph->node_count = kept;
}

ws_status ws_graph_prune(ws_graph *graph, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    bypass_identities(graph, uses);
    drop_unneeded(graph,
                  WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)graph->tensor_count, sizeof(bool)), err));
    return WS_OK;
}
