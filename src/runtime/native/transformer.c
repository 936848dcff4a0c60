/* The steps of a vision transformer. Tokens are the rows of planes that are one cell wide, so all that lies
 * between two attentions is one stage, which takes a panel of tokens through every layer while it is in
 * cache. */
#include <string.h>

#include "runtime/native/kinds.h"

/* Four taps along one axis of a bicubic resampling, as PyTorch does it without aligned corners. */
typedef struct cubic_taps {
    int at[4];
    float weight[4];
} cubic_taps;

static cubic_taps cubic_taps_at(int position, int in_size, int out_size)
{
    const float a = -0.75F, source = ((float)position + 0.5F) * ((float)in_size / (float)out_size) - 0.5F;
    cubic_taps taps;
    for (int i = 0; i < 4; i++) {
        const int at = (int)floorf(source) - 1 + i;
        const float d = fabsf(source - (float)at);
        taps.at[i] = ws_clamp(at, 0, in_size - 1);
        taps.weight[i] = d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * a;
    }
    return taps;
}

/* The state points to the position embeddings at the size of the patches. */
static ws_status resample_positions(ws_step *step, ws_error *err)
{
    const ws_tensor_view *patches = step->in[0], *stored = step->in[1];
    const ptrdiff_t cells = step->rows - 1;
    float *positions = *(float **)step->state = ws_step_alloc(step, (size_t)(cells * step->planes), WS_CELL);
    if (!positions)
        return WS_FAIL_MEMORY(err);
    for (int cell = 0; cell < cells; cell++) {
        const cubic_taps down = cubic_taps_at(cell / patches->width, stored->height, patches->height);
        const cubic_taps across = cubic_taps_at(cell % patches->width, stored->width, patches->width);
        for (int p = 0; p < step->planes; p++) {
            float sum = 0;
            for (int y = 0; y < 4; y++)
                for (int x = 0; x < 4; x++)
                    sum += ((float *)ws_view_row(stored, 0, p, down.at[y]))[across.at[x]] * across.weight[x] *
                           down.weight[y];
            positions[p * cells + cell] = sum;
        }
    }
    return WS_OK;
}

static void run_tokens(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    const float *positions = *(float **)step->state;
    const int cells = step->rows - 1;
    for (int image = 0; image < step->images; image++) {
        for (int p = 0; p < step->planes; p++) {
            float *out = ws_view_row(step->out[0], image, p, 0);
            step->context->kernels->add(ws_view_row(step->in[0], image, p, 0),
                                        positions + (ptrdiff_t)p * cells, out, cells, -INFINITY);
            out[cells] = ws_view_floats(step->in[2])[p];
        }
    }
}

static void run_patches(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *out = step->out[0];
    for (int p = 0; p < out->planes; p++)
        memcpy(ws_part_row(out, part, p),
               ws_view_row(step->in[0], part->image, p, part->first_row * out->width),
               (size_t)ws_part_cells(out, part) * WS_CELL);
}

static ws_tokens tokens_of(const ws_tensor_view *view, const ws_step_part *part)
{
    return (ws_tokens){ws_part_base(view, part, part->first_row), view->offsets};
}

static void run_layer_norm(const ws_step *step, const ws_step_part *part)
{
    step->context->kernels->layer_norm(ws_view_floats(step->in[1]), ws_view_floats(step->in[2]),
                                       step->node->attrs.norm.epsilon, tokens_of(step->in[0], part),
                                       tokens_of(step->out[0], part), step->planes,
                                       ws_part_cells(step->out[0], part));
}

static bool multiplies_in_bf16(const ws_step *step)
{
    return step->context->options.bf16 && ws_isa_has_bf16(step->context->options.isa);
}

/* Float weights are read where the graph has them, so further sessions cost no memory for them. */
static ws_status prepare_linear(ws_step *step, ws_error *err)
{
    ws_linear *layer = step->state;
    const float *weights = ws_view_floats(step->in[1]);
    *layer = (ws_linear){weights,      ws_view_floats(step->in[2]), step->in[0]->planes,
                         step->planes, step->node->attrs.gelu,      multiplies_in_bf16(step)};
    if (layer->bf16) {
        const int half = layer->inputs / 2;
        int32_t *cells = ws_step_alloc(step, (size_t)layer->outputs * (size_t)half, WS_CELL);
        if (!cells)
            return WS_FAIL_MEMORY(err);
        layer->weights = cells;
        for (int row = 0; row < layer->outputs; row++, weights += layer->inputs, cells += half)
            step->context->kernels->pair_bf16(weights, weights + half, cells, half);
    }
    return ws_step_need_scratch(step, (double)ws_linear_spare_bytes(layer->inputs), err);
}

static void run_linear(const ws_step *step, const ws_step_part *part)
{
    step->context->kernels->linear(step->state, tokens_of(step->in[0], part), tokens_of(step->out[0], part),
                                   ws_part_cells(step->out[0], part), part->scratch);
}

void ws_choose_linear(ws_step *step)
{
    static const ws_step_methods linear = {
        WS_BY_ROWS | WS_POINTWISE, sizeof(ws_linear), prepare_linear, NULL, run_linear, NULL};
    step->kind = &linear;
    step->row_unit = WS_PANEL_TOKENS;
}

static ws_status prepare_attention(ws_step *step, ws_error *err)
{
    return ws_step_need_scratch(step, ws_attention_spare_bytes(step->rows), err);
}

static ws_tokens head_of(const ws_tensor_view *view, int image, int first_plane)
{
    return (ws_tokens){view->base + image * view->image_stride, view->offsets + first_plane};
}

/* Each task copies its head's keys and values, so the queries are cut only into one share for each thread. */
static int query_shares(const ws_step *step)
{
    return ws_min(ws_pool_threads(step->context->options.pool), ws_div_up(step->rows, WS_PANEL_TOKENS));
}

static void attention_task(void *context, int task, int worker)
{
    const ws_step *step = context;
    const ws_tensor_view *in = step->in[0];
    const int shares = query_shares(step), share = task % shares, heads = step->planes / WS_HEAD_CHANNELS;
    const int image = task / shares / heads, plane = task / shares % heads * WS_HEAD_CHANNELS;
    const int panels = ws_div_up(step->rows, WS_PANEL_TOKENS);
    const ws_attention head = {head_of(in, image, plane), head_of(in, image, step->planes + plane),
                               head_of(in, image, 2 * step->planes + plane), step->rows,
                               multiplies_in_bf16(step)};
    step->context->kernels->attend(&head, head_of(step->out[0], image, plane),
                                   panels * share / shares * WS_PANEL_TOKENS,
                                   ws_min(panels * (share + 1) / shares * WS_PANEL_TOKENS, step->rows),
                                   ws_context_scratch(step->context, worker));
}

static void run_attention(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    ws_pool_run(step->context->options.pool,
                step->images * step->planes / WS_HEAD_CHANNELS * query_shares(step), attention_task,
                (void *)step);
}

const ws_step_methods ws_step_tokens = {
    .state_size = sizeof(float *), .prepare = resample_positions, .run = run_tokens};
const ws_step_methods ws_step_patches = {.traits = WS_BY_ROWS, .run = run_patches};
const ws_step_methods ws_step_layer_norm = {.traits = WS_BY_ROWS | WS_POINTWISE, .run = run_layer_norm};
const ws_step_methods ws_step_attention = {.prepare = prepare_attention, .run = run_attention};
