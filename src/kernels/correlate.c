/* The weight gradient of a dense convolution: dot products of input planes with output-gradient planes. */
#include "kernels/vec.h"

INLINE void accumulate(const float *const *x, const float *const *dy, int at, int count,
                       vf sum[4][CORRELATE_INPUTS])
{
    vf inputs[CORRELATE_INPUTS];
    UNROLL
    for (int i = 0; i < CORRELATE_INPUTS; i++)
        inputs[i] = vf_load_upto(x[i] + at, count);
    UNROLL
    for (int o = 0; o < 4; o++) {
        const vf gradient = vf_load_upto(dy[o] + at, count);
        UNROLL
        for (int i = 0; i < CORRELATE_INPUTS; i++)
            sum[o][i] = vf_fma(inputs[i], gradient, sum[o][i]);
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
static void correlate_block(const ws_correlation *plan, const char *in, const char *out, int count,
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
    int at = 0;
    for (; at + LANES <= count; at += LANES)
        accumulate(x, dy, at, LANES, sum);
    if (at < count)
        accumulate(x, dy, at, count - at, sum);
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
    for (int i = 0; i < plan->input_count; i += CORRELATE_INPUTS) {
        for (int o = 0; o < plan->output_count; o += 4)
            correlate_block(plan, in, out, count, i, o, dw);
    }
}
