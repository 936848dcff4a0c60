/* The memory planner. Each image of the batch has one arena, all laid out alike, in which tensors that are
 * never alive in the same stage share space. */
#ifndef WS_RUNTIME_LAYOUT_H
#define WS_RUNTIME_LAYOUT_H

#include "runtime/rooms.h"
#include "runtime/step.h"

typedef struct ws_slot {
    ws_tensor_view view;
    bool in_arena;          /* rather than dense memory of its own */
    bool exposed;           /* the caller sees it, so it is dense and alive throughout */
    bool shared;            /* an alias is made of it */
    bool unstored;          /* needs no memory */
    int alias;              /* the node that makes it out of other tensors' planes, or WS_NONE */
    int band_rows, workers; /* if the view has a `band_scale` */
    ws_room room;           /* in stages; `first` is WS_NONE for an unused one */
} ws_slot;

typedef struct ws_memory_plan {
    const ws_graph *graph;
    ws_slot *slots; /* per tensor */
    ws_region *memory;
} ws_memory_plan;

/* Fills in the views' shapes and decides which tensors are aliases. */
ws_status ws_layout_begin(ws_memory_plan *layout, const ws_graph *graph, ws_region *memory, ws_error *err);

/* Records that a stage reads or writes the tensor. Stages come in order. */
void ws_layout_touch(ws_memory_plan *layout, int tensor, int stage);

/* Keeps only bands of an output of `step`, whose stage starts with `first` and is split by rows, if nothing
 * else needs the whole. */
void ws_layout_try_bands(ws_memory_plan *layout, const ws_step *step, const ws_step *first, int bands);

/* Allocates, and completes the views. */
ws_status ws_layout_finish(ws_memory_plan *layout, ws_error *err);

#endif
