/* Convolutions and transposed convolutions of any shape, on floats or bytes. */
#include <string.h>

#include "runtime/native/patches.h"

/* The weights as the GEMM's lists of terms. */
typedef struct packed_conv {
    ws_gemm gemm;
    ws_tile *tiles; /* phase by phase */
    int tiles_per_phase;
    ws_term *terms;
    size_t term_count;
    /* Only where the weights can change: for each channel of each term, their places in the tensor, or
     * WS_NONE for 0. */
    int32_t (*sources)[4];
} packed_conv;

typedef struct conv {
    ws_patches patches;
    packed_conv packed;
    void (*gemm)(const ws_gemm *gemm, const char *in, char *out, int count);
    bool interleaves;
} conv;

typedef struct packer {
    const ws_patches *patches;
    const ws_step *step;
    packed_conv *packed;
    int group_inputs, group_outputs;
    int per_plane;     /* input channels */
    ws_term *unsorted; /* one tile's byte terms */
} packer;

/* The index of the first tap that joins two channels, or WS_NONE. */
static int weight_index(const packer *p, int out, int in)
{
    const int group = out / p->group_outputs;
    if (out >= p->step->out[0]->channels || in / p->group_inputs != group)
        return WS_NONE;
    const int filter = p->step->node->op == WS_OP_CONV ? out * p->group_inputs + in % p->group_inputs
                                                       : in * p->group_outputs + out % p->group_outputs;
    return filter * p->patches->kernel[0] * p->patches->kernel[1];
}

/* The input planes that four outputs draw on. */
static int first_plane(const packer *p, int first_out)
{
    return ws_min(first_out, p->step->out[0]->channels - 1) / p->group_outputs * p->group_inputs /
           p->per_plane;
}

static int end_plane(const packer *p, int first_out)
{
    const int last = ws_min(first_out + 4, p->step->out[0]->channels) - 1;
    return ws_div_up((last / p->group_outputs + 1) * p->group_inputs, p->per_plane);
}

static void fill_term(const packer *p, ws_term *term, int first_out, int plane, int tap)
{
    for (int o = 0; o < 4; o++) {
        for (int c = 0; c < p->per_plane; c++) {
            const int first = weight_index(p, first_out + o, plane * p->per_plane + c);
            if (p->packed->sources)
                p->packed->sources[(term - p->packed->terms) * p->per_plane + c][o] =
                    first == WS_NONE ? WS_NONE : first + tap;
            else if (p->per_plane == 1)
                term->weight.real[o] = first == WS_NONE ? 0 : ws_view_floats(p->step->in[1])[first + tap];
            else
                term->weight.bytes[o][c] =
                    (int8_t)(first == WS_NONE ? 0 : ((const int8_t *)p->step->in[1]->base)[first + tap]);
        }
    }
}

static int list_terms(const packer *p, int phase, int first_out, ws_term *terms)
{
    const ws_patches *patches = p->patches;
    const int first = first_plane(p, first_out);
    const int end = end_plane(p, first_out);
    int count = 0;
    for (int tap = 0; tap < patches->kernel[0] * patches->kernel[1]; tap++) {
        const int ky = tap / patches->kernel[1];
        const int kx = tap % patches->kernel[1];
        if (patches->taps[0][ky].phase * patches->phases[1] + patches->taps[1][kx].phase != phase)
            continue;
        for (int plane = first; plane < end; plane++, count++) {
            terms[count].offset = ws_patches_offset(patches, plane, ky, kx);
            fill_term(p, &terms[count], first_out, plane, tap);
        }
    }
    return count;
}

static bool fit_16_bits(const ws_term *terms, int count)
{
    for (int lane = 0; lane < 8; lane++) {
        int positive = 0;
        int negative = 0;
        for (int i = 0; i < 2 * count; i++) {
            const int weight = (int)terms[i / 2].weight.bytes[lane / 2][lane % 2 * 2 + i % 2];
            positive += ws_max(weight, 0);
            negative += ws_max(-weight, 0);
        }
        if (positive > WS_LANE_LIMIT || negative > WS_LANE_LIMIT)
            return false;
    }
    return true;
}

/* A term whose pairs could saturate becomes two, with one weight of each pair in each. */
static void split_term(const ws_term *term, ws_term halves[2])
{
    halves[0] = halves[1] = *term;
    for (int i = 0; i < 16; i++)
        halves[i % 2].weight.bytes[i / 4][i % 4] = 0;
}

/* Takes the longest chains that are safe first, and marks their terms as taken. */
static void sort_into_chains(ws_tile *tile, ws_term *terms, ws_term *out)
{
    const int count = tile->count;
    tile->count = 0;
    for (int kind = 0; kind < WS_CHAIN_LENGTHS; kind++) {
        const int length = WS_CHAIN >> kind;
        const int before = tile->count;
        for (ws_term *chain = terms; chain < terms + count / length * (ptrdiff_t)length; chain += length) {
            if (chain->offset == WS_NONE)
                continue;
            if (fit_16_bits(chain, length)) {
                for (int i = 0; i < length; i++) {
                    out[tile->count++] = chain[i];
                    chain[i].offset = WS_NONE;
                }
            } else if (length == 1) {
                split_term(chain, out + tile->count);
                tile->count += 2;
            }
        }
        tile->chained[kind] = tile->count - before;
    }
}

static void pack_bytes(const packer *p, ws_tile *tile, int phase, int first_out, ws_term *out)
{
    const ws_kernels *kernels = p->step->context->kernels;
    ws_term *terms = kernels->has_dot ? out : p->unsorted;
    tile->count = list_terms(p, phase, first_out, terms);
    for (int o = 0; o < tile->outputs; o++) {
        int total = 0;
        for (int i = 0; i < 4 * tile->count; i++)
            total += terms[i / 4].weight.bytes[o][i % 4];
        const ws_rescale rescale = ws_rescale_of(p->step, first_out + o);
        tile->start[o] = rescale.bias - total * (p->step->in[0]->quant.zero - kernels->byte_shift);
        tile->scale[o] = rescale.scale;
    }
    if (!kernels->has_dot)
        sort_into_chains(tile, terms, out);
}

static bool allocate(packer *p, int tiles)
{
    packed_conv *packed = p->packed;
    const size_t taps = (size_t)p->patches->kernel[0] * (size_t)p->patches->kernel[1];
    size_t planes = 0;
    for (int t = 0; t < packed->tiles_per_phase; t++)
        planes += (size_t)(end_plane(p, 4 * t) - first_plane(p, 4 * t));
    const bool bytes = p->per_plane == 4;
    packed->tiles = ws_step_alloc(p->step, (size_t)tiles, sizeof(ws_tile));
    packed->terms = ws_step_alloc(p->step, planes * taps, (bytes ? 2 : 1) * sizeof(ws_term));
    const bool changes = p->step->context->options.training || !p->step->in[1]->constant;
    packed->sources =
        changes ? ws_step_alloc(p->step, planes * taps, (size_t)p->per_plane * sizeof *packed->sources)
                : NULL;
    p->unsorted = ws_step_alloc(p->step, bytes ? (size_t)p->step->in[0]->planes * taps : 0, sizeof(ws_term));
    return packed->tiles && packed->terms && (packed->sources || !changes) && p->unsorted;
}

/* The output's planes go `out_pitch` apart, phase after phase. */
static ws_status pack(packed_conv *packed, const ws_patches *patches, ptrdiff_t out_pitch, ws_error *err)
{
    const ws_step *step = patches->step;
    const ws_tensor_view *out = step->out[0];
    const int groups = step->node->attrs.window.groups;
    packer p = {patches,
                step,
                packed,
                step->in[0]->channels / groups,
                out->channels / groups,
                step->in[0]->bytes ? 4
                : patches->pairing ? 2
                                   : 1,
                NULL};
    packed->tiles_per_phase =
        patches->pairing ? 2 * ws_div_up(out->channels, 8) : ws_div_up(out->channels, 4);
    const int tiles = packed->tiles_per_phase * patches->phases[0] * patches->phases[1];
    if (!allocate(&p, tiles))
        return WS_FAIL_MEMORY(err);
    for (int t = 0; t < tiles; t++) {
        const int phase = t / packed->tiles_per_phase;
        const int first_out = t % packed->tiles_per_phase * 4;
        ws_term *terms = packed->terms + packed->term_count;
        ws_tile *tile = &packed->tiles[t];
        *tile =
            (ws_tile){.terms = terms,
                      .outputs = ws_clamp(out->channels - first_out, 0, 4),
                      .offset = (int32_t)((phase * out->planes + (out->bytes ? first_out / 4 : first_out)) *
                                          out_pitch)};
        if (step->in[0]->bytes)
            pack_bytes(&p, tile, phase, first_out, terms);
        else
            tile->count = list_terms(&p, phase, first_out, terms);
        packed->term_count += (size_t)tile->count;
    }
    packed->gemm = (ws_gemm){packed->tiles, tiles, out_pitch, ws_step_epilogue(step)};
    return WS_OK;
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    conv *c = step->state;
    const ws_tensor_view *out = step->out[0];
    const ws_kernels *k = step->context->kernels;
    const ws_patches *p = &c->patches;
    const bool bf16 = ws_window_uses_bf16(step, step->in[1]);
    c->gemm = bf16                  ? k->gemm_bf16
              : !step->in[0]->bytes ? k->gemm_f32
              : out->bytes          ? k->gemm_bytes
                                    : k->gemm_bytes_to_f32;
    WS_TRY(ws_patches_plan(&c->patches, step, out, step->band_rows, ws_zero_cell(step, step->in[0]),
                           bf16 ? WS_PAIR_CHANNELS : WS_UNPAIRED, err));
    c->interleaves = p->phases[0] > 1 || p->phases[1] > 1;
    if (!c->interleaves)
        return pack(&c->packed, p, out->pitch, err);
    const size_t pitch = ws_plane_pitch((size_t)step->band_rows * (size_t)p->width);
    WS_TRY(ws_step_need_scratch(
        step, (double)p->bytes + (double)pitch * out->planes * p->phases[0] * p->phases[1], err));
    return pack(&c->packed, p, (ptrdiff_t)pitch, err);
}

static float weight_at(const float *weights, int32_t source)
{
    return source == WS_NONE ? 0 : weights[source];
}

static void load_pairs(const ws_step *step, const packed_conv *packed)
{
    enum { RUN = 64 };
    const float *weights = ws_view_floats(step->in[1]);
    for (size_t first = 0; first < packed->term_count; first += RUN) {
        const int count = packed->term_count - first < RUN ? (int)(packed->term_count - first) : RUN;
        float halves[2][RUN][4];
        uint32_t pairs[RUN][4];
        for (int i = 0; i < 2 * count; i++)
            for (int o = 0; o < 4; o++)
                halves[i % 2][i / 2][o] = weight_at(weights, packed->sources[2 * first + (size_t)i][o]);
        step->context->kernels->pair_bf16(halves[0][0], halves[1][0], pairs, 4 * count);
        for (int i = 0; i < count; i++)
            memcpy(packed->terms[first + (size_t)i].weight.pairs, pairs[i], sizeof pairs[i]);
    }
}

/* Reads float biases afresh, and weights that can change. */
static void load_weights(const ws_step *step)
{
    const conv *c = step->state;
    const packed_conv *packed = &c->packed;
    if (step->in[0]->bytes)
        return;
    const float *weights = ws_view_floats(step->in[1]);
    if (c->patches.pairing)
        load_pairs(step, packed);
    for (size_t i = 0; !c->patches.pairing && packed->sources && i < packed->term_count; i++) {
        for (int o = 0; o < 4; o++)
            packed->terms[i].weight.real[o] = weight_at(weights, packed->sources[i][o]);
    }
    for (int t = 0; step->node->input_count > 2 && t < packed->gemm.tile_count; t++)
        memcpy(packed->tiles[t].bias,
               ws_view_floats(step->in[2]) + (ptrdiff_t)4 * (t % packed->tiles_per_phase),
               (size_t)packed->tiles[t].outputs * sizeof(float));
}

static void interleave(const ws_step *step, const ws_step_part *part, const char *phases, int plane)
{
    const conv *c = step->state;
    const ws_tensor_view *out = step->out[0];
    const int down = c->patches.phases[0];
    const int across = c->patches.phases[1];
    for (int y = part->first_row * down; y < ws_min(part->end_row * down, out->height); y++) {
        uint32_t *row = ws_part_row_at(out, part, plane, y);
        for (int phase = 0; phase < across; phase++) {
            const char *from =
                phases +
                ((ptrdiff_t)(y % down * across + phase) * out->planes + plane) * c->packed.gemm.out_pitch +
                (ptrdiff_t)(y / down - part->first_row) * c->patches.width * WS_CELL;
            for (int x = phase, width = out->width; x < width; x += across, from += WS_CELL)
                memcpy(row + x, from, WS_CELL);
        }
    }
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const conv *c = step->state;
    char *out = c->interleaves ? part->scratch + c->patches.bytes : ws_part_row(step->out[0], part, 0);
    c->gemm(&c->packed.gemm, ws_patches_load(&c->patches, part), out,
            (part->end_row - part->first_row) * c->patches.width);
    for (int plane = 0; c->interleaves && plane < step->planes; plane++)
        interleave(step, part, out, plane);
}

static const ws_step_methods windowed = {WS_BY_ROWS, sizeof(conv), prepare, load_weights, run, NULL};
static const ws_step_methods pointwise = {
    WS_BY_ROWS | WS_POINTWISE, sizeof(conv), prepare, load_weights, run, NULL};

void ws_choose_conv(ws_step *step)
{
    const ws_window *window = &step->node->attrs.window;
    step->fastest = ws_window_uses_bf16(step, step->in[1]);
    if (!step->fastest && ws_choose_winograd(step))
        return;
    step->kind = ws_window_is_pointwise(window, step->in[0], step->out[0]) ? &pointwise : &windowed;
    if (step->node->op == WS_OP_CONV_TRANSPOSE)
        step->rows = ws_div_up(step->rows, window->stride[0]);
}

bool ws_native_can_pull_pixels(const ws_step *step)
{
    return step->kind == &windowed && step->node->op == WS_OP_CONV && step->in[1]->constant;
}
