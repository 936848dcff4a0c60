#include "nets/widen.h"

#include <string.h>

static bool fits_inside(const ws_tensor *from, const ws_tensor *to)
{
    bool fits = from->data && from->type == WS_F32 && from->shape.rank == to->shape.rank;
    for (int d = 0; fits && d < to->shape.rank; d++)
        fits = d < 2 ? from->shape.dim[d] <= to->shape.dim[d] : from->shape.dim[d] == to->shape.dim[d];
    return fits;
}

/* A row holds what one output channel makes of all the input channels. */
static void copy_rows(const ws_tensor *from, const ws_tensor *to)
{
    const size_t from_bytes = ws_shape_count(&from->shape) / (size_t)from->shape.dim[0] * sizeof(float);
    const size_t to_bytes = ws_shape_count(&to->shape) / (size_t)to->shape.dim[0] * sizeof(float);
    for (size_t row = 0; row < (size_t)from->shape.dim[0]; row++)
        memcpy(memset((char *)to->data + row * to_bytes, 0, to_bytes),
               (const char *)from->data + row * from_bytes, from_bytes);
}

static bool copy_layer(const ws_graph *narrow, const ws_node *from, ws_graph *wide, const ws_node *to)
{
    if (from->op != to->op || from->input_count != to->input_count || to->op == WS_OP_CONCAT ||
        to->op == WS_OP_CONV_TRANSPOSE)
        return false;
    for (int i = 0; i < to->input_count; i++) {
        const ws_tensor *source = &narrow->tensors[from->inputs[i]], *target = &wide->tensors[to->inputs[i]];
        if (target->data && !fits_inside(source, target))
            return false;
        if (target->data)
            copy_rows(source, target);
    }
    return true;
}

ws_status ws_net_widen(const ws_graph *narrow, ws_graph *wide, ws_error *err)
{
    bool alike = narrow->node_count >= wide->node_count;
    for (int n = 0; alike && n < wide->node_count; n++)
        alike = copy_layer(narrow, &narrow->nodes[n], wide, &wide->nodes[n]);
    if (!alike)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a field network can be widened, and only to a greater alpha than its own");
    return WS_OK;
}
