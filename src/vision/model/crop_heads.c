#include "vision/model/crop_heads.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "graph/passes.h"
#include "vision/model/metadata.h"

#define OUTPUT_PREFIX "probabilities."
#define KEY_PREFIX "weedsight.crop."

typedef struct head_label {
    char text[WS_MAX_CROP_NAME + 40];
} head_label;

static head_label label_of(const char *before, const char *crop, const char *after)
{
    head_label label;
    snprintf(label.text, sizeof label.text, "%s%.*s%s", before, WS_MAX_CROP_NAME, crop, after);
    return label;
}

static head_label threshold_key(const ws_graph *graph, int head)
{
    return label_of(KEY_PREFIX, ws_crop_head_name(graph, head), ".weed_threshold");
}

int ws_crop_head_count(const ws_graph *graph)
{
    for (int i = 1; i < graph->output_count; i++) {
        const char *name = graph->tensors[graph->outputs[i]].name;
        if (!name || strncmp(name, OUTPUT_PREFIX, strlen(OUTPUT_PREFIX)) != 0)
            return 0;
    }
    return graph->output_count > 1 && ws_metadata_present(graph) ? graph->output_count - 1 : 0;
}

const char *ws_crop_head_name(const ws_graph *graph, int head)
{
    return graph->tensors[graph->outputs[head]].name + strlen(OUTPUT_PREFIX);
}

int ws_crop_head_find(const ws_graph *graph, const char *crop)
{
    int head = ws_crop_head_count(graph);
    while (head > WS_ANY_CROP && strcasecmp(ws_crop_head_name(graph, head), crop) != 0)
        head--;
    return head;
}

const char *ws_crop_head_data(const ws_graph *graph, int head)
{
    const char *data =
        ws_graph_property(graph, label_of(KEY_PREFIX, ws_crop_head_name(graph, head), ".data").text);
    return data ? data : "";
}

void ws_crop_head_set_threshold(ws_graph *graph, int head, double threshold)
{
    ws_metadata_write_numbers(graph, threshold_key(graph, head).text, &threshold, 1);
}

/* NULL unless a node with this operator makes the tensor. */
static const ws_node *maker_of(const ws_graph *graph, int tensor, ws_op op)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->outputs[0] == tensor && node->op == op)
            return node;
    return NULL;
}

static int copy_constant(ws_graph *graph, int tensor, head_label name)
{
    const ws_tensor source = graph->tensors[tensor];
    return ws_graph_add_constant(graph, name.text, source.type, source.shape, source.data);
}

ws_status ws_crop_head_add(ws_graph *graph, const char *crop, const char *data, ws_error *err)
{
    const size_t length = strlen(crop);
    if (length == 0 || length > WS_MAX_CROP_NAME || ws_crop_head_find(graph, crop) != WS_ANY_CROP)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "'%.80s' cannot name a head: give each crop once, in 1 to %d bytes", crop,
                       WS_MAX_CROP_NAME);
    const ws_node *softmax = maker_of(graph, graph->outputs[WS_ANY_CROP], WS_OP_SOFTMAX);
    const ws_node *last = softmax ? maker_of(graph, softmax->inputs[0], WS_OP_CONV) : NULL;
    if (!last || last->input_count != 3 || !graph->tensors[last->inputs[1]].data ||
        !graph->tensors[last->inputs[2]].data)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "only a model that ends in Conv, with a bias, and Softmax can have a head for each crop");
    const ws_node conv = *last;
    const ws_attrs axis = softmax->attrs;
    int inputs[3] = {conv.inputs[0]};
    inputs[1] = copy_constant(graph, conv.inputs[1], label_of("head.", crop, ".weight"));
    inputs[2] = copy_constant(graph, conv.inputs[2], label_of("head.", crop, ".bias"));
    const int logits =
        ws_graph_add_op(graph, label_of("head.", crop, ".conv").text, WS_OP_CONV, &conv.attrs, inputs, 3);
    ws_graph_add_output(graph, ws_graph_add_op(graph, label_of(OUTPUT_PREFIX, crop, "").text, WS_OP_SOFTMAX,
                                               &axis, &logits, 1));
    ws_graph_set_property(graph, label_of(KEY_PREFIX, crop, ".data").text, data);
    ws_model_info info;
    WS_TRY(graph->out_of_memory ? WS_FAIL_MEMORY(err) : ws_metadata_read(graph, &info, err));
    ws_crop_head_set_threshold(graph, graph->output_count - 1, info.weed_threshold);
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

static ws_status describe_head(ws_graph *graph, int head, ws_error *err)
{
    ws_model_info info;
    WS_TRY(ws_metadata_read(graph, &info, err));
    WS_TRY(
        ws_metadata_read_numbers(graph, threshold_key(graph, head).text, 0, 1, &info.weed_threshold, 1, err));
    info.crops = ws_crop_head_name(graph, head);
    return ws_metadata_write(graph, &info, err);
}

ws_status ws_crop_head_keep(ws_graph *graph, int head, ws_error *err)
{
    if (ws_crop_head_count(graph) == 0)
        return WS_OK;
    if (head != WS_ANY_CROP)
        WS_TRY(describe_head(graph, head, err));
    int kept = 0;
    for (int i = 0; i < graph->property_count; i++)
        if (strncmp(graph->properties[i].key, KEY_PREFIX, strlen(KEY_PREFIX)) != 0)
            graph->properties[kept++] = graph->properties[i];
    graph->property_count = kept;
    graph->outputs[0] = graph->outputs[head];
    graph->output_count = 1;
    return ws_graph_prune(graph, err);
}

bool ws_knows_crop(const ws_model_info *info, const char *crop)
{
    for (int i = 0; i < info->species_count; i++)
        if (info->species[i].role == WS_ROLE_CROP && strcasecmp(info->species[i].name, crop) == 0)
            return true;
    const size_t length = strlen(crop);
    for (const char *at = info->crops; length > 0 && *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncasecmp(at, crop, length) == 0 && strchr(",", at[length + strspn(at + length, " ")]))
            return true;
    }
    return false;
}
