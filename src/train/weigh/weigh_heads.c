#include "train/weigh/weigh_heads.h"

/* In a box, a plane for each species tells the plant's leaves from a neighbour's of another kind. In a whole
 * picture it learns how dense that species is, which takes enough plants, and the name is not always known.
 */
void ws_weigh_heads_plan(const ws_specimen *const *plants, int count, int species_count, ws_weigh_spec *spec)
{
    int counts[WS_MAX_SPECIES] = {0}, common = 0;
    for (int i = 0; i < count; i++)
        common += ++counts[plants[i]->species] == WS_FEWEST_WEIGHED_PLANTS;
    spec->unnamed_head = spec->boxes == 0 && species_count > 1 && common == species_count;
    spec->heads = spec->boxes > 0 || spec->unnamed_head ? species_count + spec->unnamed_head : 1;
}

/* Row i becomes the old row `sources[i]`, or the mean of all old rows where that is negative. */
static ws_status choose_rows(ws_graph *graph, ws_tensor *tensor, const int *sources, int rows, ws_error *err)
{
    const size_t old_rows = (size_t)tensor->shape.dim[0], length = ws_shape_count(&tensor->shape) / old_rows;
    const float *old = tensor->data;
    float *values = WS_TRY_ALLOC(ws_region_alloc(&graph->memory, (size_t)rows, length * sizeof *values), err);
    for (size_t row = 0; row < (size_t)rows; row++) {
        const size_t first = sources[row] < 0 ? 0 : (size_t)sources[row];
        const size_t count = sources[row] < 0 ? old_rows : 1;
        for (size_t i = 0; i < count * length; i++)
            values[row * length + i % length] += old[first * length + i] / (float)count;
    }
    tensor->data = values;
    tensor->shape.dim[0] = rows;
    return WS_OK;
}

static bool is_head(const ws_graph *graph, const ws_node *node)
{
    bool fits = node->op == WS_OP_CONV && node->attrs.window.groups == 1 && node->input_count == 3 &&
                node->outputs[0] == graph->outputs[0];
    for (int i = 1; fits && i < 3; i++)
        fits = graph->tensors[node->inputs[i]].data && graph->tensors[node->inputs[i]].type == WS_F32;
    return fits;
}

ws_status ws_weigh_heads_adopt(ws_graph *graph, const ws_model_info *old_info, const ws_weigh_spec *old_spec,
                               const ws_model_info *info, const ws_weigh_spec *spec, ws_error *err)
{
    if (graph->node_count == 0 || !is_head(graph, &graph->nodes[graph->node_count - 1]))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a weight model that Weedsight trained can be trained further");
    int sources[WS_MAX_SPECIES + 1];
    for (int i = 0; i < spec->heads; i++) {
        const bool named = spec->heads >= info->species_count && i < info->species_count;
        sources[i] = ws_weigh_head(old_info, old_spec, named ? info->species[i].name : NULL);
    }
    const int *inputs = graph->nodes[graph->node_count - 1].inputs;
    graph->tensors[graph->outputs[0]].shape.dim[1] = spec->heads;
    WS_TRY(choose_rows(graph, &graph->tensors[inputs[1]], sources, spec->heads, err));
    return choose_rows(graph, &graph->tensors[inputs[2]], sources, spec->heads, err);
}
