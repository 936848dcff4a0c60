#include "graph/onnx_ops.h"

#include <stddef.h>
#include <string.h>

#include "base/num.h"
#include "graph/infer.h"

typedef enum kind {
    KIND_FLOAT,
    KIND_INT,
    KIND_PAIR,    /* {y, x} */
    KIND_PADS,    /* {y, x} at the beginning, then at the end */
    KIND_CHOICE,  /* a string, stored as its place in `choices` */
    KIND_FIXED,   /* an integer of which only the default is supported */
    KIND_ONES,    /* a list of which only 1s are supported */
    KIND_TYPE,    /* the number of a tensor type */
    KIND_IGNORED, /* has no effect on the variants that are supported, or is the reader's own business */
} kind;

/* `offset` and `size` locate the value in ws_attrs. With size 0 it is checked but neither stored nor written.
 */
typedef struct attribute {
    const char *name;
    kind kind;
    size_t offset, size;
    const char *choices[5];
    int fixed;
} attribute;

#define AT(field) .offset = offsetof(ws_attrs, field), .size = sizeof(((ws_attrs *)NULL)->field)

_Static_assert(offsetof(ws_window, pad_end) == offsetof(ws_window, pad_begin) + 2 * sizeof(int), "KIND_PADS");

/* ONNX's VALID, which is read as explicit pads of 0. */
enum { PAD_VALID = WS_PAD_SAME_LOWER + 1 };

static const attribute auto_pad = {"auto_pad", KIND_CHOICE, AT(window.auto_pad),
                                   .choices = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}};
static const attribute kernel_shape = {"kernel_shape", KIND_PAIR, AT(window.kernel)};
static const attribute strides = {"strides", KIND_PAIR, AT(window.stride)};
static const attribute dilations = {"dilations", KIND_PAIR, AT(window.dilation)};
static const attribute pads = {"pads", KIND_PADS, AT(window.pad_begin)};
static const attribute group = {"group", KIND_INT, AT(window.groups)};
static const attribute output_padding = {"output_padding", KIND_PAIR, AT(window.output_pad)};
static const attribute ceil_mode = {"ceil_mode", KIND_INT, AT(window.ceil_mode)};
static const attribute count_padding = {"count_include_pad", KIND_INT, AT(window.count_padding)};
static const attribute no_dilations = {.name = "dilations", .kind = KIND_ONES};
static const attribute alpha = {"alpha", KIND_FLOAT, AT(activate.alpha)};
static const attribute cast_to = {.name = "to", .kind = KIND_TYPE};
static const attribute start_axis = {"start", KIND_INT, AT(axis)};
static const attribute end_axis = {"end", KIND_INT, AT(end_axis)};
static const attribute axis = {"axis", KIND_INT, AT(axis)};
static const attribute epsilon = {"epsilon", KIND_FLOAT, AT(norm.epsilon)};
static const attribute momentum = {"momentum", KIND_FLOAT, AT(norm.momentum)};
static const attribute mode = {"mode", KIND_CHOICE, AT(resize.linear), .choices = {"nearest", "linear"}};
static const attribute coordinates = {
    "coordinate_transformation_mode", KIND_CHOICE, AT(resize.coordinates),
    .choices = {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}};
static const attribute nearest_mode = {
    "nearest_mode", KIND_CHOICE, AT(resize.rounding),
    .choices = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}};
static const attribute aspect_policy = {"keep_aspect_ratio_policy", KIND_CHOICE, .choices = {"stretch"}};

#define FIXED(text, value) (&(const attribute){.name = (text), .kind = KIND_FIXED, .fixed = (value)})
#define ZERO(text) FIXED(text, 0)
#define IGNORED(text) (&(const attribute){.name = (text), .kind = KIND_IGNORED})
#define WINDOW &auto_pad, &dilations, &kernel_shape, &pads, &strides
#define WINDOW_DEFAULTS                                                                                      \
    {                                                                                                        \
        .window = {.stride = {1, 1}, .dilation = {1, 1}, .groups = 1 }                                       \
    }

enum { MAX_ATTRIBUTES = 10 };

static const char OWN_DOMAIN[] = "weedsight";

/* One of ONNX's operators. */
typedef struct op_row {
    ws_op op;
    int since; /* the first opset in which it means what ops.h says */
    ws_attrs defaults;
    const attribute *attributes[MAX_ATTRIBUTES + 1];
    const char *name; /* where several share one of ours */
} op_row;

#define ACTIVATION(which) .op = WS_OP_ACTIVATE, .defaults = {.activate = {.function = (which)}}

static const op_row stored[] = {
    {WS_OP_ACTIVATE, 6, {.activate = {WS_LEAKY_RELU, 0.01F}}, {&alpha}, "LeakyRelu"},
    {ACTIVATION(WS_SIGMOID), .since = 6, .name = "Sigmoid"},
    {ACTIVATION(WS_SOFTPLUS), .since = 1, .name = "Softplus"},
    {ACTIVATION(WS_TANH), .since = 6, .name = "Tanh"},
    {WS_OP_ADD, .since = 7},
    {WS_OP_AVERAGE_POOL, 1, WINDOW_DEFAULTS,
     .attributes = {&auto_pad, &no_dilations, &kernel_shape, &pads, &strides, &ceil_mode, &count_padding}},
    {WS_OP_AVERAGE_POOL, 1, {.window = {.global = true}}, .name = "GlobalAveragePool"},
    {WS_OP_BATCH_NORM,
     7,
     {.norm = {1e-5F, 0.9F}},
     .attributes = {&epsilon, &momentum, FIXED("spatial", 1), ZERO("training_mode")}},
    {WS_OP_CONCAT, 4, {.axis = 1}, .attributes = {&axis}},
    {WS_OP_CONV, 1, WINDOW_DEFAULTS, .attributes = {WINDOW, &group}},
    {WS_OP_CONV_TRANSPOSE, 1, WINDOW_DEFAULTS, .attributes = {WINDOW, &group, &output_padding}},
    {WS_OP_DEQUANTIZE, 10, {.axis = 1}, .attributes = {&axis, ZERO("block_size"), ZERO("output_dtype")}},
    {WS_OP_DIV, .since = 7},
    {WS_OP_IDENTITY, .since = 1},
    {WS_OP_MATMUL, .since = 1},
    {WS_OP_MAX_POOL, 1, WINDOW_DEFAULTS, .attributes = {WINDOW, &ceil_mode, IGNORED("storage_order")}},
    {WS_OP_MUL, .since = 7},
    {WS_OP_QUANTIZE, 10,
     .attributes = {IGNORED("axis"), IGNORED("saturate"), ZERO("block_size"), ZERO("output_dtype"),
                    ZERO("precision")}},
    {WS_OP_RELU, .since = 6},
    {WS_OP_RESIZE, 11,
     .attributes = {&mode, &coordinates, &nearest_mode, &aspect_policy, ZERO("antialias"),
                    ZERO("exclude_outside"), IGNORED("cubic_coeff_a"), IGNORED("extrapolation_value"),
                    IGNORED("axes")}},
    {WS_OP_SLICE, .since = 1},
    {WS_OP_SOFTMAX, 1, {.axis = -1}, .attributes = {&axis}},
    {WS_OP_SUB, .since = 7},
    {WS_OP_TOKENS, .since = 17},
    {WS_OP_LAYER_NORM, 17, .attributes = {&epsilon}},
    {WS_OP_LINEAR, .since = 17},
    {WS_OP_LINEAR, 17, {.gelu = true}, .name = "LinearGelu"},
    {WS_OP_ATTENTION, .since = 17},
    {WS_OP_PATCHES, .since = 17},
};

/* Reading looks here first. The reader makes inputs of the lists that are ignored. */
static const op_row only_read[] = {
    {ACTIVATION(WS_MISH), .since = 18, .name = "Mish"},
    {WS_OP_CAST, 6, .attributes = {&cast_to, IGNORED("saturate"), IGNORED("round_mode")}},
    {WS_OP_EXPAND, .since = 8},
    {WS_OP_FILL, 9, .attributes = {IGNORED("value")}},
    {WS_OP_GATHER, 1, .attributes = {&axis}},
    {WS_OP_RANGE, 11, .attributes = {IGNORED("stash_type")}},
    {WS_OP_RESHAPE, 5, .attributes = {IGNORED("allowzero")}},
    {WS_OP_SHAPE, 1, {.end_axis = WS_MAX_RANK}, .attributes = {&start_axis, &end_axis}},
    {WS_OP_SPLIT, 2, .attributes = {&axis, IGNORED("split"), IGNORED("num_outputs")}},
    {WS_OP_SQUEEZE, 1, .attributes = {IGNORED("axes")}},
    {WS_OP_STRIDED_SLICE, 1, .attributes = {IGNORED("starts"), IGNORED("ends"), IGNORED("axes")}},
    {WS_OP_TRANSPOSE, 1, .attributes = {IGNORED("perm")}},
    {WS_OP_UNSQUEEZE, 1, .attributes = {IGNORED("axes")}},
};

static const char *name_of(const op_row *entry)
{
    return entry->name ? entry->name : ws_op_describe(entry->op)->name;
}

static const int32_t type_codes[] = {[WS_F32] = WS__TENSOR__TYPE__FLOAT,
                                     [WS_U8] = WS__TENSOR__TYPE__UINT8,
                                     [WS_I8] = WS__TENSOR__TYPE__INT8,
                                     [WS_I32] = WS__TENSOR__TYPE__INT32,
                                     [WS_I64] = WS__TENSOR__TYPE__INT64};

int32_t ws_onnx_type_code(ws_dtype type)
{
    return type_codes[type];
}

bool ws_onnx_is_other_float(int32_t code)
{
    return code == WS__TENSOR__TYPE__FLOAT16 || code == WS__TENSOR__TYPE__DOUBLE ||
           code == WS__TENSOR__TYPE__BFLOAT16;
}

ws_status ws_onnx_type(int32_t code, ws_dtype *type, ws_error *err)
{
    static const char *const others[] = {
        [4] = "uint16", [5] = "int16", [8] = "string", [9] = "bool", [12] = "uint32", [13] = "uint64"};
    code = ws_onnx_is_other_float(code) ? WS__TENSOR__TYPE__FLOAT : code;
    for (int i = 0; i < WS_COUNT(type_codes); i++) {
        *type = (ws_dtype)i;
        if (type_codes[i] == code)
            return WS_OK;
    }
    if (code >= 0 && code < WS_COUNT(others) && others[code])
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "type %s is not supported; export as float32", others[code]);
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "type number %d is not supported; export as float32", code);
}

bool ws_onnx_is_standard_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static ws_status find_row(const Ws__Node *node, int opset, const op_row **found, ws_error *err)
{
    const bool own = strcmp(node->domain, OWN_DOMAIN) == 0;
    if (!own && !ws_onnx_is_standard_domain(node->domain))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "operator %s of domain %s is not supported", node->op_type,
                       node->domain);
    for (int i = 0; i < WS_COUNT(only_read) + WS_COUNT(stored); i++) {
        *found = i < WS_COUNT(only_read) ? &only_read[i] : &stored[i - WS_COUNT(only_read)];
        if (strcmp(name_of(*found), node->op_type) != 0 || own != ws_op_takes_tokens((*found)->op))
            continue;
        if (opset >= (*found)->since)
            return WS_OK;
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s of opset %d is not supported; export with opset 17",
                       node->op_type, opset);
    }
    return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                   "operator %s is not supported; docs/reference/onnx.md lists those that are",
                   node->op_type);
}

ws_status ws_onnx_check_op(const Ws__Node *node, int opset, ws_error *err)
{
    return find_row(node, opset, &(const op_row *){NULL}, err);
}

static int32_t type_of(kind k)
{
    if (k == KIND_PAIR || k == KIND_PADS || k == KIND_ONES)
        return WS__ATTRIBUTE__TYPE__INTS;
    if (k == KIND_CHOICE)
        return WS__ATTRIBUTE__TYPE__STRING;
    return k == KIND_FLOAT ? WS__ATTRIBUTE__TYPE__FLOAT : WS__ATTRIBUTE__TYPE__INT;
}

static size_t list_length(kind k)
{
    return k == KIND_PADS ? 4 : 2;
}

/* Fields are ints, enums of that size, or bools. Being little-endian, each is the start of an int. */
static ws_status store_int(const attribute *a, size_t index, int64_t value, ws_attrs *attrs, ws_error *err)
{
    WS_REQUIRE(a->size == sizeof(bool) ? value == 0 || value == 1 : value >= INT_MIN && value <= INT_MAX, err,
               "%s is out of range", a->name);
    const int narrow = (int)value;
    memcpy((char *)attrs + a->offset + index * sizeof narrow, &narrow, ws_min((int)a->size, sizeof narrow));
    return WS_OK;
}

static int load_int(const attribute *a, size_t index, const ws_attrs *attrs)
{
    int value = 0;
    memcpy(&value, (const char *)attrs + a->offset + index * sizeof value,
           ws_min((int)a->size, sizeof value));
    return value;
}

static ws_status read_list(const attribute *a, const Ws__Attribute *in, ws_attrs *attrs, ws_error *err)
{
    if (in->n_ints != list_length(a->kind))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is %zu-D; only 2-D is supported", a->name,
                       in->n_ints * 2 / list_length(a->kind));
    for (size_t i = 0; i < in->n_ints; i++)
        WS_TRY(store_int(a, i, in->ints[i], attrs, err));
    return WS_OK;
}

static ws_status read_attribute(const attribute *a, const Ws__Attribute *in, ws_attrs *attrs, ws_error *err)
{
    WS_REQUIRE(a->kind == KIND_IGNORED || in->type == type_of(a->kind), err, "%s has the wrong type",
               a->name);
    switch (a->kind) {
    case KIND_FLOAT:
        memcpy((char *)attrs + a->offset, &in->f, sizeof in->f);
        break;
    case KIND_INT:
        return store_int(a, 0, in->i, attrs, err);
    case KIND_PAIR:
    case KIND_PADS:
        return read_list(a, in, attrs, err);
    case KIND_CHOICE:
        for (int i = 0; a->choices[i]; i++)
            if (strcmp(a->choices[i], in->s) == 0)
                return store_int(a, 0, i, attrs, err);
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s '%s' is not supported", a->name, in->s);
    case KIND_FIXED:
        if (in->i != a->fixed)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s %lld is not supported", a->name, (long long)in->i);
        break;
    case KIND_ONES:
        for (size_t i = 0; i < in->n_ints; i++)
            if (in->ints[i] != 1)
                return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s are not supported", a->name);
        break;
    case KIND_TYPE:
        return ws_onnx_type(ws_to_dim(in->i), &attrs->type, err);
    case KIND_IGNORED:
        break;
    }
    return WS_OK;
}

static ws_status resolve_valid_padding(ws_window *w, ws_error *err)
{
    if ((int)w->auto_pad != PAD_VALID)
        return WS_OK;
    if (w->ceil_mode) /* runtimes disagree on what it means */
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "ceil_mode with auto_pad VALID is not supported");
    w->auto_pad = WS_PAD_EXPLICIT;
    w->pad_begin[0] = w->pad_begin[1] = w->pad_end[0] = w->pad_end[1] = 0;
    return WS_OK;
}

ws_status ws_onnx_read_op(const Ws__Node *node, int opset, ws_node *out, ws_error *err)
{
    const op_row *entry = NULL;
    WS_TRY(find_row(node, opset, &entry, err));
    out->op = entry->op;
    ws_attrs *attrs = &out->attrs;
    *attrs = entry->defaults;
    if (out->op == WS_OP_SOFTMAX && opset < 13)
        *attrs = (ws_attrs){.axis = 1, .spans_rest = true};
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Ws__Attribute *in = node->attribute[i];
        const attribute *const *a = entry->attributes;
        while (*a && strcmp((*a)->name, in->name) != 0)
            a++;
        if (!*a)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "attribute %s is not supported", in->name);
        WS_TRY(read_attribute(*a, in, attrs, err));
    }
    return entry->attributes[0] == &auto_pad ? resolve_valid_padding(&attrs->window, err) : WS_OK;
}

static bool is_written(const attribute *a, const ws_attrs *attrs)
{
    /* ONNX forbids having both. */
    if (a == &pads || a == &auto_pad)
        return (a == &pads) == (attrs->window.auto_pad == WS_PAD_EXPLICIT);
    return a->size > 0;
}

typedef struct attribute_message {
    Ws__Attribute message;
    int64_t list[4];
} attribute_message;

static void write_attribute(const attribute *a, const ws_attrs *attrs, attribute_message *storage)
{
    Ws__Attribute *out = &storage->message;
    ws__attribute__init(out);
    out->name = (char *)a->name;
    out->has_type = true;
    out->type = type_of(a->kind);
    if (a->kind == KIND_FLOAT) {
        out->has_f = true;
        memcpy(&out->f, (const char *)attrs + a->offset, sizeof out->f);
    } else if (a->kind == KIND_INT) {
        out->has_i = true;
        out->i = load_int(a, 0, attrs);
    } else if (a->kind == KIND_CHOICE) {
        out->s = (char *)a->choices[load_int(a, 0, attrs)];
    } else {
        out->ints = storage->list;
        for (; out->n_ints < list_length(a->kind); out->n_ints++)
            out->ints[out->n_ints] = load_int(a, out->n_ints, attrs);
    }
}

static bool describes(const op_row *entry, const ws_node *node)
{
    if (entry->op != node->op)
        return false;
    if (node->op == WS_OP_ACTIVATE)
        return entry->defaults.activate.function == node->attrs.activate.function;
    if (node->op == WS_OP_LINEAR)
        return entry->defaults.gelu == node->attrs.gelu;
    return node->op != WS_OP_AVERAGE_POOL || entry->defaults.window.global == node->attrs.window.global;
}

ws_status ws_onnx_write_op(const ws_node *node, ws_region *memory, Ws__Node *out, ws_error *err)
{
    const op_row *entry = stored;
    while (entry < stored + WS_COUNT(stored) && !describes(entry, node))
        entry++;
    if (entry == stored + WS_COUNT(stored) || node->attrs.relu)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "cannot write a %s%s to ONNX", ws_op_describe(node->op)->name,
                       node->attrs.relu ? " with a fused Relu" : "");
    out->op_type = (char *)name_of(entry);
    if (ws_op_takes_tokens(node->op))
        out->domain = (char *)OWN_DOMAIN;
    struct {
        Ws__Attribute *pointers[MAX_ATTRIBUTES];
        attribute_message items[MAX_ATTRIBUTES];
    } *list = WS_TRY_ALLOC(ws_region_alloc(memory, 1, sizeof *list), err);
    out->attribute = list->pointers;
    for (const attribute *const *a = entry->attributes; *a; a++) {
        if (!is_written(*a, &node->attrs))
            continue;
        attribute_message *item = &list->items[out->n_attribute];
        write_attribute(*a, &node->attrs, item);
        out->attribute[out->n_attribute++] = &item->message;
    }
    return WS_OK;
}
