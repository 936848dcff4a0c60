/* Ultralytics can end a detector with operators that pick its best boxes. Weedsight picks them itself. */
#include "graph/onnx_ops.h"

#include <string.h>

#include "base/names.h"

static bool is_op(const Ws__Node *node, const char *op)
{
    return strcmp(node->op_type, op) == 0;
}

static bool is_from_ultralytics(const Ws__Model *model)
{
    for (size_t i = 0; i < model->n_metadata_props; i++)
        if (strcmp(model->metadata_props[i]->key, "imgsz") == 0)
            return true;
    return false;
}

/* The last of the first `count` nodes that joins something to probabilities. */
static ws_status find_list(const Ws__Graph *graph, size_t count, const char **list, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names probabilities = {0};
    for (size_t i = 0; i < count; i++) {
        const Ws__Node *node = graph->node[i];
        if (node->n_output == 1 && is_op(node, "Sigmoid"))
            WS_TRY(ws_names_set(&probabilities, node->output[0], 0, err));
        if (node->n_output == 1 && is_op(node, "Concat") && node->n_input == 2 &&
            ws_names_has(&probabilities, node->input[1]))
            *list = node->output[0];
    }
    return WS_OK;
}

static bool is_needed(const Ws__Node *node, const ws_names *needed)
{
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i] && ws_names_has(needed, node->output[i]))
            return true;
    return false;
}

/* What is dropped moves to the end of its list, where it is still freed. */
static ws_status keep_sources(Ws__Graph *graph, const char *list, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names needed = {0};
    WS_TRY(ws_names_set(&needed, list, 0, err));
    for (size_t n = graph->n_node; n-- > 0;)
        for (size_t i = is_needed(graph->node[n], &needed) ? graph->node[n]->n_input : 0; i-- > 0;)
            WS_TRY(ws_names_set(&needed, graph->node[n]->input[i], 0, err));
    const size_t nodes = graph->n_node, constants = graph->n_initializer;
    graph->n_node = graph->n_initializer = 0;
    for (size_t i = 0; i < nodes; i++) {
        Ws__Node *node = graph->node[i];
        if (is_needed(node, &needed)) {
            graph->node[i] = graph->node[graph->n_node];
            graph->node[graph->n_node++] = node;
        }
    }
    for (size_t i = 0; i < constants; i++) {
        Ws__Tensor *constant = graph->initializer[i];
        if (ws_names_has(&needed, constant->name)) {
            graph->initializer[i] = graph->initializer[graph->n_initializer];
            graph->initializer[graph->n_initializer++] = constant;
        }
    }
    return WS_OK;
}

ws_status ws_onnx_without_picking(const Ws__Model *model, Ws__Graph *kept, const char **output, ws_error *err)
{
    *kept = *model->graph[0];
    *output = NULL;
    size_t first = 0;
    while (first < kept->n_node && !is_op(kept->node[first], "NonMaxSuppression") &&
           !is_op(kept->node[first], "TopK"))
        first++;
    if (first == kept->n_node)
        return WS_OK;
    if (is_from_ultralytics(model))
        WS_TRY(find_list(kept, first, output, err));
    if (!*output)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the model picks its own boxes (%s), which is supported only for Ultralytics' YOLO",
                       kept->node[first]->op_type);
    return keep_sources(kept, *output, err);
}
