#include "graph/graph.h"

#include <limits.h>
#include <string.h>

size_t ws_dtype_size(ws_dtype type)
{
    static const size_t sizes[] = {[WS_F32] = 4, [WS_U8] = 1, [WS_I8] = 1, [WS_I32] = 4, [WS_I64] = 8};
    return sizes[type];
}

size_t ws_shape_count(const ws_shape *shape)
{
    size_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= (size_t)shape->dim[i];
    return count;
}

bool ws_shape_equal(const ws_shape *a, const ws_shape *b)
{
    return a->rank == b->rank && memcmp(a->dim, b->dim, (size_t)a->rank * sizeof a->dim[0]) == 0;
}

bool ws_shape_valid(const ws_shape *shape)
{
    if (shape->rank < 0 || shape->rank > WS_MAX_RANK)
        return false;
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        count *= shape->dim[i];
        if (count < 1 || count > INT_MAX / 4)
            return false;
    }
    return true;
}

void ws_graph_free(ws_graph *graph)
{
    ws_region_free(&graph->memory);
    *graph = (ws_graph){0};
}

/* Appends to one of the graph's lists, whose count a pass may lower, unless memory has run out. */
#define APPEND(graph, items, count, item)                                                                    \
    ((graph)->out_of_memory = (graph)->out_of_memory || !WS_APPEND(&(graph)->memory, items, count, item))

/* A copy that the graph owns; zeros for NULL. */
static void *keep(ws_graph *graph, const void *data, size_t count, size_t size)
{
    void *copy = graph->out_of_memory ? NULL : ws_region_alloc(&graph->memory, count, size);
    graph->out_of_memory = !copy;
    return copy && data ? memcpy(copy, data, count * size) : copy;
}

static const char *keep_text(ws_graph *graph, const char *text)
{
    return text ? keep(graph, text, strlen(text) + 1, 1) : NULL;
}

static int append_tensor(ws_graph *graph, ws_tensor tensor)
{
    tensor.name = keep_text(graph, tensor.name);
    APPEND(graph, graph->tensors, graph->tensor_count, tensor);
    return graph->out_of_memory ? WS_NONE : graph->tensor_count - 1;
}

int ws_graph_add_tensor(ws_graph *graph, const char *name)
{
    return append_tensor(graph, (ws_tensor){.name = name});
}

int ws_graph_add_input(ws_graph *graph, const char *name, ws_dtype type, ws_shape shape)
{
    const int tensor = append_tensor(graph, (ws_tensor){.name = name, .type = type, .shape = shape});
    APPEND(graph, graph->inputs, graph->input_count, tensor);
    return graph->out_of_memory ? WS_NONE : tensor;
}

int ws_graph_add_constant(ws_graph *graph, const char *name, ws_dtype type, ws_shape shape, const void *data)
{
    void *values = keep(graph, data, ws_shape_count(&shape), ws_dtype_size(type));
    return append_tensor(graph, (ws_tensor){.name = name, .type = type, .shape = shape, .data = values});
}

void ws_graph_add_node(ws_graph *graph, const ws_node *node)
{
    ws_node copy = *node; /* `node` may be in the array that is about to move */
    copy.inputs = keep(graph, copy.inputs, (size_t)copy.input_count, sizeof *copy.inputs);
    APPEND(graph, graph->nodes, graph->node_count, copy);
}

int ws_graph_add_op(ws_graph *graph, const char *name, ws_op op, const ws_attrs *attrs, const int *inputs,
                    int input_count)
{
    ws_node node = {.op = op, .input_count = input_count, .output_count = ws_op_describe(op)->outputs};
    node.inputs = (int *)inputs; /* only read */
    if (attrs)
        node.attrs = *attrs;
    for (int i = 0; i < node.output_count; i++)
        node.outputs[i] = ws_graph_add_tensor(graph, i == 0 ? name : NULL);
    ws_graph_add_node(graph, &node);
    return graph->out_of_memory ? WS_NONE : node.outputs[0];
}

void ws_graph_add_output(ws_graph *graph, int tensor)
{
    APPEND(graph, graph->outputs, graph->output_count, tensor);
}

/* property_count if absent. */
static int find_property(const ws_graph *graph, const char *key)
{
    int i = 0;
    while (i < graph->property_count && strcmp(graph->properties[i].key, key) != 0)
        i++;
    return i;
}

void ws_graph_set_property(ws_graph *graph, const char *key, const char *value)
{
    const ws_property property = {keep_text(graph, key), keep_text(graph, value)};
    const int i = find_property(graph, key);
    if (i == graph->property_count)
        APPEND(graph, graph->properties, graph->property_count, property);
    else if (!graph->out_of_memory)
        graph->properties[i] = property;
}

const char *ws_graph_property(const ws_graph *graph, const char *key)
{
    const int i = find_property(graph, key);
    return i < graph->property_count ? graph->properties[i].value : NULL;
}

ws_status ws_graph_copy(const ws_graph *graph, ws_copy_mode mode, ws_graph *copy, ws_error *err)
{
    *copy = (ws_graph){.out_of_memory = graph->out_of_memory};
    for (int i = 0; i < graph->tensor_count; i++) {
        ws_tensor tensor = graph->tensors[i];
        if (tensor.data && mode == WS_COPY_CONSTANTS)
            tensor.data = keep(copy, tensor.data, ws_shape_count(&tensor.shape), ws_dtype_size(tensor.type));
        append_tensor(copy, tensor);
    }
    for (int i = 0; i < graph->node_count; i++)
        ws_graph_add_node(copy, &graph->nodes[i]);
    for (int i = 0; i < graph->input_count; i++)
        APPEND(copy, copy->inputs, copy->input_count, graph->inputs[i]);
    for (int i = 0; i < graph->output_count; i++)
        ws_graph_add_output(copy, graph->outputs[i]);
    for (int i = 0; i < graph->property_count; i++)
        ws_graph_set_property(copy, graph->properties[i].key, graph->properties[i].value);
    if (!copy->out_of_memory)
        return WS_OK;
    ws_graph_free(copy);
    return WS_FAIL_MEMORY(err);
}
