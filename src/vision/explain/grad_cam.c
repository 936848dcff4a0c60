/* Sessions give gradients for trainable constants only. So a probe, a constant of zeros, is added to each
 * layer, and nothing else is trainable: the backward pass ends there. */
#include "vision/explain/grad_cam.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "graph/filters.h"
#include "graph/passes.h"

int ws_last_convolutions(const ws_graph *graph, int tensor, const ws_node *found[WS_CAM_LAYERS])
{
    bool *feeds = calloc((size_t)graph->tensor_count, sizeof *feeds);
    if (!feeds)
        return -1;
    feeds[tensor] = true;
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const ws_node *node = &graph->nodes[n];
        for (int i = 0; feeds[node->outputs[0]] && !ws_op_convolves(node->op) && i < node->input_count; i++)
            feeds[node->inputs[i]] = true;
    }
    int count = 0;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (feeds[node->outputs[0]] && ws_op_convolves(node->op) && count < WS_CAM_LAYERS)
            found[count++] = node;
    free(feeds);
    return count;
}

static void add_layer(ws_cam *cam, int tensor)
{
    bool known = false;
    for (int i = 0; i < cam->layer_count; i++)
        known |= cam->layers[i] == tensor;
    if (!known && cam->layer_count < WS_CAM_LAYERS)
        cam->layers[cam->layer_count++] = tensor;
}

static ws_status choose_last_layers(const ws_graph *graph, ws_cam *cam, ws_error *err)
{
    for (int output = 0; output < graph->output_count; output++) {
        const ws_node *last[WS_CAM_LAYERS];
        const int count = ws_last_convolutions(graph, graph->outputs[output], last);
        if (count < 0)
            return WS_FAIL_MEMORY(err);
        for (int i = 0; i < count; i++)
            add_layer(cam, last[i]->inputs[0]);
    }
    return cam->layer_count > 0 ? WS_OK
                                : WS_FAIL(err, WS_ERR_UNSUPPORTED, "the model has no convolution to explain");
}

static ws_status choose_named_layer(const ws_graph *graph, const char *name, ws_cam *cam, ws_error *err)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const ws_tensor *tensor = &graph->tensors[node->outputs[0]];
        if (tensor->name && strcmp(tensor->name, name) == 0 && tensor->shape.rank == 4 &&
            tensor->shape.dim[0] == 1) {
            add_layer(cam, node->outputs[0]);
            return WS_OK;
        }
    }
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "the scores depend on no feature map called '%.80s'; name an activation from 'weedsight info'", name);
}

/* Returns the probe. The sum takes the layer's place, and becomes the graph's next output. */
static int insert_probe(ws_graph *graph, int layer)
{
    const int probe = ws_graph_add_constant(graph, NULL, WS_F32, graph->tensors[layer].shape, NULL);
    const int sum = ws_graph_add_op(graph, NULL, WS_OP_ADD, NULL, (int[]){layer, probe}, 2);
    if (sum == WS_NONE)
        return WS_NONE;
    graph->tensors[probe].trainable = true;
    const ws_node added = graph->nodes[graph->node_count - 1];
    int at = graph->node_count - 1;
    for (; at > 0 && graph->nodes[at - 1].outputs[0] != layer; at--) {
        graph->nodes[at] = graph->nodes[at - 1];
        for (int i = 0; i < graph->nodes[at].input_count; i++)
            if (graph->nodes[at].inputs[i] == layer)
                graph->nodes[at].inputs[i] = sum;
    }
    graph->nodes[at] = added;
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == layer)
            graph->outputs[i] = ws_graph_add_op(graph, NULL, WS_OP_IDENTITY, NULL, &sum, 1);
    ws_graph_add_output(graph, sum);
    return probe;
}

ws_status ws_cam_create(ws_graph *graph, const char *layer, ws_pool *pool, ws_cam *cam, ws_error *err)
{
    *cam = (ws_cam){.scores = graph->output_count};
    WS_TRY(ws_graph_prune(graph, err));
    /* A training session would normalise by this one picture's statistics. */
    WS_TRY(ws_graph_remove_batch_norm(graph, err));
    for (int t = 0; t < graph->tensor_count; t++)
        graph->tensors[t].trainable = false;
    WS_TRY(layer ? choose_named_layer(graph, layer, cam, err) : choose_last_layers(graph, cam, err));
    for (int i = 0; i < cam->layer_count; i++)
        cam->probes[i] = insert_probe(graph, cam->layers[i]);
    ws_session_options options = {.pool = pool, .training = true};
    WS_TRY(ws_isa_choose(&options.isa, err));
    const ws_status status = ws_session_create(graph, NULL, &options, &cam->session, err);
    if (status != WS_OK && layer)
        ws_error_prefix(err, "back to layer '%.80s'", layer);
    return status;
}

static void weigh_channels(const float *values, const float *gradients, int channels, size_t cells,
                           float *map)
{
    for (int c = 0; c < channels; c++, values += cells, gradients += cells) {
        double weight = 0;
        for (size_t i = 0; i < cells; i++)
            weight += gradients[i];
        for (size_t i = 0; i < cells; i++)
            map[i] += (float)weight * values[i];
    }
}

static bool has_gradient(const float *gradients, int channels, size_t cells)
{
    bool any = false;
    for (size_t c = 0; c < (size_t)channels; c++)
        any |= gradients[c * cells] != 0;
    return any;
}

static void subtract_mean(const float *gradients, int channels, size_t cells, float *map)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < cells; i++) {
        const bool counts = has_gradient(gradients + i, channels, cells);
        sum += counts ? map[i] : 0;
        count += counts;
    }
    for (size_t i = 0; i < cells; i++)
        map[i] = has_gradient(gradients + i, channels, cells) ? map[i] - (float)(sum / count) : 0;
}

/* The two cells that pixel `at` of `size` lies between, and the second's share. */
static float between(int at, int size, int cells, int nearest[2])
{
    const float place = ws_maxf(((float)at + 0.5F) * (float)cells / (float)size - 0.5F, 0);
    nearest[0] = ws_min((int)place, cells - 1);
    nearest[1] = ws_min(nearest[0] + 1, cells - 1);
    return place - (float)nearest[0];
}

static void add_enlarged(const float *map, int columns, int rows, float *heat, int width, int height)
{
    for (int y = 0; y < height; y++) {
        int row[2], column[2];
        const float down = between(y, height, rows, row);
        for (int x = 0; x < width; x++, heat++) {
            const float across = between(x, width, columns, column);
            for (int corner = 0; corner < 4; corner++)
                *heat += ws_maxf(map[row[corner / 2] * columns + column[corner % 2]], 0) *
                         (corner / 2 ? down : 1 - down) * (corner % 2 ? across : 1 - across);
        }
    }
}

ws_status ws_cam_draw(const ws_cam *cam, bool relative, int width, int height, float *heat, ws_error *err)
{
    const size_t count = (size_t)width * (size_t)height;
    ws_session_backward(cam->session);
    memset(heat, 0, count * sizeof *heat);
    for (int i = 0; i < cam->layer_count; i++) {
        const ws_shape shape = ws_session_output_shape(cam->session, cam->scores + i);
        const size_t cells = (size_t)shape.dim[2] * (size_t)shape.dim[3];
        float *map = WS_TRY_ALLOC(calloc(cells, sizeof *map), err);
        const float *gradients = ws_session_gradient(cam->session, cam->probes[i]);
        weigh_channels(ws_session_output(cam->session, cam->scores + i, 0), gradients, shape.dim[1], cells,
                       map);
        if (relative)
            subtract_mean(gradients, shape.dim[1], cells, map);
        add_enlarged(map, shape.dim[3], shape.dim[2], heat, width, height);
        free(map);
    }
    float most = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(heat[i]))
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "the model computes values that are not finite; it is damaged");
        most = ws_maxf(most, heat[i]);
    }
    for (size_t i = 0; most > 0 && i < count; i++)
        heat[i] /= most;
    return WS_OK;
}
