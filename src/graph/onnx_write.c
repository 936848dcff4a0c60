/* Describes a graph as protobuf-c messages, which borrow its constants, and packs them. */
#include <weedsight/version.h>

#include "base/names.h"
#include "graph/onnx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/infer.h"
#include "graph/onnx_ops.h"
#include "graph/passes.h"

enum { IR_VERSION = 8, OPSET = 17, NAME_BYTES = 256 };

extern const uint8_t ws_onnx_functions[], ws_onnx_functions_end[];

typedef struct onnx_writer {
    const ws_graph *declared;
    /* Copies inferred at two sizes of every open dimension: what differs between them is open too. */
    ws_graph small, large;
    ws_names taken;
    char **names; /* by tensor; NULL until it has appeared */
    Ws__Graph out;
    ws_region memory;
    ws_error *err;
} onnx_writer;

#define ALLOCATE(w, pointer, count)                                                                          \
    (pointer) = WS_TRY_ALLOC(ws_region_alloc(&(w)->memory, count, sizeof(__typeof__(*(pointer)))), (w)->err)

static ws_status probe(onnx_writer *w, int batch, int side, ws_graph *copy)
{
    WS_TRY(ws_graph_copy(w->declared, WS_BORROW_CONSTANTS, copy, w->err));
    for (int i = 0; i < copy->input_count; i++) {
        ws_shape *shape = &copy->tensors[copy->inputs[i]].shape;
        for (int d = 0; d < shape->rank; d++)
            if (shape->dim[d] == WS_NONE)
                shape->dim[d] = d == 0 ? batch : side;
    }
    for (int n = 0; n < copy->node_count; n++)
        if (copy->nodes[n].op == WS_OP_SHAPE) /* inference would put this one size in its place */
            return WS_FAIL(w->err, WS_ERR_ARGUMENT, "cannot write a Shape to ONNX");
    WS_TRY(ws_graph_split_activations(copy, w->err));
    return ws_graph_infer(copy, NULL, w->err);
}

/* Takes `wish` if it is free, or else numbers it. */
static ws_status claim_name(onnx_writer *w, const char *wish, int number, char **name)
{
    char numbered[NAME_BYTES];
    const char *candidate = wish ? wish : "";
    for (; !*candidate || ws_names_has(&w->taken, candidate); number += w->small.tensor_count) {
        snprintf(numbered, sizeof numbered, "%.200s_%d", wish ? wish : "t", number);
        candidate = numbered;
    }
    *name = ws_region_strdup(&w->memory, candidate);
    return *name ? ws_names_set(&w->taken, *name, number, w->err) : WS_FAIL_MEMORY(w->err);
}

static ws_status write_constant(onnx_writer *w, const ws_tensor *tensor, char *name)
{
    Ws__Tensor *out = NULL;
    ALLOCATE(w, out, 1);
    ws__tensor__init(out);
    ALLOCATE(w, out->dims, WS_MAX_RANK);
    for (; out->n_dims < (size_t)tensor->shape.rank; out->n_dims++)
        out->dims[out->n_dims] = tensor->shape.dim[out->n_dims];
    out->name = name;
    out->has_data_type = out->has_raw_data = true;
    out->data_type = ws_onnx_type_code(tensor->type);
    out->raw_data.len = ws_shape_count(&tensor->shape) * ws_dtype_size(tensor->type);
    out->raw_data.data = tensor->data;
    w->out.initializer[w->out.n_initializer++] = out;
    return WS_OK;
}

/* Names a tensor on its first appearance, and stores it then if it is a constant. */
static ws_status mention(onnx_writer *w, int index, char **name)
{
    const ws_tensor *tensor = &w->small.tensors[index];
    if (!w->names[index]) {
        WS_TRY(claim_name(w, tensor->name, index, &w->names[index]));
        if (tensor->data)
            WS_TRY(write_constant(w, tensor, w->names[index]));
    }
    *name = w->names[index];
    return WS_OK;
}

/* Equal symbols promise equal sizes. So the batch has one, and the rest are particular to their tensor. */
static ws_status write_dimension(onnx_writer *w, int tensor, int d, Ws__Dimension *out)
{
    static const char *const axes[] = {"batch", "channels", "height", "width"};
    const int small = w->small.tensors[tensor].shape.dim[d], large = w->large.tensors[tensor].shape.dim[d];
    ws__dimension__init(out);
    if (small == large) {
        out->has_dim_value = true;
        out->dim_value = small;
    } else if (d == 0 && small == 1 && large == 2) {
        out->dim_param = (char *)axes[0];
    } else {
        ALLOCATE(w, out->dim_param, NAME_BYTES);
        snprintf(out->dim_param, NAME_BYTES, "%.200s_%s", w->names[tensor], axes[d]);
    }
    return WS_OK;
}

static ws_status write_value(onnx_writer *w, int tensor, Ws__Value **out)
{
    struct {
        Ws__Value value;
        Ws__ValueType type, *types[1];
        Ws__TensorType tensor_type, *tensor_types[1];
        Ws__Shape shape, *shapes[1];
        Ws__Dimension dim[WS_MAX_RANK], *dims[WS_MAX_RANK];
    } *v = NULL;
    ALLOCATE(w, v, 1);
    ws__value__init(&v->value);
    ws__value_type__init(v->types[0] = &v->type);
    ws__tensor_type__init(v->tensor_types[0] = &v->tensor_type);
    ws__shape__init(v->shapes[0] = &v->shape);
    v->value.n_type = v->type.n_tensor_type = v->tensor_type.n_shape = 1;
    v->value.type = v->types;
    v->type.tensor_type = v->tensor_types;
    v->tensor_type.shape = v->shapes;
    v->shape.dim = v->dims;

    const ws_tensor *inferred = &w->small.tensors[tensor];
    WS_TRY(mention(w, tensor, &v->value.name));
    v->tensor_type.has_elem_type = true;
    v->tensor_type.elem_type = ws_onnx_type_code(inferred->type);
    v->shape.n_dim = (size_t)inferred->shape.rank;
    for (int d = 0; d < inferred->shape.rank; d++)
        WS_TRY(write_dimension(w, tensor, d, v->dims[d] = &v->dim[d]));
    *out = &v->value;
    return WS_OK;
}

/* Appends an input that is an attribute of ours. Its values must live as long as the writer. */
static ws_status write_extra_input(onnx_writer *w, const ws_tensor *tensor, Ws__Node *out)
{
    char **name = &out->input[out->n_input++];
    WS_TRY(claim_name(w, tensor->name, (int)w->out.n_node, name));
    return write_constant(w, tensor, *name);
}

static ws_status write_slice_inputs(onnx_writer *w, const ws_node *node, Ws__Node *out)
{
    static const char *const names[] = {"starts", "ends", "axes"};
    const int x = node->inputs[0];
    if (w->small.tensors[x].shape.dim[1] != w->large.tensors[x].shape.dim[1])
        return WS_FAIL(w->err, WS_ERR_ARGUMENT, "cannot write a Slice of an open dimension to ONNX");
    int64_t *values = NULL;
    ALLOCATE(w, values, 3);
    values[0] = node->attrs.slice.first;
    values[1] = values[0] + node->attrs.slice.count;
    values[2] = 1;
    for (int i = 0; i < 3; i++)
        WS_TRY(write_extra_input(
            w, &(ws_tensor){.name = names[i], .type = WS_I64, .shape = {1, {1}}, .data = &values[i]}, out));
    return WS_OK;
}

/* ONNX takes (x, roi, scales, sizes) where we have attributes. */
static ws_status write_resize_inputs(onnx_writer *w, const ws_node *node, Ws__Node *out)
{
    const ws_resize *resize = &node->attrs.resize;
    const int y = node->outputs[0];
    const int *small = w->small.tensors[y].shape.dim, *large = w->large.tensors[y].shape.dim;
    const bool by_size = resize->size[0] || resize->size[1];
    ws_tensor given = {
        .name = by_size ? "sizes" : "scales", .type = by_size ? WS_I64 : WS_F32, .shape = {1, {4}}};
    int64_t *sizes = NULL;
    float *scales = NULL;
    ALLOCATE(w, sizes, 4);
    ALLOCATE(w, scales, 4);
    for (int d = 0; d < 4; d++) {
        if (by_size && small[d] != large[d])
            return WS_FAIL(w->err, WS_ERR_UNSUPPORTED,
                           "opset 17 has no Resize to a size with an open dimension");
        sizes[d] = small[d];
        scales[d] = d < 2 ? 1 : resize->scale[d - 2];
    }
    given.data = by_size ? (void *)sizes : (void *)scales;
    out->input[1] = out->input[2] = "";
    out->n_input = by_size ? 3 : 2;
    return write_extra_input(w, &given, out);
}

static ws_status write_node(onnx_writer *w, const ws_node *node)
{
    Ws__Node *out = NULL;
    ALLOCATE(w, out, 1);
    ws__node__init(out);
    w->out.node[w->out.n_node++] = out;
    WS_TRY(ws_onnx_write_op(node, &w->memory, out, w->err));
    ALLOCATE(w, out->input, (size_t)node->input_count + 3);
    for (; out->n_input < (size_t)node->input_count; out->n_input++)
        WS_TRY(mention(w, node->inputs[out->n_input], &out->input[out->n_input]));
    if (node->op == WS_OP_RESIZE)
        WS_TRY(write_resize_inputs(w, node, out));
    if (node->op == WS_OP_SLICE)
        WS_TRY(write_slice_inputs(w, node, out));
    /* Quantisers choose nodes by name, so each takes its output's. */
    out->n_output = 1;
    out->output = &out->name;
    return mention(w, node->outputs[0], &out->name);
}

static ws_status write_graph(onnx_writer *w)
{
    const ws_graph *graph = &w->small; /* inference has filled in the kernel sizes */
    Ws__Graph *out = &w->out;
    ALLOCATE(w, w->names, (size_t)graph->tensor_count);
    ALLOCATE(w, out->initializer, (size_t)graph->tensor_count + 3 * (size_t)graph->node_count);
    ALLOCATE(w, out->input, (size_t)graph->input_count);
    ALLOCATE(w, out->output, (size_t)graph->output_count);
    ALLOCATE(w, out->node, (size_t)graph->node_count);
    out->name = "weedsight";
    /* Inputs and outputs come first, so that they keep their names. */
    for (int i = 0; i < graph->input_count; i++)
        WS_TRY(write_value(w, graph->inputs[i], &out->input[out->n_input++]));
    for (int i = 0; i < graph->output_count; i++)
        WS_TRY(write_value(w, graph->outputs[i], &out->output[out->n_output++]));
    for (int i = 0; i < graph->node_count; i++)
        WS_TRY(write_node(w, &graph->nodes[i]));
    return WS_OK;
}

static ws_status write_properties(onnx_writer *w, Ws__Model *model)
{
    const ws_graph *graph = w->declared;
    Ws__Property *items = NULL;
    model->n_metadata_props = (size_t)graph->property_count;
    ALLOCATE(w, items, model->n_metadata_props);
    ALLOCATE(w, model->metadata_props, model->n_metadata_props);
    for (int i = 0; i < graph->property_count; i++) {
        ws__property__init(model->metadata_props[i] = &items[i]);
        items[i].key = (char *)graph->properties[i].key;
        items[i].value = (char *)graph->properties[i].value;
    }
    return WS_OK;
}

static ws_status write_model(onnx_writer *w, uint8_t **bytes, size_t *size)
{
    WS_TRY(probe(w, 1, 256, &w->small));
    WS_TRY(probe(w, 2, 384, &w->large));
    WS_TRY(write_graph(w));
    Ws__Opset opset = WS__OPSET__INIT;
    opset.has_version = true;
    opset.version = OPSET;
    Ws__Model model = WS__MODEL__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = "weedsight";
    model.producer_version = WS_VERSION;
    model.n_graph = model.n_opset_import = 1;
    model.graph = (Ws__Graph *[]){&w->out};
    model.opset_import = (Ws__Opset *[]){&opset};
    WS_TRY(write_properties(w, &model));
    /* Two encoded messages, one after the other, are one message with the fields of both. */
    size_t functions_size = 0;
    for (int n = 0; n < w->small.node_count; n++)
        if (ws_op_takes_tokens(w->small.nodes[n].op))
            functions_size = (uintptr_t)ws_onnx_functions_end - (uintptr_t)ws_onnx_functions;
    *bytes = malloc(ws__model__get_packed_size(&model) + functions_size);
    if (!*bytes)
        return WS_FAIL_MEMORY(w->err);
    *size = ws__model__pack(&model, *bytes);
    memcpy(*bytes + *size, ws_onnx_functions, functions_size);
    *size += functions_size;
    return WS_OK;
}

ws_status ws_onnx_serialize(const ws_graph *graph, uint8_t **bytes, size_t *size, ws_error *err)
{
    *bytes = NULL;
    *size = 0;
    onnx_writer w = {.declared = graph, .out = WS__GRAPH__INIT, .err = err};
    const ws_status status = write_model(&w, bytes, size);
    ws_names_free(&w.taken);
    ws_region_free(&w.memory);
    ws_graph_free(&w.small);
    ws_graph_free(&w.large);
    return status;
}

ws_status ws_onnx_write(const ws_graph *graph, const char *path, ws_error *err)
{
    uint8_t *bytes = NULL;
    size_t size = 0;
    ws_status status = ws_onnx_serialize(graph, &bytes, &size, err);
    if (status == WS_OK)
        status = ws_file_write(path, bytes, size, WS_FILE_DURABLE, err);
    else
        ws_error_prefix(err, "%s", path);
    free(bytes);
    return status;
}
