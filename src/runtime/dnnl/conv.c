/* Convolutions through oneDNN, a tile at a time. A tile is a band of rows of a few images. It is copied out
 * of the planes with zeros around it, so every tile has the same shape, one single-threaded primitive serves
 * them all, and the changes of layout happen in cache. */
#include <string.h>

#include "base/num.h"
#include "runtime/dnnl/primitive.h"
#include "runtime/step.h"

enum { TILE_BYTES = 256 << 10, TILE_MIN_ROWS = 4, ALIGNMENT = 64 };

/* Where the tiles lie in the source or the destination. */
typedef struct tiling {
    const ws_tensor_view *view;
    int origin[2]; /* {y, x} of the first band; may be outside the image */
    int band_step;
    size_t packed_at; /* in a worker's scratch, which begins with room for one plain tile */
} tiling;

typedef struct dnnl_conv {
    ws_dnnl_problem problem; /* of one tile */
    ws_dnnl *dnnl;
    tiling side[2];
    int bands, tiles;
    /* Packed. A weight gradient has one sum for each worker's share of the tiles, so that it repeats exactly.
     */
    char *weights;
    size_t weight_bytes, weights_at, scratch_at;
    bool packed;
} dnnl_conv;

static ws_dnnl_role result_of(ws_op op)
{
    if (op == WS_OP_CONV_WEIGHT_GRAD)
        return WS_WEIGHTS;
    return op == WS_OP_CONV ? WS_DEST : WS_SOURCE;
}

static const ws_tensor_view *view_of(const ws_step *step, ws_dnnl_role role)
{
    const ws_dnnl_role result = result_of(step->node->op);
    if (role == result)
        return step->out[0];
    return step->in[role == WS_WEIGHTS || (role == WS_DEST && result == WS_WEIGHTS)];
}

static bool uses_bf16(const ws_session_options *options)
{
    return options->training && options->bf16 && ws_dnnl_has_bf16();
}

/* Lays out one axis of a tile that spans `size` of the destination, or of the source if that is the result.
 */
static void plan_axis(dnnl_conv *s, int axis, int size)
{
    ws_window *w = &s->problem.window;
    const int stride = w->stride[axis], pad = w->pad_begin[axis];
    const int extent = ws_window_span(w, axis);
    int *source = &s->problem.image[WS_SOURCE].dim[2 + axis],
        *dest = &s->problem.image[WS_DEST].dim[2 + axis];
    if (s->problem.result != WS_SOURCE) {
        *dest = size;
        *source = (size - 1) * stride + extent;
        s->side[WS_SOURCE].origin[axis] = -pad;
        w->pad_begin[axis] = w->pad_end[axis] = 0;
        return;
    }
    /* From the first window that reaches the tile to the last that starts in it. */
    const int first = ws_min(-ws_div_down(extent - 1 - pad, stride), pad / stride);
    *source = size;
    *dest = (size - 1 + pad) / stride - first + 1;
    s->side[WS_DEST].origin[axis] = first;
    w->pad_begin[axis] = pad - first * stride;
    w->pad_end[axis] = (*dest - 1) * stride + extent - size - w->pad_begin[axis];
}

static void plan_tiles(dnnl_conv *s)
{
    const ws_tensor_view *source = s->side[WS_SOURCE].view, *dest = s->side[WS_DEST].view;
    const ws_window *w = &s->problem.window;
    const bool transposed = s->problem.result == WS_SOURCE;
    /* Rows are counted in strides. Each tile reads all the weights, so it should be no smaller than they are.
     */
    const int stride = w->stride[0], rows = transposed ? ws_div_up(source->height, stride) : dest->height;
    const double row_bytes =
        WS_CELL * ((double)source->channels * source->width * stride + dest->channels * dest->width);
    const double weight_bytes =
        (double)WS_CELL * source->channels / w->groups * dest->channels * w->kernel[0] * w->kernel[1];
    const int fitting = (int)fmax(fmax(TILE_BYTES, 2 * weight_bytes) / row_bytes, TILE_MIN_ROWS);

    const int share = ws_div_up(dest->images, s->problem.workers),
              sharers = ws_div_up(s->problem.workers, dest->images);
    int images = ws_clamp(fitting / rows, 1, share);
    while (share % images != 0)
        images--;
    const int band_rows = ws_div_up(rows, ws_div_up(ws_div_up(rows, fitting), sharers) * sharers);
    s->bands = ws_div_up(rows, band_rows);
    s->tiles = s->bands * ws_div_up(dest->images, images);
    s->side[WS_SOURCE].band_step = band_rows * stride;
    s->side[WS_DEST].band_step = band_rows;
    s->problem.image[WS_SOURCE] = (ws_shape){4, {images, source->channels}};
    s->problem.image[WS_DEST] = (ws_shape){4, {images, dest->channels}};
    plan_axis(s, 0, transposed ? band_rows * stride : band_rows);
    plan_axis(s, 1, transposed ? source->width : dest->width);
}

/* Returns the offset of `bytes` more, of which *used are taken. */
static size_t reserve(double *used, size_t bytes)
{
    const size_t offset = (size_t)*used;
    *used += (double)ws_align_up(bytes, ALIGNMENT);
    return offset;
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    dnnl_conv *s = step->state;
    const ws_session_options *options = &step->context->options;
    s->problem = (ws_dnnl_problem){.result = result_of(step->node->op),
                                   .window = step->node->attrs.window,
                                   .bf16 = uses_bf16(options),
                                   .workers = ws_pool_threads(options->pool)};
    s->side[WS_SOURCE].view = view_of(step, WS_SOURCE);
    s->side[WS_DEST].view = view_of(step, WS_DEST);
    plan_tiles(s);
    WS_TRY(ws_dnnl_create(&s->problem, &s->dnnl, err));

    const bool sums = s->problem.result == WS_WEIGHTS;
    const size_t source_cells = ws_shape_count(&s->problem.image[WS_SOURCE]),
                 dest_cells = ws_shape_count(&s->problem.image[WS_DEST]);
    s->weight_bytes = ws_align_up(ws_dnnl_packed_bytes(s->dnnl, WS_WEIGHTS), ALIGNMENT);
    double used = 0;
    reserve(&used, WS_CELL * (source_cells > dest_cells ? source_cells : dest_cells));
    s->side[WS_SOURCE].packed_at = reserve(&used, ws_dnnl_packed_bytes(s->dnnl, WS_SOURCE));
    s->side[WS_DEST].packed_at = reserve(&used, ws_dnnl_packed_bytes(s->dnnl, WS_DEST));
    s->weights_at = reserve(&used, sums ? s->weight_bytes : 0);
    s->scratch_at = reserve(&used, ws_dnnl_scratch_bytes(s->dnnl));
    WS_TRY(ws_step_need_scratch(step, used, err));
    s->weights = ws_step_alloc(step, sums ? (size_t)s->problem.workers : 1, s->weight_bytes);
    return s->weights ? WS_OK : WS_FAIL_MEMORY(err);
}

static void release(ws_step *step)
{
    ws_dnnl_free(((dnnl_conv *)step->state)->dnnl);
}

/* Writes one plane of a tile whose top left is at (top, left) of the image. */
static void gather_plane(const ws_tensor_view *view, int image, int plane, int top, int left,
                         const int size[2], float *tile)
{
    const int first = ws_clamp(-left, 0, size[1]), end = ws_clamp(view->width - left, first, size[1]);
    memset(tile, 0, (size_t)size[0] * size[1] * sizeof *tile);
    for (int y = ws_max(-top, 0);
         image < view->images && first < end && y < size[0] && top + y < view->height; y++)
        memcpy(tile + y * size[1] + first, (float *)ws_view_row(view, image, plane, top + y) + left + first,
               (size_t)(end - first) * sizeof *tile);
}

static void pack_tile(const dnnl_conv *s, ws_dnnl_role role, int tile, int worker, char *scratch)
{
    const tiling *t = &s->side[role];
    const int *dim = s->problem.image[role].dim;
    const int top = t->origin[0] + tile % s->bands * t->band_step;
    for (int i = 0; i < dim[0] * dim[1]; i++)
        gather_plane(t->view, tile / s->bands * dim[0] + i / dim[1], i % dim[1], top, t->origin[1], dim + 2,
                     (float *)scratch + (size_t)i * dim[2] * dim[3]);
    ws_dnnl_convert(s->dnnl, worker, role, (float *)scratch, scratch + t->packed_at, scratch + s->scratch_at);
}

/* The bias and the Relu are applied on the way out. */
static void unpack_tile(const ws_step *step, int tile, int worker, char *scratch)
{
    const dnnl_conv *s = step->state;
    const tiling *t = &s->side[s->problem.result];
    const int *dim = s->problem.image[s->problem.result].dim;
    ws_dnnl_convert(s->dnnl, worker, s->problem.result, (float *)scratch, scratch + t->packed_at,
                    scratch + s->scratch_at);
    const int first_image = tile / s->bands * dim[0], images = ws_min(dim[0], t->view->images - first_image);
    const int top = tile % s->bands * t->band_step, rows = ws_min(dim[2], t->view->height - top);
    const float *bias = step->node->input_count > 2 ? ws_view_floats(step->in[2]) : NULL;
    for (int i = 0; i < images * dim[1]; i++) {
        const ws_affine map = {1, bias ? bias[i % dim[1]] : 0, ws_step_epilogue(step).floor};
        step->context->kernels->affine(&map, (float *)scratch + (size_t)i * dim[2] * dim[3],
                                       ws_view_row(t->view, first_image + i / dim[1], i % dim[1], top),
                                       rows * dim[3]);
    }
}

static void compute_tile(const dnnl_conv *s, int tile, int worker, char *scratch, void *weights)
{
    void *packed[WS_ROLES] = {[WS_WEIGHTS] = weights};
    for (ws_dnnl_role role = WS_SOURCE; role <= WS_DEST; role++) {
        packed[role] = scratch + s->side[role].packed_at;
        if (role != s->problem.result)
            pack_tile(s, role, tile, worker, scratch);
    }
    ws_dnnl_compute(s->dnnl, worker, packed, scratch + s->scratch_at);
}

static void image_task(void *context, int tile, int worker)
{
    const ws_step *step = context;
    const dnnl_conv *s = step->state;
    char *scratch = ws_context_scratch(step->context, worker);
    compute_tile(s, tile, worker, scratch, s->weights);
    unpack_tile(step, tile, worker, scratch);
}

static void run_image(const ws_step *step, const ws_step_part *part)
{
    dnnl_conv *s = step->state;
    /* Weights are packed here and not on loading, because that needs the scratch. */
    if (!s->packed || step->context->options.training || !step->in[1]->constant)
        ws_dnnl_convert(s->dnnl, 0, WS_WEIGHTS, ws_view_floats(step->in[1]), s->weights,
                        part->scratch + s->scratch_at);
    s->packed = true;
    ws_pool_run(step->context->options.pool, s->tiles, image_task, (void *)step);
}

static void add_weights(const ws_step *step, const void *more, void *sum)
{
    const dnnl_conv *s = step->state;
    step->context->kernels->add(sum, more, sum, (int)(s->weight_bytes / sizeof(float)), -INFINITY);
}

static void weight_task(void *context, int share, int worker)
{
    const ws_step *step = context;
    const dnnl_conv *s = step->state;
    char *scratch = ws_context_scratch(step->context, worker),
         *sum = s->weights + (size_t)share * s->weight_bytes;
    compute_tile(s, share, worker, scratch, sum);
    for (int tile = share + s->problem.workers; tile < s->tiles; tile += s->problem.workers) {
        compute_tile(s, tile, worker, scratch, scratch + s->weights_at);
        add_weights(step, scratch + s->weights_at, sum);
    }
}

static void run_weights(const ws_step *step, const ws_step_part *part)
{
    const dnnl_conv *s = step->state;
    const int shares = ws_min(s->problem.workers, s->tiles);
    ws_pool_run(step->context->options.pool, shares, weight_task, (void *)step);
    for (int share = 1; share < shares; share++)
        add_weights(step, s->weights + (size_t)share * s->weight_bytes, s->weights);
    ws_dnnl_convert(s->dnnl, 0, WS_WEIGHTS, ws_view_floats(step->out[0]), s->weights,
                    part->scratch + s->scratch_at);
}

/* Measured with AVX2, copies and changes of layout included. oneDNN wins once the weights outgrow the cache,
 * and earlier for the weight gradient of a window. bf16 doubles its peak, so is assumed to win from there
 * too. */
static bool is_faster(const ws_step *step)
{
    enum { MANY_WEIGHTS = 256 * 256, WIDE_CHANNELS = 32 };
    const ws_session_options *options = &step->context->options;
    const ws_window *w = &step->node->attrs.window;
    /* oneDNN would not respect a cap on the instruction set. */
    const ws_isa best = ws_isa_available(WS_ISA_AVX512) ? WS_ISA_AVX512 : WS_ISA_AVX2;
    if (options->isa != best || w->groups > 1 || step->fastest)
        return false;
    const int in = view_of(step, WS_SOURCE)->channels, out = view_of(step, WS_DEST)->channels;
    const int taps = w->kernel[0] * w->kernel[1];
    const bool wide_window = taps > 1 && ws_min(in, out) >= WIDE_CHANNELS;
    return in * out * taps >= MANY_WEIGHTS ||
           (wide_window && (step->node->op == WS_OP_CONV_WEIGHT_GRAD || uses_bf16(options)));
}

ws_status ws_dnnl_choose(ws_step *step, ws_error *err)
{
    static const ws_step_methods image = {
        .state_size = sizeof(dnnl_conv), .prepare = prepare, .run = run_image, .release = release};
    static const ws_step_methods weights = {
        .state_size = sizeof(dnnl_conv), .prepare = prepare, .run = run_weights, .release = release};
    (void)err;
    const ws_op op = step->node->op;
    const ws_backend backend = step->context->options.backend;
    const bool convolves = ws_op_convolves(op) || op == WS_OP_CONV_WEIGHT_GRAD;
    if (!convolves || step->in[0]->bytes || step->out[0]->bytes)
        return WS_OK;
    if (backend == WS_BACKEND_DNNL || (backend == WS_BACKEND_AUTO && is_faster(step)))
        step->kind = op == WS_OP_CONV_WEIGHT_GRAD ? &weights : &image;
    return WS_OK;
}
