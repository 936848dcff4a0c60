/* Where the feature maps lie. A slice is a view of its input, and the parts of a concatenation are written
 * straight into it, unless cuDNN touches them: its fast kernels want nothing between one pixel and the next.
 */
#include <limits.h>

#include "base/num.h"
#include "runtime/cuda/net.h"
#include "runtime/rooms.h"

enum { ALIGNMENT = 256 };

typedef struct map_spot {
    struct map_spot *within;
    int channel; /* where it starts there */
    bool alone, used;
    ws_room room;
} map_spot;

static int channels_of(const ws_cuda_net *net, int tensor)
{
    return net->program->graph.tensors[tensor].shape.dim[1];
}

static void nest_parts(const ws_cuda_net *net, const ws_node *node, map_spot *spots)
{
    for (int i = 0; i < node->input_count - 1; i++)
        if (channels_of(net, node->inputs[i]) % WS_OCTET != 0)
            return;
    for (int i = 0, channel = 0; i < node->input_count; channel += channels_of(net, node->inputs[i++])) {
        map_spot *part = &spots[node->inputs[i]];
        if (!part->within && !part->alone) {
            part->within = &spots[node->outputs[0]];
            part->channel = channel;
        }
    }
}

static void nest(ws_cuda_net *net, map_spot *spots)
{
    const ws_cuda_task *first = net->tasks.items, *end = first + net->tasks.count;
    for (const ws_cuda_task *task = first; task < end; task++)
        if (task->kind == WS_JOB_CONV)
            spots[task->in[0]].alone = spots[task->out == WS_NONE ? task->in[1] : task->out].alone = true;
    for (const ws_cuda_task *task = first; task < end; task++) {
        if (task->kind != WS_JOB_COPY || task->node->op != WS_OP_SLICE || spots[task->out].alone ||
            task->node->attrs.slice.first % WS_OCTET != 0)
            continue;
        spots[task->out].within = &spots[task->in[0]];
        spots[task->out].channel = task->node->attrs.slice.first;
    }
    for (const ws_cuda_task *task = first; task < end; task++)
        if (task->kind == WS_JOB_COPY && task->node->op == WS_OP_CONCAT)
            nest_parts(net, task->node, spots);
}

static map_spot *outermost(map_spot *inner, int *channel)
{
    for (*channel = 0; inner->within; inner = inner->within)
        *channel += inner->channel;
    return inner;
}

static void touch(map_spot *spots, int tensor, int time, int until)
{
    if (tensor == WS_NONE)
        return;
    int channel = 0;
    ws_room *room = &outermost(&spots[tensor], &channel)->room;
    spots[tensor].used = true;
    room->first = room->last ? room->first : time;
    room->last = ws_max(room->last, until);
}

static void find_lives(const ws_cuda_net *net, map_spot *spots)
{
    for (int time = 1; time <= net->tasks.count; time++) {
        const ws_cuda_task *task = &net->tasks.items[time - 1];
        if (task->kind == WS_JOB_NONE)
            continue;
        /* Another lane may get to it as late as the step's end. */
        const int until = task->lane > 0 ? INT_MAX : time;
        const int tensors[] = {task->in[0], task->in[1], task->addend, task->out};
        for (int i = 0; i < WS_COUNT(tensors); i++)
            touch(spots, tensors[i], time, until);
        for (int i = 0; task->kind == WS_JOB_COPY && i < task->node->input_count; i++)
            touch(spots, task->node->inputs[i], time, until);
    }
}

static ws_map describe(const ws_cuda_net *net, int tensor)
{
    const int *dim = net->program->graph.tensors[tensor].shape.dim;
    return (ws_map){NULL, dim[0], dim[2], dim[3], dim[1], ws_filled(dim[1]), net->options.bf16};
}

void ws_cuda_place_maps(ws_cuda_net *net)
{
    const int tensors = net->program->graph.tensor_count;
    map_spot *spots = ws_gpu_list(&net->gpu, (size_t)tensors, sizeof *spots);
    ws_room **rooms = ws_gpu_list(&net->gpu, (size_t)tensors, sizeof(ws_room *));
    if (!rooms)
        return;
    nest(net, spots);
    find_lives(net, spots);
    int count = 0;
    for (int t = 0; t < tensors; t++) {
        if (spots[t].room.last == 0)
            continue;
        const ws_map map = describe(net, t);
        spots[t].room.size = ws_align_up(ws_map_bytes(&map), ALIGNMENT);
        rooms[count++] = &spots[t].room;
    }
    char *arena = ws_gpu_alloc(&net->gpu, ws_rooms_pack(rooms, count, SIZE_MAX));
    for (int t = 0; arena && t < tensors; t++) {
        if (!spots[t].used)
            continue;
        int channel = 0;
        const map_spot *outer = outermost(&spots[t], &channel);
        ws_map *map = &net->tensors[t].map;
        *map = describe(net, t);
        map->pitch = ws_filled(channels_of(net, (int)(outer - spots)));
        map->data = arena + outer->room.offset + (size_t)channel * ws_value_bytes(map->bf16);
    }
}
