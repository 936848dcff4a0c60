#include "vision/model/network.h"

#include "base/num.h"
#include "vision/model/crop_heads.h"
#include "vision/model/metadata.h"

/* For a file without our metadata: the shorter side to assume, and the coarsest padding to try. */
enum { FOREIGN_SIZE = 240, FOREIGN_MAX_MULTIPLE = 128 };

bool ws_network_takes_pixels(const ws_graph *graph)
{
    if (graph->input_count != 1)
        return false;
    const ws_tensor *input = &graph->tensors[graph->inputs[0]];
    return input->type == WS_F32 && input->shape.rank == 4 && input->shape.dim[1] == 3;
}

static ws_shape fill_shape(ws_shape shape, int width, int height)
{
    const int picture[WS_MAX_RANK] = {1, 3, height, width};
    for (int d = 0; d < shape.rank; d++) {
        if (shape.dim[d] == WS_NONE)
            shape.dim[d] = shape.rank == 4 ? picture[d] : 1;
    }
    return shape;
}

static ws_status infer_padded(const ws_graph *graph, int width, int height, int multiple, ws_network *network,
                              ws_error *err)
{
    *network = (ws_network){.size_multiple = multiple};
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &network->graph, err));
    ws_status status = ws_crop_head_keep(&network->graph, WS_ANY_CROP, err);
    for (int i = graph->input_count - 1; i >= 0; i--) {
        ws_shape *shape = &network->graph.tensors[graph->inputs[i]].shape;
        *shape =
            fill_shape(*shape, ws_div_up(width, multiple) * multiple, ws_div_up(height, multiple) * multiple);
        network->width = shape->rank == 4 ? shape->dim[3] : 0;
        network->height = shape->rank == 4 ? shape->dim[2] : 0;
    }
    if (status == WS_OK)
        status = ws_graph_infer(&network->graph, NULL, err);
    if (status != WS_OK)
        ws_network_free(network);
    return status;
}

/* The constant behind a node's input, looking through quantisation; NULL if the input is computed. */
static const ws_tensor *constant_behind(const ws_graph *graph, int tensor, int reader, bool *int8)
{
    for (int n = reader - 1; n >= 0 && !graph->tensors[tensor].data; n--) {
        const ws_node *node = &graph->nodes[n];
        if (node->outputs[0] != tensor)
            continue;
        if (node->op != WS_OP_DEQUANTIZE && node->op != WS_OP_QUANTIZE)
            return NULL;
        *int8 = true;
        tensor = node->inputs[0];
    }
    return graph->tensors[tensor].data ? &graph->tensors[tensor] : NULL;
}

bool ws_network_layer(const ws_network *network, int node, ws_network_layer_info *layer)
{
    const ws_graph *graph = &network->graph;
    const ws_node *self = &graph->nodes[node];
    if (self->op == WS_OP_QUANTIZE || self->op == WS_OP_DEQUANTIZE || self->op == WS_OP_IDENTITY)
        return false;
    const ws_tensor *output = &graph->tensors[self->outputs[0]];
    *layer = (ws_network_layer_info){.name = output->name ? output->name : "",
                                     .operation = ws_op_describe(self->op)->name,
                                     .output = output->shape,
                                     .macs = ws_node_macs(graph, self)};
    for (int i = 0; i < self->input_count; i++) {
        bool int8 = false;
        const ws_tensor *constant = constant_behind(graph, self->inputs[i], node, &int8);
        if (constant) {
            layer->parameters += (int64_t)ws_shape_count(&constant->shape);
            layer->int8 |= int8;
        }
    }
    return true;
}

static void add_up(ws_network *network)
{
    bool any_int8 = false;
    bool any_float = false;
    for (int n = 0; n < network->graph.node_count; n++) {
        ws_network_layer_info layer;
        if (!ws_network_layer(network, n, &layer))
            continue;
        network->macs += layer.macs;
        network->parameters += layer.parameters;
        const ws_op op = network->graph.nodes[n].op;
        if (op == WS_OP_CONV || op == WS_OP_CONV_TRANSPOSE)
            *(layer.int8 ? &any_int8 : &any_float) = true;
    }
    network->precision = any_float ? "mixed" : "int8";
    if (!any_int8)
        network->precision = "float32";
}

static ws_status check_fixed_size(const ws_graph *graph, int width, int height, ws_error *err)
{
    const ws_shape *shape = graph->input_count > 0 ? &graph->tensors[graph->inputs[0]].shape : NULL;
    if (!shape || shape->rank != 4)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the input is not a picture, so its size cannot be chosen");
    const ws_shape filled = fill_shape(*shape, width, height);
    if (filled.dim[3] < width || filled.dim[2] < height)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the file fixes its input at %dx%d, which cannot hold %dx%d",
                       filled.dim[3], filled.dim[2], width, height);
    return WS_OK;
}

ws_status ws_network_create(const ws_graph *graph, int width, int height, ws_network *network, ws_error *err)
{
    ws_model_info info;
    const bool ours = ws_metadata_read(graph, &info, NULL) == WS_OK;
    if (width > 0) {
        WS_TRY(check_fixed_size(graph, width, height, err));
    } else {
        height = ours ? info.working_size : FOREIGN_SIZE;
        width = (height * 4 + 1) / 3;
    }
    /* Another maker's network shows what it needs by the sizes at which its skip connections meet. */
    int multiple = ours ? info.size_multiple : 1;
    ws_status status = infer_padded(graph, width, height, multiple, network, err);
    while (status != WS_OK && !ours && (multiple *= 2) <= FOREIGN_MAX_MULTIPLE)
        status = infer_padded(graph, width, height, multiple, network, err);
    if (status == WS_OK)
        add_up(network);
    return status;
}

void ws_network_free(ws_network *network)
{
    ws_graph_free(&network->graph);
}
