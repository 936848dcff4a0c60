/* The interface between a session and its back ends. A step is one node, bound to memory and ready to run. */
#ifndef WS_RUNTIME_STEP_H
#define WS_RUNTIME_STEP_H

#include <math.h>

#include "kernels/kernels.h"
#include "runtime/session_options.h"

/* Where a tensor lies. A shape of lower rank is filled up with ones in front. Each plane is dense and has its
 * own offset, so a concatenation or slice of channels is just another list of the same planes. */
typedef struct ws_tensor_view {
    char *base;
    ptrdiff_t image_stride;
    const int32_t *offsets; /* of each plane */
    ptrdiff_t pitch;        /* between planes, or 0 if they are not evenly spaced; outputs always are */
    int rank, images, channels, height, width;
    int planes; /* one a channel, or for bytes one for every four */
    bool bytes;
    bool constant; /* and so without slack around it */
    ws_quant quant;
    /* Not 0 for a tensor that never leaves its stage: the rows that it has for each of the stage's. Only the
     * band that each worker is on is stored, in place of the images, so it stays in cache. */
    int band_scale;
    ptrdiff_t worker_stride;
} ws_tensor_view;

static inline void *ws_view_row(const ws_tensor_view *view, int image, int plane, int y)
{
    return view->base + image * view->image_stride + view->offsets[plane] +
           (ptrdiff_t)y * view->width * WS_CELL;
}

/* Weights, biases, statistics and their gradients are dense. */
static inline float *ws_view_floats(const ws_tensor_view *view)
{
    return (float *)view->base;
}

/* A share of a step's work. Ranges leave out their end. */
typedef struct ws_step_part {
    int image, first_plane, end_plane, first_row, end_row;
    int band_row; /* the first of the stage's rows */
    int worker;
    char *scratch; /* as much as any step asked for, with WS_KERNEL_SLACK around it */
} ws_step_part;

/* Steps that split by rows reach memory through these two. Add a plane's offset to the first. */
static inline char *ws_part_base(const ws_tensor_view *view, const ws_step_part *part, int y)
{
    const ptrdiff_t start =
        view->band_scale ? part->worker * view->worker_stride : part->image * view->image_stride;
    return view->base + start + (ptrdiff_t)(y - part->band_row * view->band_scale) * view->width * WS_CELL;
}

static inline void *ws_part_row_at(const ws_tensor_view *view, const ws_step_part *part, int plane, int y)
{
    return ws_part_base(view, part, y) + view->offsets[plane];
}

/* What all steps of a session share. */
typedef struct ws_context {
    ws_session_options options;
    const ws_kernels *kernels;
    ws_region *memory; /* lives as long as the session */
    char *scratch;
    size_t scratch_bytes; /* per worker */
    ws_pixel_row_fn *pixel_row;
    void *pixel_context;
} ws_context;

typedef struct ws_step ws_step;

/* How a step's work can be shared out. Neighbouring steps that split the same way run as one stage, part by
 * part, while their data is in cache. A step that does not split runs once, and may use the pool itself. */
enum {
    WS_BY_ROWS = 1,
    WS_BY_PLANES = 2,   /* output plane p depends on no input plane but p */
    WS_POINTWISE = 4,   /* output row y depends on no input row but y */
    WS_WHOLE_BATCH = 8, /* one call does all images */
};

typedef struct ws_step_methods {
    unsigned traits;
    size_t state_size;                                  /* zeroed for `prepare` */
    ws_status (*prepare)(ws_step *step, ws_error *err); /* optional */
    void (*load_weights)(const ws_step *step);          /* optional; before each run if they can change */
    void (*run)(const ws_step *step, const ws_step_part *part);
    void (*release)(ws_step *step); /* optional; also after a failed `prepare` */
} ws_step_methods;

struct ws_step {
    const ws_step_methods *kind;
    const ws_node *node;
    ws_context *context;
    const ws_tensor_view **in; /* only their shapes are known until `prepare` */
    const ws_tensor_view *out[WS_MAX_NODE_OUTPUTS];
    int images, planes, rows; /* the extent of the work: the output's, unless the back end says otherwise */
    int band_rows;            /* the most rows in a part */
    int row_unit,
        least_rows; /* if not 0: parts are fastest in multiples of one, and no smaller than the other */
    bool fastest;   /* with fewer products than the definition has, or faster ones, so no other back end takes
                       it */
    bool pulls_pixels; /* input 0 has no memory: its rows come from the pixel source */
    void *state;
};

/* A back end takes a step by setting its kind. The native one takes every step that can run. */
ws_status ws_native_choose(ws_step *step, ws_error *err);
bool ws_native_can_pull_pixels(const ws_step *step);
/* oneDNN takes a float convolution or its gradient over, where the session's options say that it should. */
ws_status ws_dnnl_choose(ws_step *step, ws_error *err);

/* For `prepare`. Offsets into scratch are 32 bits, so more than that is refused. */
ws_status ws_step_need_scratch(ws_step *step, double bytes, ws_error *err);

static inline void *ws_step_alloc(const ws_step *step, size_t count, size_t size)
{
    return ws_region_alloc(step->context->memory, count, size);
}

static inline char *ws_context_scratch(const ws_context *context, int worker)
{
    return context->scratch + (size_t)worker * context->scratch_bytes;
}

/* An odd number of cache lines, so that the same row of many planes does not fall into one cache set. */
static inline size_t ws_plane_pitch(size_t cells)
{
    return ((cells * WS_CELL + 63) / 64 | 1) * 64;
}

static inline ws_epilogue ws_step_epilogue(const ws_step *step)
{
    const bool relu = step->node->attrs.relu || step->node->op == WS_OP_RELU;
    const int zero = step->out[0]->quant.zero;
    return (ws_epilogue){.floor = relu ? 0 : -INFINITY, .zero = zero, .low = relu ? zero : 0};
}

#endif
