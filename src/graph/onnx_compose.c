#include "graph/onnx_compose.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "graph/infer.h"
#include "graph/passes.h"

enum { MOST_WORKED_OUT = 256 }; /* each takes a pass over the graph */

struct ws_zero_pad {
    int source, result, begin[2], end[2];
};

/* Leaves in `part` only what `tensor` is computed from, and infers that. */
static ws_status infer_alone(ws_graph *part, int tensor, ws_error *err)
{
    part->output_count = 0;
    ws_graph_add_output(part, tensor);
    WS_TRY(ws_graph_prune(part, err));
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(part), err);
    int kept = 0;
    for (int i = 0; i < part->input_count; i++)
        if (uses[part->inputs[i]].readers > 0)
            part->inputs[kept++] = part->inputs[i];
    part->input_count = kept;
    return ws_graph_infer(part, NULL, err);
}

ws_status ws_onnx_work_out(ws_composer *composer, int *tensor, const char *what, ws_error *err)
{
    ws_graph *graph = composer->graph;
    if (*tensor == WS_NONE || graph->tensors[*tensor].data)
        return WS_OK;
    if (++composer->worked_out > MOST_WORKED_OUT)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than %d computed sizes and pads are not supported",
                       MOST_WORKED_OUT);
    WS_SCOPED(ws_graph_free) ws_graph part = {0};
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &part, err));
    if (infer_alone(&part, *tensor, NULL) == WS_ERR_MEMORY)
        return WS_FAIL_MEMORY(err);
    const ws_tensor *found = &part.tensors[*tensor];
    if (!found->data || ws_shape_count(&found->shape) > (size_t)2 * WS_MAX_RANK)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "computed %s must follow from constants and fixed shapes; export with a fixed input size", what);
    *tensor = ws_graph_add_constant(graph, NULL, found->type, found->shape, found->data);
    return *tensor == WS_NONE ? WS_FAIL_MEMORY(err) : WS_OK;
}

/* One node that is being built. */
typedef struct composition {
    ws_composer *composer;
    ws_graph *graph;
    const Ws__Node *node;
    const int *inputs;
    int result;
} composition;

static const Ws__Attribute *attribute_of(const composition *c, const char *name)
{
    for (size_t i = 0; i < c->node->n_attribute; i++)
        if (strcmp(c->node->attribute[i]->name, name) == 0)
            return c->node->attribute[i];
    return NULL;
}

static ws_status read_operand(const composition *c, int input, const char *name, const ws_tensor **value,
                              ws_error *err)
{
    int tensor = c->inputs[input];
    WS_TRY(ws_onnx_work_out(c->composer, &tensor, name, err));
    *value = tensor == WS_NONE ? NULL : &c->graph->tensors[tensor];
    return WS_OK;
}

static float float_attribute(const composition *c, const char *name, float otherwise)
{
    const Ws__Attribute *attribute = attribute_of(c, name);
    return attribute ? attribute->f : otherwise;
}

/* Later opsets give as inputs what was an attribute. Leaves *number as it is if there is neither. */
static ws_status read_number(const composition *c, int input, const char *name, float *number, ws_error *err)
{
    const ws_tensor *given = NULL;
    WS_TRY(read_operand(c, input, name, &given, err));
    WS_REQUIRE(!given || (given->type == WS_F32 && ws_shape_count(&given->shape) == 1), err,
               "%s must be one float", name);
    *number = given ? *(const float *)given->data : float_attribute(c, name, *number);
    return WS_OK;
}

typedef struct integer_list {
    int64_t items[2 * WS_MAX_RANK];
    int count;
} integer_list;

static ws_status read_list(const composition *c, int input, const char *name, integer_list *list,
                           ws_error *err)
{
    const ws_tensor *given = NULL;
    WS_TRY(read_operand(c, input, name, &given, err));
    const Ws__Attribute *attribute = attribute_of(c, name);
    const size_t count = given ? ws_shape_count(&given->shape) : attribute ? attribute->n_ints : 0;
    WS_REQUIRE(count <= WS_COUNT(list->items) && !(given && given->type == WS_F32), err,
               "%s must be integers, for up to %d axes", name, WS_MAX_RANK);
    for (list->count = 0; list->count < (int)count; list->count++)
        list->items[list->count] =
            given ? ws_integer_at(given, (size_t)list->count) : attribute->ints[list->count];
    return WS_OK;
}

static int apply(ws_graph *graph, ws_op op, int a, int b)
{
    return ws_graph_add_op(graph, NULL, op, NULL, (int[]){a, b}, b == WS_NONE ? 1 : 2);
}

static int with_number(ws_graph *graph, ws_op op, int x, float number)
{
    if (number == (op == WS_OP_MUL ? 1.0F : 0.0F))
        return x;
    return apply(graph, op, x, ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){0}, &number));
}

/* How far x lies above a level. */
static int excess(ws_graph *graph, int x, float level)
{
    return apply(graph, WS_OP_RELU, with_number(graph, WS_OP_ADD, x, -level), WS_NONE);
}

/* Exporters write the largest float where there is no bound. */
static int clip(ws_graph *graph, int x, float low, float high)
{
    const int raised = low > -1e30F ? with_number(graph, WS_OP_ADD, excess(graph, x, low), low) : x;
    return high < 1e30F ? apply(graph, WS_OP_SUB, raised, excess(graph, raised, high)) : raised;
}

static ws_status compose_clip(composition *c, ws_error *err)
{
    float low = -INFINITY, high = INFINITY;
    WS_TRY(read_number(c, 1, "min", &low, err));
    WS_TRY(read_number(c, 2, "max", &high, err));
    c->result = clip(c->graph, c->result, low, high);
    return WS_OK;
}

static int ramp(ws_graph *graph, int x, float slope, float middle)
{
    return clip(graph, with_number(graph, WS_OP_ADD, with_number(graph, WS_OP_MUL, x, slope), middle), 0, 1);
}

static ws_status compose_hard_sigmoid(composition *c, ws_error *err)
{
    (void)err;
    c->result =
        ramp(c->graph, c->result, float_attribute(c, "alpha", 0.2F), float_attribute(c, "beta", 0.5F));
    return WS_OK;
}

static ws_status compose_hard_swish(composition *c, ws_error *err)
{
    (void)err;
    c->result = apply(c->graph, WS_OP_MUL, c->result, ramp(c->graph, c->result, 1 / 6.0F, 0.5F));
    return WS_OK;
}

static ws_status compose_mean(composition *c, ws_error *err)
{
    integer_list axes;
    WS_TRY(read_list(c, 1, "axes", &axes, err));
    const Ws__Attribute *keeps = attribute_of(c, "keepdims");
    if (axes.count != 2 || (keeps && !keeps->i) || axes.items[0] < -2 || axes.items[0] > 3 ||
        axes.items[1] < -2 || axes.items[1] > 3 || (axes.items[0] + 4) % 4 + (axes.items[1] + 4) % 4 != 5)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a mean over height and width, with keepdims, is supported");
    c->result = ws_graph_add_op(c->graph, NULL, WS_OP_AVERAGE_POOL, &(ws_attrs){.window.global = true},
                                &c->result, 1);
    return WS_OK;
}

static int slice(ws_graph *graph, int x, int axis, int64_t start, int64_t end, int64_t step)
{
    const int64_t numbers[] = {start, end, axis, step};
    int inputs[5] = {x};
    for (int i = 0; i < WS_COUNT(numbers); i++)
        inputs[i + 1] = ws_graph_add_constant(graph, NULL, WS_I64, (ws_shape){1, {1}}, &numbers[i]);
    return ws_graph_add_op(graph, NULL, WS_OP_STRIDED_SLICE, NULL, inputs, 5);
}

typedef struct pad_plan {
    int rank;
    bool reflect, constant; /* with neither, the edge is repeated */
    float value;
} pad_plan;

/* What goes before x along an axis, or after it. */
static int border(ws_graph *graph, const pad_plan *plan, int x, int axis, int64_t width, bool after)
{
    if (plan->reflect)
        return after ? slice(graph, x, axis, -2, -2 - width, -1) : slice(graph, x, axis, width, 0, -1);
    int edge = after ? slice(graph, x, axis, -1, INT_MAX, 1) : slice(graph, x, axis, 0, 1, 1);
    if (plan->constant)
        edge = with_number(graph, WS_OP_ADD, with_number(graph, WS_OP_MUL, edge, 0), plan->value);
    int64_t sizes[WS_MAX_RANK] = {1, 1, 1, 1};
    sizes[axis] = width;
    return apply(graph, WS_OP_EXPAND, edge,
                 ws_graph_add_constant(graph, NULL, WS_I64, (ws_shape){1, {plan->rank}}, sizes));
}

static int pad_axis(ws_graph *graph, const pad_plan *plan, int x, int axis, int64_t before, int64_t after)
{
    if (before < 0 || after < 0)
        x = slice(graph, x, axis, before < 0 ? -before : 0, after < 0 ? after : INT_MAX, 1);
    int parts[3], count = 0;
    if (before > 0)
        parts[count++] = border(graph, plan, x, axis, before, false);
    parts[count++] = x;
    if (after > 0)
        parts[count++] = border(graph, plan, x, axis, after, true);
    return count == 1 ? x
                      : ws_graph_add_op(graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = axis}, parts, count);
}

static ws_status compose_pad(composition *c, ws_error *err)
{
    integer_list pads;
    WS_TRY(read_list(c, 1, "pads", &pads, err));
    const char *mode = attribute_of(c, "mode") ? attribute_of(c, "mode")->s : "constant";
    pad_plan plan = {pads.count / 2, strcmp(mode, "reflect") == 0, strcmp(mode, "constant") == 0, 0};
    if (c->inputs[3] != WS_NONE || (!plan.reflect && !plan.constant && strcmp(mode, "edge") != 0))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only constant, edge and reflect are supported, without axes");
    WS_TRY(read_number(c, 2, "value", &plan.value, err));
    WS_REQUIRE(pads.count > 0 && pads.count % 2 == 0, err, "needs two pads for each axis");
    const int64_t *p = pads.items;
    bool absorbable = plan.rank == 4 && plan.constant && plan.value == 0;
    for (int i = 0; i < pads.count; i++) {
        WS_REQUIRE(p[i] >= -WS_MAX_WINDOW && p[i] <= WS_MAX_WINDOW, err, "pads are out of range");
        absorbable &= i % 4 < 2 ? p[i] == 0 : p[i] >= 0;
    }
    for (int axis = 0; axis < plan.rank; axis++)
        c->result = pad_axis(c->graph, &plan, c->result, axis, p[axis], p[plan.rank + axis]);
    ws_composer *all = c->composer;
    if (absorbable && c->result != c->inputs[0] &&
        !WS_APPEND(
            &c->graph->memory, all->pads, all->pad_count,
            (struct ws_zero_pad){c->inputs[0], c->result, {(int)p[2], (int)p[3]}, {(int)p[6], (int)p[7]}}))
        return WS_FAIL_MEMORY(err);
    return WS_OK;
}

void ws_onnx_absorb_pad(const ws_composer *composer, ws_node *convolution)
{
    ws_window *window = &convolution->attrs.window;
    for (int i = 0; window->auto_pad == WS_PAD_EXPLICIT && i < composer->pad_count; i++) {
        const struct ws_zero_pad *pad = &composer->pads[i];
        if (pad->result != convolution->inputs[0])
            continue;
        convolution->inputs[0] = pad->source;
        for (int axis = 0; axis < 2; axis++) {
            window->pad_begin[axis] = ws_to_dim((int64_t)window->pad_begin[axis] + pad->begin[axis]);
            window->pad_end[axis] = ws_to_dim((int64_t)window->pad_end[axis] + pad->end[axis]);
        }
    }
}

typedef ws_status compose_fn(composition *c, ws_error *err);

static compose_fn *recipe_of(const Ws__Node *node)
{
    static const struct {
        const char *name;
        compose_fn *compose;
    } recipes[] = {{"Clip", compose_clip},
                   {"HardSigmoid", compose_hard_sigmoid},
                   {"HardSwish", compose_hard_swish},
                   {"Pad", compose_pad},
                   {"ReduceMean", compose_mean}};
    for (int i = 0; i < WS_COUNT(recipes); i++)
        if (ws_onnx_is_standard_domain(node->domain) && strcmp(node->op_type, recipes[i].name) == 0)
            return recipes[i].compose;
    return NULL;
}

bool ws_onnx_is_composed(const Ws__Node *node)
{
    return recipe_of(node) != NULL;
}

ws_status ws_onnx_compose(ws_composer *composer, const Ws__Node *node, const int *inputs, int *result,
                          ws_error *err)
{
    WS_REQUIRE(inputs[0] != WS_NONE && node->n_output == 1, err, "needs an input and one output");
    composition c = {composer, composer->graph, node, inputs, inputs[0]};
    WS_TRY(recipe_of(node)(&c, err));
    ws_graph *graph = composer->graph;
    *result = c.result == inputs[0] ? apply(graph, WS_OP_IDENTITY, c.result, WS_NONE) : c.result;
    if (graph->out_of_memory)
        return WS_FAIL_MEMORY(err);
    graph->tensors[*result].name = WS_TRY_ALLOC(ws_region_strdup(&graph->memory, node->output[0]), err);
    return WS_OK;
}
