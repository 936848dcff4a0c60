#include "vision/model.h"

#include <math.h>
#include <stdlib.h>

#include <weedsight/segment.h>

#include "graph/onnx.h"
#include "vision/network.h"

struct ws_model {
    const ws_graph *graph; /* `owned`, or a borrowed one */
    ws_graph owned;
    ws_model_info info;
};

/* From builtin.c. */
extern const uint8_t ws_builtin_model[];
extern const uint32_t ws_builtin_model_bytes;

const char *ws_model_name(const char *path)
{
    return path ? path : "the built-in model";
}

ws_status ws_model_read_graph(const char *path, ws_graph *graph, ws_error *err)
{
    if (path)
        return ws_onnx_read(path, graph, err);
    *graph = (ws_graph){0};
    if (ws_builtin_model_bytes == 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this build has no built-in model; name a model file");
    return ws_onnx_parse(ws_builtin_model, ws_builtin_model_bytes, graph, err);
}

/* A Relu or a quantiser can turn a damaged weight into plausible output, so the weights are checked too. */
static ws_status check_weights(const ws_graph *graph, ws_error *err)
{
    for (int t = 0; t < graph->tensor_count; t++) {
        const ws_tensor *tensor = &graph->tensors[t];
        const float *values = tensor->data;
        const size_t count = values && tensor->type == WS_F32 ? ws_shape_count(&tensor->shape) : 0;
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(values[i]))
                return WS_FAIL(err, WS_ERR_FORMAT,
                               "the weights '%.80s' are not all finite; the model is damaged or its training "
                               "diverged",
                               tensor->name ? tensor->name : "");
        }
    }
    return WS_OK;
}

static ws_status check_ends(const ws_graph *graph, ws_error *err)
{
    if (!ws_network_takes_pixels(graph) || graph->output_count != 1)
        return WS_FAIL(err, WS_ERR_FORMAT, "segmenting needs one float input [N, 3, H, W] and one output");
    const ws_shape *input = &graph->tensors[graph->inputs[0]].shape;
    if (input->dim[2] != WS_NONE || input->dim[3] != WS_NONE)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the input's size is fixed; export the model with a dynamic height and width");
    ws_network network;
    WS_TRY(ws_network_create(graph, 0, 0, &network, err));
    const ws_shape output = network.graph.tensors[graph->outputs[0]].shape;
    ws_network_free(&network);
    if (output.rank != 4 || output.dim[1] != WS_CLASS_COUNT)
        return WS_FAIL(err, WS_ERR_FORMAT, "the output is not [N, %d, H, W]: soil, crop and weed",
                       WS_CLASS_COUNT);
    return WS_OK;
}

static ws_status check_model(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    WS_TRY(ws_metadata_read(graph, info, err));
    WS_TRY(check_ends(graph, err));
    return check_weights(graph, err);
}

ws_status ws_model_from_graph(const ws_graph *graph, ws_model **model, ws_error *err)
{
    *model = NULL;
    ws_model_info info;
    WS_TRY(check_model(graph, &info, err));
    *model = malloc(sizeof **model);
    if (!*model)
        return WS_FAIL_MEMORY(err);
    **model = (ws_model){.graph = graph, .info = info};
    return WS_OK;
}

/* Takes `graph` over, on failure too. */
static ws_status adopt(ws_graph *graph, const char *name, ws_model **model, ws_error *err)
{
    const ws_status status = ws_model_from_graph(graph, model, err);
    if (status != WS_OK) {
        ws_graph_free(graph);
        ws_error_prefix(err, "%s", name);
        return status;
    }
    (*model)->owned = *graph;
    (*model)->graph = &(*model)->owned;
    return WS_OK;
}

ws_status ws_model_load(const char *path, ws_model **model, ws_error *err)
{
    *model = NULL;
    ws_graph graph;
    WS_TRY(ws_model_read_graph(path, &graph, err));
    return adopt(&graph, ws_model_name(path), model, err);
}

ws_status ws_model_parse(const void *bytes, size_t size, ws_model **model, ws_error *err)
{
    *model = NULL;
    ws_graph graph;
    WS_TRY(ws_onnx_parse(bytes, size, &graph, err));
    return adopt(&graph, "the model in memory", model, err);
}

void ws_model_free(ws_model *model)
{
    if (model)
        ws_graph_free(&model->owned);
    free(model);
}

const ws_model_info *ws_model_describe(const ws_model *model)
{
    return &model->info;
}

const ws_graph *ws_model_graph(const ws_model *model)
{
    return model->graph;
}
