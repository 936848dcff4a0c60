/* Linear layers and attention are one matrix product. A panel, three vectors of tokens with all their
 * channels, is copied into one piece, and the other factor is read a cell at a time from where it lies. */
#include "kernels/bf16.h"

enum {
    VECTORS = 3,
    PANEL = VECTORS * LANES,
    OUTPUTS = LANES == 16 ? 8 : 4, /* with VECTORS, as many sums as the registers hold */
    KEY_BLOCK = 2 * PANEL
};
#define ROW_BYTES (VECTORS * VECTOR_BYTES)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares `i` */
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (ptrdiff_t i = 0; (i) < (count); (i)++)

/* A vector of one channel from token `first`. Tokens from `end` on load as 0, and are not stored. */
INLINE vf load_tokens(ws_tokens from, ptrdiff_t channel, ptrdiff_t first, int end)
{
    return vf_load_upto((float *)(from.base + from.offsets[channel]) + first, ws_max(end - (int)first, 0));
}

INLINE void store_tokens(ws_tokens to, ptrdiff_t channel, ptrdiff_t first, int end, vf v)
{
    vf_store_upto((float *)(to.base + to.offsets[channel]) + first, v, ws_max(end - (int)first, 0));
}

/* `depth` is the channels, or with `bf16` half of them. */
INLINE void fill_panel(bool bf16, ws_tokens from, int depth, int first, int end, char *panel)
{
    for (int k = 0; k < depth; k++, panel += ROW_BYTES) {
        EACH (v, VECTORS) {
            const vf x = load_tokens(from, k, first + v * LANES, end);
            v_store(panel + v * VECTOR_BYTES,
                    bf16 ? pair(x, load_tokens(from, depth + k, first + v * LANES, end)) : (vi)x);
        }
    }
}

/* sum[o] += row k of the panel times the cell at weights + o * output_step + k * depth_step, for each k. It
 * fetches the OUTPUTS rows of weights at `next` meanwhile, unless that is NULL. */
INLINE void multiply(bool bf16, const char *panel, int depth, const char *weights, ptrdiff_t output_step,
                     ptrdiff_t depth_step, const char *next, vf sum[OUTPUTS][VECTORS])
{
    for (ptrdiff_t k = 0; k < depth; k++, panel += ROW_BYTES, weights += depth_step) {
        vi x[VECTORS];
        EACH (v, VECTORS)
            x[v] = v_load(panel + v * VECTOR_BYTES);
        if (next)
            __builtin_prefetch(next + k * OUTPUTS * WS_CELL, 0, 2);
        EACH (o, OUTPUTS) {
            const vi w = v_repeat_cell(weights + o * output_step);
            EACH (v, VECTORS)
                sum[o][v] = bf16 ? add_pair_products(sum[o][v], x[v], w) : vf_fma((vf)x[v], (vf)w, sum[o][v]);
        }
    }
}

INLINE vf polynomial(const float *series, int terms, vf x)
{
    vf sum = vf_set(series[0]);
    EACH (i, terms - 1)
        sum = vf_fma(sum, x, vf_set(series[1 + i]));
    return sum;
}

/* exp(scale * x) for x up to 0, in fewer steps than the activations' exponential, because attention takes one
 * for each pair of tokens. It is within 1e-4 for a result that will be rounded to `bf16`, and otherwise 1e-6.
 */
INLINE vf decay(bool bf16, float scale, vf x)
{
    static const float rough[] = {0.0551704468F, 0.242610308F, 0.693261086F, 0.999928133F};
    static const float fine[] = {0.0013276406F, 0.00967554863F, 0.0555071351F, 0.240221196F, 0.693146967F, 1};
    /* Adding this rounds, and leaves the whole power of two in the lowest bits. */
    const vf magic = vf_set(0x1.8p23F), rate = vf_set(scale * 1.44269504F);
    x = vf_max(vf_set(-50 / scale), x);
    const vf whole = vf_fma(x, rate, magic), rest = vf_fma(x, rate, magic - whole);
    const vf power = bf16 ? polynomial(rough, WS_COUNT(rough), rest) : polynomial(fine, WS_COUNT(fine), rest);
    return (vf)((vu)power + ((vu)whole << 23));
}

/* x times the normal distribution's share below x. The series fits the logarithm of its tail. */
INLINE vf gelu(bool bf16, vf x)
{
    static const float series[] = {-0.000335902733F, 0.00497134625F, -0.0360948272F,
                                   -0.318628402F,    -0.797781629F,  -0.693152266F};
    const vf size = vf_max(-x, x);
    return vf_fma(-size, decay(bf16, 1, polynomial(series, WS_COUNT(series), size)), vf_max(vf_set(0), x));
}

INLINE void apply_to_panel(bool bf16, const ws_linear *layer, ws_tokens in, ws_tokens out, int first, int end,
                           char *panel)
{
    const int depth = layer->inputs >> bf16;
    const ptrdiff_t row_bytes = (ptrdiff_t)depth * WS_CELL;
    fill_panel(bf16, in, depth, first, end, panel);
    for (int group = 0; group < layer->outputs; group += OUTPUTS) {
        const char *weights = (const char *)layer->weights + group * row_bytes;
        vf sum[OUTPUTS][VECTORS];
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                sum[o][v] = vf_set(layer->bias[group + o]);
        multiply(bf16, panel, depth, weights, row_bytes, WS_CELL, weights + OUTPUTS * row_bytes, sum);
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                store_tokens(out, group + o, first + v * LANES, end,
                             layer->gelu ? gelu(bf16, sum[o][v]) : sum[o][v]);
    }
}

void WS_KERNEL(linear)(const ws_linear *layer, ws_tokens in, ws_tokens out, int count, void *spare)
{
    const ws_linear own = *layer;
    for (int first = 0; first < count; first += PANEL) {
        if (own.bf16)
            apply_to_panel(true, &own, in, out, first, count, spare);
        else
            apply_to_panel(false, &own, in, out, first, count, spare);
    }
}

void WS_KERNEL(layer_norm)(const float *scale, const float *bias, float epsilon, ws_tokens in, ws_tokens out,
                           int channels, int count)
{
    for (int first = 0; first < count; first += PANEL) {
        vf mean[VECTORS] = {{0}}, factor[VECTORS] = {{0}};
        for (int c = 0; c < channels; c++)
            EACH (v, VECTORS)
                mean[v] += load_tokens(in, c, first + v * LANES, count);
        EACH (v, VECTORS)
            mean[v] /= (float)channels;
        for (int c = 0; c < channels; c++) {
            EACH (v, VECTORS) {
                const vf deviation = load_tokens(in, c, first + v * LANES, count) - mean[v];
                factor[v] = vf_fma(deviation, deviation, factor[v]);
            }
        }
        EACH (v, VECTORS)
            EACH (i, LANES)
                factor[v][i] = 1 / __builtin_sqrtf(factor[v][i] / (float)channels + epsilon);
        for (int c = 0; c < channels; c++) {
            EACH (v, VECTORS) {
                const vf x = (load_tokens(in, c, first + v * LANES, count) - mean[v]) * factor[v];
                store_tokens(out, c, first + v * LANES, count, vf_fma(x, vf_set(scale[c]), vf_set(bias[c])));
            }
        }
    }
}

/* A panel of queries on its way through the blocks of keys. The softmax is kept relative to the largest score
 * so far, so only one block's scores are ever stored. */
typedef struct attending {
    vf queries[WS_HEAD_CHANNELS][VECTORS], scores[KEY_BLOCK][VECTORS], result[WS_HEAD_CHANNELS][VECTORS];
    vf largest[VECTORS], total[VECTORS];
} attending;

/* A block is two panels of keys, and then its values as a row for each channel. */
INLINE void fill_block(bool bf16, const ws_attention *head, int first, char *block)
{
    const int depth = WS_HEAD_CHANNELS >> bf16;
    for (int half = 0; half < 2; half++, block += depth * ROW_BYTES)
        fill_panel(bf16, head->keys, depth, first + half * PANEL, head->tokens, block);
    for (int c = 0; c < WS_HEAD_CHANNELS; c++, block += 2 * ROW_BYTES >> bf16) {
        EACH (v, VECTORS) {
            const vf low = load_tokens(head->values, c, first + v * LANES, head->tokens);
            const vf high = load_tokens(head->values, c, first + PANEL + v * LANES, head->tokens);
            v_store(block + v * VECTOR_BYTES, bf16 ? pair(low, high) : (vi)low);
            if (!bf16)
                v_store(block + ROW_BYTES + v * VECTOR_BYTES, (vi)high);
        }
    }
}

/* Scores the `keys` that the block has, and gives the rest of it scores that count for nothing. */
INLINE void score_block(bool bf16, attending *a, const char *block, int keys)
{
    const int depth = WS_HEAD_CHANNELS >> bf16;
    for (int key = 0; key < keys; key += OUTPUTS) {
        const char *weights = block + key * WS_CELL + (key < PANEL ? 0 : (depth - 1) * ROW_BYTES);
        vf sum[OUTPUTS][VECTORS];
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                sum[o][v] = vf_set(0);
        multiply(bf16, (char *)a->queries, depth, weights, WS_CELL, ROW_BYTES, NULL, sum);
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                v_store(&a->scores[key + o][v], (vi)sum[o][v]);
    }
    for (int key = keys; key < KEY_BLOCK; key++)
        EACH (v, VECTORS)
            a->scores[key][v] = vf_set(-0x1p127F);
}

/* Turns the scores into weights, in place. `fading` becomes the factor for what earlier blocks gave. */
INLINE void weigh_block(bool bf16, attending *a, vf fading[VECTORS])
{
    const float scale = 1 / __builtin_sqrtf(WS_HEAD_CHANNELS);
    vf largest[VECTORS], total[VECTORS];
    EACH (v, VECTORS)
        largest[v] = a->largest[v];
    for (int key = 0; key < PANEL; key++)
        EACH (v, VECTORS)
            largest[v] = vf_max(largest[v], vf_max(a->scores[key][v], a->scores[PANEL + key][v]));
    EACH (v, VECTORS) {
        fading[v] = decay(false, scale, a->largest[v] - largest[v]);
        total[v] = a->total[v] * fading[v];
    }
    for (int key = 0; key < PANEL; key++) {
        EACH (v, VECTORS) {
            const vf low = decay(bf16, scale, a->scores[key][v] - largest[v]);
            const vf high = decay(bf16, scale, a->scores[PANEL + key][v] - largest[v]);
            total[v] += low + high;
            a->scores[key][v] = bf16 ? (vf)pair(low, high) : low;
            if (!bf16)
                a->scores[PANEL + key][v] = high;
        }
    }
    EACH (v, VECTORS) {
        a->largest[v] = largest[v];
        a->total[v] = total[v];
    }
}

INLINE void add_values(bool bf16, attending *a, const char *values, int keys, const vf fading[VECTORS])
{
    const ptrdiff_t row_bytes = 2 * ROW_BYTES >> bf16;
    for (ptrdiff_t c = 0; c < WS_HEAD_CHANNELS; c += OUTPUTS) {
        vf sum[OUTPUTS][VECTORS];
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                sum[o][v] = a->result[c + o][v] * fading[v];
        multiply(bf16, (char *)a->scores, ws_min(keys, KEY_BLOCK >> bf16), values + c * row_bytes, row_bytes,
                 WS_CELL, NULL, sum);
        EACH (o, OUTPUTS)
            EACH (v, VECTORS)
                v_store(&a->result[c + o][v], (vi)sum[o][v]);
    }
}

INLINE void attend_all(bool bf16, const ws_attention *head, ws_tokens out, int first, int end, char *blocks)
{
    const ptrdiff_t token_bytes = 2 * WS_HEAD_CHANNELS * WS_CELL >> bf16;
    for (int key = 0; key < head->tokens; key += KEY_BLOCK)
        fill_block(bf16, head, key, blocks + key * token_bytes);
    for (attending a; first < end; first += PANEL) {
        fill_panel(bf16, head->queries, WS_HEAD_CHANNELS >> bf16, first, end, (char *)a.queries);
        memset(a.result, 0, sizeof a.result);
        EACH (v, VECTORS) {
            a.largest[v] = vf_set(-0x1p126F);
            a.total[v] = vf_set(0);
        }
        for (int key = 0; key < head->tokens; key += KEY_BLOCK) {
            const char *block = blocks + key * token_bytes;
            const int keys = ws_min(head->tokens - key, KEY_BLOCK);
            vf fading[VECTORS];
            score_block(bf16, &a, block, keys);
            weigh_block(bf16, &a, fading);
            add_values(bf16, &a, block + KEY_BLOCK * token_bytes / 2, keys, fading);
        }
        for (int c = 0; c < WS_HEAD_CHANNELS; c++)
            EACH (v, VECTORS)
                store_tokens(out, c, first + v * LANES, end, a.result[c][v] / a.total[v]);
    }
}

void WS_KERNEL(attend)(const ws_attention *head, ws_tokens out, int first, int end, void *spare)
{
    if (head->bf16)
        attend_all(true, head, out, first, end, spare);
    else
        attend_all(false, head, out, first, end, spare);
}
