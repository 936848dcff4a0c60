/* The weight gradient of a dense convolution: dot products of input planes with output-gradient planes. */
#include "kernels/bf16.h"

enum { CACHED_CELLS = 5120 };

INLINE void accumulate(bool bf16, const float *const *x, ptrdiff_t in_at, const float *const *dy,
                       ptrdiff_t out_at, int count, vf sum[4][CORRELATE_INPUTS])
{
    vf inputs[CORRELATE_INPUTS];
    UNROLL
    for (int i = 0; i < CORRELATE_INPUTS; i++)
        inputs[i] = vf_load_upto(x[i] + in_at, count);
    UNROLL
    for (int o = 0; o < 4; o++) {
        const vf gradient = vf_load_upto(dy[o] + out_at, count);
        UNROLL
        for (int i = 0; i < CORRELATE_INPUTS; i++)
            sum[o][i] = bf16 ? add_pair_products(sum[o][i], (vi)inputs[i], (vi)gradient)
                             : vf_fma(inputs[i], gradient, sum[o][i]);
    }
}

/* Within each four lanes: the sums of the neighbouring lanes of a, and then of b. */
#define LANE_PAIR_FIRST(i) ((i) / 4 * 4 + (i) % 2 * 2 + (i) / 2 % 2 * LANES)
#define LANE_PAIR_SECOND(i) (LANE_PAIR_FIRST(i) + 1)
INLINE vf add_pairs(vf a, vf b)
{
    return __builtin_shufflevector(a, b, EACH_LANE(LANE_PAIR_FIRST)) +
           __builtin_shufflevector(a, b, EACH_LANE(LANE_PAIR_SECOND));
}

/* A block that hangs over the last plane repeats it, and those sums are dropped. */
INLINE void correlate_block(bool bf16, const ws_correlation *plan, const char *in, const char *out, int count,
                            int first_in, int first_out, float *dw)
{
    const float *x[CORRELATE_INPUTS];
    const float *dy[4];
    UNROLL
    for (int i = 0; i < CORRELATE_INPUTS; i++)
        x[i] = (const float *)(in + plan->in_offsets[ws_min(first_in + i, plan->input_count - 1)]);
    UNROLL
    for (int o = 0; o < 4; o++)
        dy[o] = (const float *)(out + plan->out_offsets[ws_min(first_out + o, plan->output_count - 1)]);
    vf sum[4][CORRELATE_INPUTS];
    UNROLL
    for (int i = 0; i < 4 * CORRELATE_INPUTS; i++)
        sum[i % 4][i / 4] = vf_set(0);
    for (int image = 0; image <= plan->extra_images; image++) {
        ptrdiff_t in_at = image * plan->in_image_stride / WS_CELL;
        ptrdiff_t out_at = image * plan->out_image_stride / WS_CELL;
        int left = count;
        for (; left >= LANES; left -= LANES, in_at += LANES, out_at += LANES)
            accumulate(bf16, x, in_at, dy, out_at, LANES, sum);
        if (left > 0)
            accumulate(bf16, x, in_at, dy, out_at, left, sum);
    }
    UNROLL
    for (int i = 0; i < CORRELATE_INPUTS; i++) {
        const vf totals =
            vf_fold_to_four(add_pairs(add_pairs(sum[0][i], sum[1][i]), add_pairs(sum[2][i], sum[3][i])));
        UNROLL
        for (int o = 0; o < 4; o++) {
            if (first_in + i < plan->input_count && first_out + o < plan->output_count)
                dw[(ptrdiff_t)(first_out + o) * plan->input_count + first_in + i] += totals[o];
        }
    }
}

void WS_KERNEL(correlate)(const ws_correlation *plan, const char *in, const char *out, int count, float *dw)
{
    /* As many output planes as stay in the L1 cache meet each input plane in turn. */
    const int cached = 4 * ws_max(CACHED_CELLS / 4 / count / (plan->extra_images + 1), 1);
    for (int first = 0; first < plan->output_count; first += cached) {
        for (int i = 0; i < plan->input_count; i += CORRELATE_INPUTS) {
            for (int o = first; o < ws_min(first + cached, plan->output_count); o += 4) {
                if (plan->bf16)
                    correlate_block(true, plan, in, out, count, i, o, dw);
                else
                    correlate_block(false, plan, in, out, count, i, o, dw);
            }
        }
    }
}
