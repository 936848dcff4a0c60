#include "runtime/layout.h"

#include <limits.h>

#include "base/num.h"

static ws_tensor_view describe(const ws_tensor *tensor)
{
    int dim[4] = {1, 1, 1, 1};
    for (int d = 0; d < tensor->shape.rank; d++)
        dim[4 - tensor->shape.rank + d] = tensor->shape.dim[d];
    const bool bytes = tensor->type == WS_U8 && !tensor->data;
    return (ws_tensor_view){.rank = tensor->shape.rank,
                            .images = dim[0],
                            .channels = dim[1],
                            .height = dim[2],
                            .width = dim[3],
                            .planes = bytes ? ws_div_up(dim[1], 4) : dim[1],
                            .bytes = bytes,
                            .constant = tensor->data != NULL,
                            .quant = tensor->quant};
}

static bool can_alias(const ws_memory_plan *layout, const ws_node *node)
{
    const ws_slot *out = &layout->slots[node->outputs[0]];
    const bool picks_planes = node->op == WS_OP_IDENTITY || node->op == WS_OP_SLICE ||
                              (node->op == WS_OP_CONCAT && node->attrs.axis == 1);
    if (!picks_planes || !out->in_arena || out->exposed)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const ws_slot *in = &layout->slots[node->inputs[i]];
        const bool leaves_gap = in->view.bytes && in->view.channels % 4 != 0 && i + 1 < node->input_count;
        if (!in->in_arena || leaves_gap)
            return false;
    }
    return true;
}

/* Starts from every tensor that has the batch's shape, and leaves those that come from the input images. */
static void choose_arena_tensors(ws_memory_plan *layout)
{
    const ws_graph *graph = layout->graph;
    const int batch = graph->input_count > 0 ? layout->slots[graph->inputs[0]].view.images : 0;
    for (int t = 0; t < graph->tensor_count; t++) {
        const ws_tensor_view *view = &layout->slots[t].view;
        layout->slots[t].in_arena = view->rank == 4 && view->images == batch && !view->constant;
    }
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        if (ws_op_convolves(node->op))
            layout->slots[node->inputs[1]].in_arena = false;
    }
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        bool from_images = node->input_count == 0;
        for (int i = 0; i < node->input_count; i++)
            from_images |= layout->slots[node->inputs[i]].in_arena;
        layout->slots[node->outputs[0]].in_arena &= from_images && node->op != WS_OP_CONV_WEIGHT_GRAD;
    }
}

static void choose_aliases(ws_memory_plan *layout)
{
    const ws_graph *graph = layout->graph;
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        if (can_alias(layout, node))
            layout->slots[node->outputs[0]].alias = n;
        else if (node->op == WS_OP_SOFTMAX) /* its kernel needs evenly spaced planes */
            layout->slots[node->inputs[0]].alias = WS_NONE;
        for (int i = 0; layout->slots[node->outputs[0]].alias == n && i < node->input_count; i++)
            layout->slots[node->inputs[i]].shared = true;
    }
}

static void expose(ws_memory_plan *layout, const int *tensors, int count)
{
    for (int i = 0; i < count; i++) {
        ws_slot *slot = &layout->slots[tensors[i]];
        slot->exposed = true;
        slot->room.first = 0;
        slot->room.last = INT_MAX;
    }
}

ws_status ws_layout_begin(ws_memory_plan *layout, const ws_graph *graph, ws_region *memory, ws_error *err)
{
    ws_slot *slots = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)graph->tensor_count, sizeof *slots), err);
    *layout = (ws_memory_plan){graph, slots, memory};
    for (int t = 0; t < graph->tensor_count; t++)
        layout->slots[t] =
            (ws_slot){.view = describe(&graph->tensors[t]), .alias = WS_NONE, .room.first = WS_NONE};
    expose(layout, graph->inputs, graph->input_count);
    expose(layout, graph->outputs, graph->output_count);
    choose_arena_tensors(layout);
    choose_aliases(layout);
    return WS_OK;
}

void ws_layout_touch(ws_memory_plan *layout, int tensor, int stage)
{
    ws_slot *slot = &layout->slots[tensor];
    if (slot->room.first == WS_NONE)
        slot->room.first = stage;
    slot->room.last = ws_max(slot->room.last, stage);
}

void ws_layout_try_bands(ws_memory_plan *layout, const ws_step *step, const ws_step *first, int bands)
{
    ws_slot *slot = &layout->slots[step->node->outputs[0]];
    const int workers = ws_pool_threads(step->context->options.pool);
    if (!slot->in_arena || slot->shared || slot->room.first != slot->room.last ||
        slot->view.height % first->rows != 0 || bands < workers)
        return;
    slot->view.band_scale = slot->view.height / first->rows;
    slot->band_rows = slot->view.band_scale * first->band_rows;
    slot->workers = workers;
}

/* What an alias is made of lives as long as the alias. */
static void extend_lives(ws_memory_plan *layout)
{
    for (int n = layout->graph->node_count - 1; n >= 0; n--) {
        const ws_node *node = &layout->graph->nodes[n];
        const ws_slot *slot = &layout->slots[node->outputs[0]];
        for (int i = 0; slot->alias == n && slot->room.first != WS_NONE && i < node->input_count; i++)
            ws_layout_touch(layout, node->inputs[i], slot->room.last);
    }
}

static bool needs_memory(const ws_slot *slot)
{
    return slot->room.first != WS_NONE && slot->alias == WS_NONE && !slot->unstored;
}

static char *allocate(ws_memory_plan *layout, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    char *memory = ws_region_alloc(layout->memory, bytes + (size_t)2 * WS_KERNEL_SLACK, 1);
    return memory ? memory + WS_KERNEL_SLACK : NULL;
}

static ws_status place_arena(ws_memory_plan *layout, ws_error *err)
{
    ws_room **rooms = WS_TRY_ALLOC(
        ws_region_alloc(layout->memory, (size_t)layout->graph->tensor_count, sizeof(ws_room *)), err);
    int count = 0, images = 0;
    bool fits = true;
    for (int t = 0; t < layout->graph->tensor_count; t++) {
        ws_slot *slot = &layout->slots[t];
        const int copies = slot->view.band_scale ? slot->workers : 1;
        const size_t cells =
            (size_t)(slot->view.band_scale ? slot->band_rows : slot->view.height) * (size_t)slot->view.width;
        slot->view.pitch =
            (ptrdiff_t)(slot->in_arena && !slot->exposed ? ws_plane_pitch(cells) : cells * WS_CELL);
        if (slot->in_arena && needs_memory(slot)) {
            fits &= (int64_t)slot->view.pitch * slot->view.planes * copies < INT32_MAX - 2 * WS_KERNEL_SLACK;
            slot->view.worker_stride =
                (ptrdiff_t)ws_align_up((size_t)slot->view.pitch * (size_t)slot->view.planes, 64);
            slot->room.size = (size_t)slot->view.worker_stride * (size_t)copies + WS_KERNEL_SLACK;
            rooms[count++] = &slot->room;
            images = slot->view.images;
        }
    }
    const size_t size = fits ? ws_rooms_pack(rooms, count, INT32_MAX) : SIZE_MAX;
    if (size > INT32_MAX)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the network needs over 2 GB for one image: use a smaller size");
    char *arena = allocate(layout, (size_t)images, size);
    for (int t = 0; t < layout->graph->tensor_count; t++) {
        if (layout->slots[t].in_arena) {
            layout->slots[t].view.base = arena;
            layout->slots[t].view.image_stride = (ptrdiff_t)size;
        }
    }
    return arena ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status place_own_planes(ws_memory_plan *layout, int tensor, ws_error *err)
{
    ws_slot *slot = &layout->slots[tensor];
    ws_tensor_view *view = &slot->view;
    if (!slot->in_arena) {
        view->image_stride = view->pitch * view->planes;
        view->base = view->constant ? layout->graph->tensors[tensor].data
                                    : allocate(layout, (size_t)view->images, (size_t)view->image_stride);
    }
    int32_t *offsets = ws_region_alloc(layout->memory, (size_t)view->planes, sizeof *offsets);
    if (!offsets || !view->base)
        return WS_FAIL_MEMORY(err);
    for (int p = 0; p < view->planes; p++)
        offsets[p] = (int32_t)((ptrdiff_t)slot->room.offset + p * view->pitch);
    view->offsets = offsets;
    return WS_OK;
}

static ws_status place_alias(ws_memory_plan *layout, const ws_node *node, ws_error *err)
{
    ws_tensor_view *view = &layout->slots[node->outputs[0]].view;
    const ws_tensor_view *first = &layout->slots[node->inputs[0]].view;
    view->pitch = node->input_count == 1 ? first->pitch : 0;
    if (node->op != WS_OP_CONCAT) {
        view->offsets = first->offsets + (node->op == WS_OP_SLICE ? node->attrs.slice.first : 0);
        return WS_OK;
    }
    int32_t *offsets =
        WS_TRY_ALLOC(ws_region_alloc(layout->memory, (size_t)view->planes, sizeof *offsets), err);
    view->offsets = offsets;
    for (int i = 0; i < node->input_count; i++) {
        const ws_tensor_view *in = &layout->slots[node->inputs[i]].view;
        for (int p = 0; p < in->planes; p++)
            *offsets++ = in->offsets[p];
    }
    return WS_OK;
}

ws_status ws_layout_finish(ws_memory_plan *layout, ws_error *err)
{
    const ws_graph *graph = layout->graph;
    extend_lives(layout);
    WS_TRY(place_arena(layout, err));
    for (int t = 0; t < graph->tensor_count; t++) {
        if (needs_memory(&layout->slots[t]))
            WS_TRY(place_own_planes(layout, t, err));
    }
    for (int n = 0; n < graph->node_count; n++) {
        const ws_slot *slot = &layout->slots[graph->nodes[n].outputs[0]];
        if (slot->alias == n && slot->room.first != WS_NONE)
            WS_TRY(place_alias(layout, &graph->nodes[n], err));
    }
    return WS_OK;
}
