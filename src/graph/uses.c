/* Who makes and who reads each tensor. */
#include "graph/passes.h"

#include <stdlib.h>

static void count_reader(ws_use *use, int node)
{
    use->sole_reader = use->readers++ == 0 ? node : WS_NONE;
}

ws_use *ws_graph_uses(const ws_graph *graph)
{
    ws_use *uses = graph->out_of_memory ? NULL : calloc((size_t)graph->tensor_count + 1, sizeof *uses);
    if (!uses)
        return NULL;
    for (int t = 0; t < graph->tensor_count; t++)
        uses[t] = (ws_use){.producer = WS_NONE, .sole_reader = WS_NONE};
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count; i++)
            count_reader(&uses[node->inputs[i]], n);
        for (int i = 0; i < node->output_count; i++)
            uses[node->outputs[i]].producer = n;
    }
    for (int i = 0; i < graph->output_count; i++)
        count_reader(&uses[graph->outputs[i]], WS_NONE);
    return uses;
}
