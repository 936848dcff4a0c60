/* Builds a graph from an untrusted file. What depends on shapes is left for inference to check. */
#include "graph/onnx.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/num.h"
#include "base/path.h"
#include "graph/infer.h"
#include "graph/onnx_compose.h"
#include "graph/onnx_values.h"
#include "graph/passes.h"

enum {
    MAX_NODES = 20000, /* sharing out their memory takes time by the square of this */
    MAX_PROPERTIES = 1024,
    MAX_PARTS = 1024,
    NEWEST_OPSET = 29
};

typedef struct onnx_reader {
    ws_graph *graph;
    ws_names names; /* a tensor with no elements is WS_NONE, like an input that is left out */
    int opset;
    ws_onnx_source source;
    ws_composer composer;
    ws_error *err;
} onnx_reader;

/* Gives a name to what was just added to the graph. */
static ws_status define(onnx_reader *r, const char *name, int tensor)
{
    if (r->graph->out_of_memory)
        return WS_FAIL_MEMORY(r->err);
    WS_REQUIRE(*name, r->err, "a tensor has no name");
    WS_REQUIRE(!ws_names_has(&r->names, name), r->err, "two tensors are called '%s'", name);
    return ws_names_set(&r->names, name, tensor, r->err);
}

static ws_status look_up(onnx_reader *r, const char *name, int *tensor)
{
    WS_REQUIRE(ws_names_has(&r->names, name) || !*name, r->err, "'%s' is used before it is defined", name);
    *tensor = ws_names_get(&r->names, name);
    return WS_OK;
}

static ws_status read_rank(onnx_reader *r, size_t rank, ws_shape *shape)
{
    if (rank > WS_MAX_RANK)
        return ws_refuse_rank(rank, r->err);
    *shape = (ws_shape){.rank = (int)rank};
    return WS_OK;
}

/* Finds the values in whichever field holds them. 8-bit values are 32 bits wide unless they are raw. */
static ProtobufCBinaryData stored_values(const Ws__Tensor *in, ws_dtype type, size_t *width)
{
    *width = in->has_raw_data || type == WS_I64 ? ws_dtype_size(type) : 4;
    if (in->has_raw_data)
        return in->raw_data;
    if (type == WS_F32)
        return (ProtobufCBinaryData){in->n_float_data * *width, (uint8_t *)in->float_data};
    if (type == WS_I64)
        return (ProtobufCBinaryData){in->n_int64_data * *width, (uint8_t *)in->int64_data};
    return (ProtobufCBinaryData){in->n_int32_data * *width, (uint8_t *)in->int32_data};
}

/* A list of no values gives WS_NONE. */
static ws_status read_values(onnx_reader *r, const char *name, const Ws__Tensor *stored, int *tensor)
{
    *tensor = WS_NONE;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    Ws__Tensor plain;
    WS_TRY(ws_onnx_plain_tensor(stored, &r->source, &memory, &plain, r->err));
    const Ws__Tensor *in = &plain;
    ws_shape shape = {0};
    WS_TRY(read_rank(r, in->n_dims, &shape));
    for (int i = 0; i < shape.rank; i++)
        shape.dim[i] = ws_to_dim(in->dims[i]);
    if (shape.rank == 1 && shape.dim[0] == 0)
        return WS_OK;
    WS_REQUIRE(ws_shape_valid(&shape), r->err, "the shape is empty or too large");

    ws_dtype type = WS_F32;
    WS_TRY(ws_onnx_type(in->data_type, &type, r->err));
    size_t width = 0;
    const ProtobufCBinaryData values = stored_values(in, type, &width);
    const size_t count = ws_shape_count(&shape);
    WS_REQUIRE(values.len == (uint64_t)count * width, r->err, "%zu values are stored for the shape %s",
               values.len / width, ws_shape_format(&shape).text);

    const bool widened = width != ws_dtype_size(type);
    *tensor = ws_graph_add_constant(r->graph, name, type, shape, widened ? NULL : values.data);
    if (*tensor == WS_NONE)
        return WS_FAIL_MEMORY(r->err);
    void *data = r->graph->tensors[*tensor].data;
    for (size_t i = 0; widened && i < in->n_int32_data; i++)
        ((uint8_t *)data)[i] = (uint8_t)in->int32_data[i];
    for (size_t i = 0; type == WS_F32 && i < count; i++)
        WS_REQUIRE(isfinite(((const float *)data)[i]), r->err, "value %zu is infinite or not a number", i);
    return WS_OK;
}

static ws_status read_constant(onnx_reader *r, const Ws__Tensor *in)
{
    int tensor = WS_NONE;
    WS_TRY(read_values(r, in->name, in, &tensor));
    return define(r, in->name, tensor);
}

static bool is_constant_node(const Ws__Node *node)
{
    return ws_onnx_is_standard_domain(node->domain) && strcmp(node->op_type, "Constant") == 0;
}

static ws_status read_attribute_values(onnx_reader *r, const char *name, Ws__Attribute *value, int *tensor)
{
    const int32_t type = value->type;
    if (type == WS__ATTRIBUTE__TYPE__TENSOR && value->n_t == 1)
        return read_values(r, name, value->t[0], tensor);
    const bool single = type == WS__ATTRIBUTE__TYPE__FLOAT || type == WS__ATTRIBUTE__TYPE__INT;
    const bool floats = type == WS__ATTRIBUTE__TYPE__FLOAT || type == WS__ATTRIBUTE__TYPE__FLOATS;
    if (!single && !floats && type != WS__ATTRIBUTE__TYPE__INTS)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "attribute %s is not supported", value->name);
    const size_t count = single ? 1 : floats ? value->n_floats : value->n_ints;
    const Ws__Tensor list = {.n_dims = !single,
                             .dims = &(int64_t){(int64_t)count},
                             .data_type = ws_onnx_type_code(floats ? WS_F32 : WS_I64),
                             .n_float_data = count,
                             .float_data = single ? &value->f : value->floats,
                             .n_int64_data = count,
                             .int64_data = single ? &value->i : value->ints};
    return read_values(r, name, &list, tensor);
}

static ws_status read_constant_node(onnx_reader *r, const Ws__Node *node)
{
    WS_REQUIRE(node->n_attribute == 1, r->err, "needs exactly one value");
    int tensor = WS_NONE;
    WS_TRY(read_attribute_values(r, node->output[0], node->attribute[0], &tensor));
    return define(r, node->output[0], tensor);
}

static ws_status read_input(onnx_reader *r, const Ws__Value *in)
{
    const int known = ws_names_get(&r->names, in->name);
    if (ws_names_has(&r->names, in->name) && (known == WS_NONE || r->graph->tensors[known].data))
        return WS_OK; /* older files list their weights as inputs too */
    if (in->n_type != 1 || in->type[0]->n_tensor_type != 1)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "sequences, maps and optionals are not supported");
    const Ws__TensorType *declared = in->type[0]->tensor_type[0];
    if (declared->n_shape != 1)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "an unknown rank is not supported");
    ws_dtype type = WS_F32;
    ws_shape shape = {0};
    WS_TRY(ws_onnx_type(declared->elem_type, &type, r->err));
    WS_TRY(read_rank(r, declared->shape[0]->n_dim, &shape));
    for (int i = 0; i < shape.rank; i++) {
        const int64_t size = declared->shape[0]->dim[i]->dim_value;
        shape.dim[i] = size > 0 ? ws_to_dim(size) : WS_NONE;
    }
    return define(r, in->name, ws_graph_add_input(r->graph, in->name, type, shape));
}

/* The axes that a Resize's scales or sizes are for. */
static ws_status read_resize_axes(onnx_reader *r, const Ws__Node *in, ws_shape *axes)
{
    *axes = (ws_shape){4, {0, 1, 2, 3}};
    for (size_t i = 0; i < in->n_attribute; i++) {
        const Ws__Attribute *listed = in->attribute[i];
        if (strcmp(listed->name, "axes") != 0)
            continue;
        WS_TRY(read_rank(r, listed->n_ints, axes));
        for (int k = 0; k < axes->rank; k++) {
            WS_REQUIRE(listed->ints[k] >= -4 && listed->ints[k] < 4, r->err, "axes are out of range");
            axes->dim[k] = (int)(listed->ints[k] + 4) % 4;
        }
    }
    return WS_OK;
}

/* Turns the inputs (x, roi, scales, sizes) into attributes. The roi matters only in a mode that is refused.
 */
static ws_status absorb_resize_inputs(onnx_reader *r, const Ws__Node *in, ws_node *node)
{
    const bool by_size = node->input_count == 4;
    WS_REQUIRE(by_size ? node->inputs[2] == WS_NONE : node->input_count == 3, r->err,
               "needs either scales or sizes");
    WS_TRY(ws_onnx_work_out(&r->composer, &node->inputs[node->input_count - 1], "scales or sizes", r->err));
    const ws_tensor *given = ws_operand(r->graph, node, node->input_count - 1);
    ws_shape axes;
    WS_TRY(read_resize_axes(r, in, &axes));
    if (given->type != (by_size ? WS_I64 : WS_F32) || ws_shape_count(&given->shape) != (size_t)axes.rank)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "only scales or sizes for [N, C, H, W] are supported");
    ws_resize *resize = &node->attrs.resize;
    resize->scale[0] = resize->scale[1] = 1;
    for (int i = 0; i < axes.rank; i++) {
        const int axis = axes.dim[i];
        if (by_size) {
            const int size = ws_to_dim(((const int64_t *)given->data)[i]);
            WS_REQUIRE(size > 0, r->err, "a size is 0");
            (axis < 2 ? resize->leading : resize->size)[axis % 2] = size;
        } else if (axis >= 2) {
            resize->scale[axis - 2] = ((const float *)given->data)[i];
        } else if (((const float *)given->data)[i] != 1) {
            return WS_FAIL(r->err, WS_ERR_UNSUPPORTED,
                           "scales that change the batch or channels are not supported");
        }
    }
    node->input_count = 1;
    return WS_OK;
}

/* Attributes that we keep as inputs, as later opsets do with most of them. */
static const struct {
    ws_op op;
    int input;
    const char *name;
} as_inputs[] = {{WS_OP_FILL, 1, "value"},         {WS_OP_SPLIT, 1, "split"},
                 {WS_OP_SQUEEZE, 1, "axes"},       {WS_OP_STRIDED_SLICE, 1, "starts"},
                 {WS_OP_STRIDED_SLICE, 2, "ends"}, {WS_OP_STRIDED_SLICE, 3, "axes"},
                 {WS_OP_TRANSPOSE, 1, "perm"},     {WS_OP_UNSQUEEZE, 1, "axes"}};
enum { MOST_FROM_ATTRIBUTES = 4 };

/* `node` comes with room for MOST_FROM_ATTRIBUTES more inputs than the file's has. */
static ws_status read_inputs(onnx_reader *r, const Ws__Node *in, ws_node *node)
{
    const size_t room = in->n_input + MOST_FROM_ATTRIBUTES;
    for (size_t i = 0; i < room; i++)
        WS_TRY(look_up(r, i < in->n_input ? in->input[i] : "", &node->inputs[i]));
    for (int k = 0; k < WS_COUNT(as_inputs); k++)
        for (size_t i = 0; as_inputs[k].op == node->op && i < in->n_attribute; i++)
            if (strcmp(in->attribute[i]->name, as_inputs[k].name) == 0)
                WS_TRY(read_attribute_values(r, NULL, in->attribute[i], &node->inputs[as_inputs[k].input]));
    for (size_t i = 0; i < room; i++)
        if (node->inputs[i] != WS_NONE)
            node->input_count = (int)i + 1;
    return WS_OK;
}

/* A Slice may give steps and leave out its axes, which are then the first ones. */
static ws_status supply_slice_axes(onnx_reader *r, ws_node *node)
{
    if (node->input_count != 5 || node->inputs[3] != WS_NONE || !ws_operand(r->graph, node, 4)->data)
        return WS_OK;
    static const int64_t axes[WS_MAX_RANK] = {0, 1, 2, 3};
    const size_t count = ws_shape_count(&ws_operand(r->graph, node, 4)->shape);
    if (count > WS_MAX_RANK)
        return ws_refuse_rank(count, r->err);
    node->inputs[3] = ws_graph_add_constant(r->graph, NULL, WS_I64, (ws_shape){1, {(int)count}}, axes);
    return node->inputs[3] == WS_NONE ? WS_FAIL_MEMORY(r->err) : WS_OK;
}

/* A Split becomes one node for each part. */
static ws_status add_outputs(onnx_reader *r, const Ws__Node *in, ws_node *node)
{
    WS_REQUIRE(in->n_output <= MAX_PARTS, r->err, "more than %d outputs", MAX_PARTS);
    for (size_t i = 0; i < in->n_output; i++) {
        const char *name = in->output[i];
        if (node->op == WS_OP_SPLIT) {
            node->attrs.part = (int)i;
            node->attrs.parts = (int)in->n_output;
        }
        if (i == 0 || (*name && node->op == WS_OP_SPLIT))
            WS_TRY(define(
                r, name,
                ws_graph_add_op(r->graph, name, node->op, &node->attrs, node->inputs, node->input_count)));
        else if (*name)
            return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "a second output ('%s') is not supported", name);
    }
    return WS_OK;
}

static bool is_float(const ws_graph *graph, int tensor)
{
    return graph->tensors[tensor].data && graph->tensors[tensor].type == WS_F32;
}

static ws_status read_composed(onnx_reader *r, const Ws__Node *in, ws_node *node)
{
    int result = WS_NONE;
    WS_TRY(read_inputs(r, in, node));
    WS_TRY(ws_onnx_compose(&r->composer, in, node->inputs, &result, r->err));
    return define(r, in->output[0], result);
}

static ws_status read_operator(onnx_reader *r, const Ws__Node *in, ws_node *node)
{
    WS_TRY(ws_onnx_read_op(in, r->opset, node, r->err));
    WS_TRY(read_inputs(r, in, node));
    if (node->op == WS_OP_RESIZE)
        WS_TRY(absorb_resize_inputs(r, in, node));
    if (node->op == WS_OP_STRIDED_SLICE)
        WS_TRY(supply_slice_axes(r, node));

    /* Passes that run before inference may rely on the number of inputs. */
    const ws_op_info *info = ws_op_describe(node->op);
    WS_REQUIRE(node->input_count >= info->min_inputs && node->input_count <= info->max_inputs, r->err,
               "cannot take %d inputs", node->input_count);
    for (int i = 0; i < node->input_count; i++)
        WS_REQUIRE(node->inputs[i] != WS_NONE, r->err, "input %d is missing", i);
    if (node->op == WS_OP_CONV)
        ws_onnx_absorb_pad(&r->composer, node);
    /* Weights that are stored as halves and then cast must be constants from the start. */
    if (node->op == WS_OP_CAST && node->attrs.type == WS_F32 && is_float(r->graph, node->inputs[0]))
        node->op = WS_OP_IDENTITY;
    /* PyTorch stores equal weights once, and gives them their other names this way. */
    if (node->op == WS_OP_IDENTITY && ws_operand(r->graph, node, 0)->data)
        return define(r, in->output[0], node->inputs[0]);
    return add_outputs(r, in, node);
}

static ws_status read_node(onnx_reader *r, const Ws__Node *in)
{
    WS_REQUIRE(in->n_output > 0, r->err, "a %s has no output", in->op_type);
    if (r->graph->node_count >= MAX_NODES)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "more than %d operators are not supported", MAX_NODES);
    ws_node node = {.inputs = calloc(in->n_input + MOST_FROM_ATTRIBUTES, sizeof *node.inputs)};
    if (!node.inputs)
        return WS_FAIL_MEMORY(r->err);
    const ws_status status = is_constant_node(in)      ? read_constant_node(r, in)
                             : ws_onnx_is_composed(in) ? read_composed(r, in, &node)
                                                       : read_operator(r, in, &node);
    free(node.inputs);
    return WS_WITHIN(status, r->err, "%s '%s'", in->op_type, in->output[0]);
}

static ws_status read_output(onnx_reader *r, const char *name)
{
    int tensor = WS_NONE;
    WS_TRY(look_up(r, name, &tensor));
    WS_REQUIRE(tensor != WS_NONE, r->err, "output %d is empty", r->graph->output_count);
    ws_graph_add_output(r->graph, tensor);
    return WS_OK;
}

/* `output`, unless NULL, takes the place of the graph's own. */
static ws_status read_graph(onnx_reader *r, const Ws__Graph *in, const char *output)
{
    /* An operator that we lack explains more than the odd tensor that it takes, so look for one first. */
    for (size_t i = 0; i < in->n_node; i++)
        if (!is_constant_node(in->node[i]) && !ws_onnx_is_composed(in->node[i]))
            WS_TRY(ws_onnx_check_op(in->node[i], r->opset, r->err));
    if (in->n_sparse_initializer)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "sparse weights are not supported");
    for (size_t i = 0; i < in->n_initializer; i++)
        WS_TRY(
            WS_WITHIN(read_constant(r, in->initializer[i]), r->err, "tensor '%s'", in->initializer[i]->name));
    for (size_t i = 0; i < in->n_input; i++)
        WS_TRY(WS_WITHIN(read_input(r, in->input[i]), r->err, "input '%s'", in->input[i]->name));
    for (size_t i = 0; i < in->n_node; i++)
        WS_TRY(read_node(r, in->node[i]));
    WS_REQUIRE(in->n_output > 0, r->err, "the model has no output");
    if (output)
        return read_output(r, output);
    for (size_t i = 0; i < in->n_output; i++)
        WS_TRY(read_output(r, in->output[i]->name));
    return WS_OK;
}

static ws_status read_model(onnx_reader *r, const Ws__Model *model)
{
    int64_t opset = 0;
    for (size_t i = 0; model && i < model->n_opset_import; i++)
        if (ws_onnx_is_standard_domain(model->opset_import[i]->domain))
            opset = model->opset_import[i]->version;
    WS_REQUIRE(model && model->n_graph == 1 && model->n_opset_import > 0 && opset >= 0, r->err,
               "not an ONNX model, or a damaged or truncated one");
    if (opset > NEWEST_OPSET)
        return WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "opset %lld is not supported; export with opset 17",
                       (long long)opset);
    r->opset = (int)opset;
    Ws__Graph kept;
    const char *output = NULL;
    WS_TRY(ws_onnx_sort_nodes(model->graph[0], r->err));
    WS_TRY(ws_onnx_without_picking(model, &kept, &output, r->err));
    WS_TRY(read_graph(r, &kept, output));
    WS_REQUIRE(model->n_metadata_props <= MAX_PROPERTIES, r->err, "more than %d metadata entries",
               MAX_PROPERTIES);
    for (size_t i = 0; i < model->n_metadata_props; i++)
        ws_graph_set_property(r->graph, model->metadata_props[i]->key, model->metadata_props[i]->value);
    if (r->composer.pad_count > 0 || r->composer.worked_out > 0)
        WS_TRY(ws_graph_prune(r->graph, r->err));
    return ws_graph_join_activations(r->graph, r->err);
}

/* protobuf-c gives NULL both for damage and for a lack of memory: errno tells them apart. */
static Ws__Model *unpack(const uint8_t *bytes, size_t size)
{
    errno = 0;
    return ws__model__unpack(NULL, size, bytes);
}

/* Frees what `unpack` gave. */
static ws_status take_model(Ws__Model *model, const char *folder, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    if (!model && errno == ENOMEM)
        return WS_FAIL_MEMORY(err);
    onnx_reader r = {.graph = graph, .source.folder = folder, .composer.graph = graph, .err = err};
    const ws_status status = read_model(&r, model);
    ws_names_free(&r.names);
    ws__model__free_unpacked(model, NULL);
    if (status != WS_OK)
        ws_graph_free(graph);
    return status;
}

ws_status ws_onnx_parse(const uint8_t *bytes, size_t size, ws_graph *graph, ws_error *err)
{
    return take_model(unpack(bytes, size), NULL, graph, err);
}

ws_status ws_onnx_read(const char *path, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    uint8_t *bytes = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, WS_MAX_ONNX_BYTES, &bytes, &size, err));
    const ws_path folder = ws_path_folder(path);
    Ws__Model *model = unpack(bytes, size);
    free(bytes); /* before the graph makes a third copy of the weights */
    return WS_WITHIN(take_model(model, folder.text, graph, err), err, "%s", path);
}
