/* ONNX asks for nodes in an order in which they can run, but converters append theirs at the end. */
#include "base/names.h"
#include "graph/onnx_ops.h"

typedef struct node_visit {
    size_t next_input;
    bool seen;
} node_visit;

ws_status ws_onnx_sort_nodes(Ws__Graph *graph, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names makers = {0};
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const size_t count = graph->n_node;
    node_visit *visits = WS_TRY_ALLOC(ws_region_alloc(&memory, count + 1, sizeof *visits), err);
    int *stack = WS_TRY_ALLOC(ws_region_alloc(&memory, count + 1, sizeof *stack), err);
    Ws__Node **sorted =
        (Ws__Node **)WS_TRY_ALLOC(ws_region_alloc(&memory, count + 1, sizeof(Ws__Node *)), err);
    for (size_t n = count; n-- > 0;)
        for (size_t i = 0; i < graph->node[n]->n_output; i++)
            if (*graph->node[n]->output[i])
                WS_TRY(ws_names_set(&makers, graph->node[n]->output[i], (int)n, err));
    size_t placed = 0;
    for (size_t first = 0; first < count; first++) {
        int depth = !visits[first].seen;
        stack[0] = (int)first;
        while (depth > 0) {
            Ws__Node *node = graph->node[stack[depth - 1]];
            node_visit *visit = &visits[stack[depth - 1]];
            visit->seen = true;
            if (visit->next_input == node->n_input) {
                sorted[placed++] = node;
                depth--;
                continue;
            }
            const int maker = ws_names_get(&makers, node->input[visit->next_input++]);
            if (maker >= 0 && !visits[maker].seen)
                stack[depth++] = maker;
        }
    }
    for (size_t n = 0; n < count; n++)
        graph->node[n] = sorted[n];
    return WS_OK;
}
