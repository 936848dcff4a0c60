/* The weight gradient of a convolution. Each task sums its own fixed share of the batch, and the shares are
 * added in order, so the result does not depend on which thread did what. */
#include <string.h>

#include "runtime/native/patches.h"

/* Cells summed at a time: enough to make finishing a sum cheap, and few enough for several planes to fit the
 * L1 cache. */
enum { RUN_CELLS = 400, TASKS_PER_THREAD = 2 };

typedef struct weight_grad {
    ws_patches patches;
    int32_t *offsets; /* per input channel and tap, as the weights are ordered */
    int bands, tasks;
    int unit_images;     /* two in bfloat16, where they share their cells */
    int together;        /* small units that go into one sum */
    int32_t *dy_offsets; /* of the paired gradient, which follows a unit's patches */
    size_t unit_bytes;   /* in scratch */
    size_t count, task_stride;
    float *partial; /* of each task but the first, which writes the result */
} weight_grad;

static ws_status plan_pairs(ws_step *step, int rows, ws_error *err)
{
    weight_grad *g = step->state;
    const ws_tensor_view *dy = step->in[1];
    const size_t pitch = ws_plane_pitch((size_t)rows * (size_t)dy->width),
                 first = ws_align_up(g->patches.bytes, 64);
    g->together = ws_min(g->together, dy->images / 2);
    WS_TRY(ws_step_need_scratch(step, ((double)first + (double)pitch * dy->planes) * g->together, err));
    g->unit_bytes = first + pitch * (size_t)dy->planes;
    g->dy_offsets = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)dy->planes, sizeof(int32_t)), err);
    for (int plane = 0; plane < dy->planes; plane++)
        g->dy_offsets[plane] = (int32_t)(first + pitch * (size_t)plane);
    return WS_OK;
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    weight_grad *g = step->state;
    const ws_tensor_view *dy = step->in[1];
    const ws_tensor_view *dw = step->out[0];
    g->bands = ws_clamp(dy->height * dy->width / RUN_CELLS, 1, dy->height);
    const int rows = ws_div_up(dy->height, g->bands);
    WS_TRY(
        ws_patches_plan(&g->patches, step, dy, rows, 0, step->fastest ? WS_PAIR_IMAGES : WS_UNPAIRED, err));
    g->unit_images = step->fastest ? 2 : 1;
    g->together = g->patches.direct || step->fastest ? ws_max(RUN_CELLS / (dy->height * dy->width), 1) : 1;
    if (step->fastest)
        WS_TRY(plan_pairs(step, rows, err));
    const int threads = ws_pool_threads(step->context->options.pool);
    const int taps = dw->height * dw->width;
    g->tasks = ws_min(threads > 1 ? threads * TASKS_PER_THREAD : 1, dy->images / g->unit_images * g->bands);
    g->count = (size_t)dw->images * (size_t)dw->channels * (size_t)taps;
    g->task_stride = ws_align_up(g->count, 16);
    g->partial = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)g->tasks - 1, g->task_stride * sizeof(float)), err);
    g->offsets =
        WS_TRY_ALLOC(ws_step_alloc(step, (size_t)step->in[0]->planes, (size_t)taps * sizeof(int32_t)), err);
    for (int i = 0; i < step->in[0]->planes * taps; i++)
        g->offsets[i] = ws_patches_offset(&g->patches, i / taps, i % taps / dw->width, i % dw->width);
    return WS_OK;
}

static float *sums_of(const ws_step *step, int task)
{
    const weight_grad *g = step->state;
    return task == 0 ? ws_view_floats(step->out[0]) : g->partial + (size_t)(task - 1) * g->task_stride;
}

static void add_band(const ws_step *step, const ws_step_part *part, int images, float *sums)
{
    const weight_grad *g = step->state;
    const ws_tensor_view *dy = step->in[1];
    const int groups = step->node->attrs.window.groups;
    const char *in = ws_patches_load(&g->patches, part);
    const char *out = ws_part_base(dy, part, part->first_row);
    ws_correlation plan = {g->offsets,          dy->offsets,  (int)(g->count / (size_t)dy->planes),
                           dy->planes / groups, images - 1,   step->in[0]->image_stride,
                           dy->image_stride,    .bf16 = false};
    for (int group = 0; group < groups; group++) {
        step->context->kernels->correlate(&plan, in, out, ws_part_cells(dy, part), sums);
        plan.in_offsets += plan.input_count;
        plan.out_offsets += plan.output_count;
        sums += g->count / (size_t)groups;
    }
}

static void add_paired_band(const ws_step *step, ws_step_part part, int units, float *sums)
{
    const weight_grad *g = step->state;
    const ws_kernels *k = step->context->kernels;
    const ws_tensor_view *dy = step->in[1];
    const char *first = part.scratch;
    const int cells = ws_part_cells(dy, &part);
    for (int unit = 0; unit < units; unit++, part.image += 2, part.scratch += g->unit_bytes) {
        ws_patches_load(&g->patches, &part);
        for (int plane = 0; plane < dy->planes; plane++) {
            const char *low = ws_part_row(dy, &part, plane);
            k->pair_bf16((const float *)low, (const float *)(low + dy->image_stride),
                         part.scratch + g->dy_offsets[plane], cells);
        }
    }
    const ptrdiff_t stride = (ptrdiff_t)g->unit_bytes;
    const ws_correlation plan = {g->offsets, g->dy_offsets, (int)(g->count / (size_t)dy->planes),
                                 dy->planes, units - 1,     stride,
                                 stride,     .bf16 = true};
    k->correlate(&plan, first, first, cells, sums);
}

static void run_task(void *context, int task, int worker)
{
    const ws_step *step = context;
    const weight_grad *g = step->state;
    const ws_tensor_view *dy = step->in[1];
    const int64_t units = (int64_t)dy->images / g->unit_images * g->bands;
    float *sums = memset(sums_of(step, task), 0, g->count * sizeof(float));
    const int64_t end = units * (task + 1) / g->tasks;
    for (int64_t unit = units * task / g->tasks; unit < end; unit += g->together) {
        const int64_t band = unit % g->bands;
        const ws_step_part part = {.image = (int)(unit / g->bands) * g->unit_images,
                                   .first_row = (int)(dy->height * band / g->bands),
                                   .end_row = (int)(dy->height * (band + 1) / g->bands),
                                   .worker = worker,
                                   .scratch = ws_context_scratch(step->context, worker)};
        const int together = ws_min(g->together, (int)(end - unit));
        if (step->fastest)
            add_paired_band(step, part, together, sums);
        else
            add_band(step, &part, together, sums);
    }
}

static void run(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    const weight_grad *g = step->state;
    ws_pool_run(step->context->options.pool, g->tasks, run_task, (void *)step);
    for (int task = 1; task < g->tasks; task++)
        step->context->kernels->add(sums_of(step, 0), sums_of(step, task), sums_of(step, 0), (int)g->count,
                                    -INFINITY);
}

void ws_choose_conv_weight_grad(ws_step *step)
{
    static const ws_step_methods kind = {.state_size = sizeof(weight_grad), .prepare = prepare, .run = run};
    step->kind = &kind;
    step->fastest = ws_window_uses_bf16(step, step->out[0]) && step->in[0]->images % 2 == 0;
}
