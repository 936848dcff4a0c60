/* The limits leave about six bits to a weight. Inputs are strongly correlated, though, so weights are
 * rounded one at a time, and each makes up for the errors of those before it (as in GPTQ). The bias takes the
 * mean error. */
#include "train/int8/round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/int8_limits.h"

enum { RUN = 4 * WS_CHAIN, SCALES_TRIED = 24, MAX_BIAS = 1 << 24 };
/* The scales that are tried, against the least at which no weight is cut. */
#define FIRST_SCALE 0.75F
#define SCALE_GROWTH 1.02F

static void assign_lanes(ws_rounder *rounder, ws_shape shape)
{
    static const int depthwise_lanes[9] = {0, 0, 3, 1, 1, 3, 2, 2, 4};
    const int taps = shape.dim[2] * shape.dim[3];
    const int padded = 4 * ws_div_up(shape.dim[1], 4);
    for (int i = 0; i < rounder->count; i++) {
        const int place = i % taps * padded + i / taps;
        const int pair = place / RUN * RUN + place % 4;
        rounder->lanes[i] = rounder->depthwise ? depthwise_lanes[i] : pair / 2;
    }
}

bool ws_rounder_init(ws_rounder *rounder, ws_shape shape, int groups, ws_quant input, float output_scale,
                     ws_region *memory)
{
    const size_t count = ws_shape_count(&shape) / (size_t)shape.dim[0];
    *rounder = (ws_rounder){.count = (int)count,
                            .depthwise = groups == shape.dim[0] && shape.dim[1] == 1 && shape.dim[2] == 3 &&
                                         shape.dim[3] == 3,
                            .input = input,
                            .output_scale = output_scale,
                            .lanes = ws_region_alloc(memory, count, sizeof *rounder->lanes),
                            .lane_sums = ws_region_alloc(memory, 2 * count, sizeof *rounder->lane_sums),
                            .bytes = ws_region_alloc(memory, count, sizeof *rounder->bytes),
                            .errors = ws_region_alloc(memory, count, sizeof *rounder->errors)};
    if (!rounder->lanes || !rounder->lane_sums || !rounder->bytes || !rounder->errors)
        return false;
    assign_lanes(rounder, shape);
    return true;
}

static void clear_lanes(const ws_rounder *rounder)
{
    memset(rounder->lane_sums, 0, 2 * (size_t)rounder->count * sizeof *rounder->lane_sums);
}

/* The least scale at which the weights, before rounding, meet the limits. */
static float least_scale(const ws_rounder *rounder, const float *weights, float bias)
{
    enum { FINE = 1 << 16 }; /* the sums are whole numbers of largest / FINE */
    const float input_scale = rounder->input.scale;
    float largest = 1e-20F;
    for (int i = 0; i < rounder->count; i++)
        largest = fmaxf(largest, fabsf(weights[i]));
    clear_lanes(rounder);
    int fullest = FINE;
    float extremes[2] = {bias / input_scale, -bias / input_scale};
    for (int i = 0; i < rounder->count; i++) {
        const bool negative = weights[i] < 0;
        int *sum = &rounder->lane_sums[rounder->lanes[i]][negative];
        *sum += (int)(fabsf(weights[i]) / largest * FINE);
        fullest = ws_max(fullest, *sum);
        extremes[negative] += fabsf(weights[i]) * (float)(UINT8_MAX - rounder->input.zero);
        extremes[!negative] += fabsf(weights[i]) * (float)rounder->input.zero;
    }
    const float for_lanes = largest * (float)fullest / FINE / WS_LANE_LIMIT;
    const float for_sum = rounder->depthwise ? fmaxf(extremes[0], extremes[1]) / INT16_MAX
                                             : fabsf(bias) / input_scale / MAX_BIAS;
    /* Weights too small to move the output by a hundredth of a step need no finer scale. */
    const float for_output = rounder->output_scale / input_scale / (100 * UINT8_MAX * INT8_MAX);
    return fmaxf(for_lanes, fmaxf(for_sum, for_output));
}

/* The next scale above `scale` to try. A depthwise channel's must give a whole multiplier. */
static float next_scale(const ws_rounder *rounder, float scale)
{
    const double unit = (double)rounder->output_scale / rounder->input.scale / WS_MULTIPLIER_ONE;
    return rounder->depthwise ? (float)(unit * ceil(scale * SCALE_GROWTH / unit)) : scale * SCALE_GROWTH;
}

/* Fills `bytes` and `errors`, and returns the variance that they add to the output. `factor` may be NULL. */
static double round_weights(const ws_rounder *rounder, const double *factor, const float *weights,
                            float scale)
{
    const int count = rounder->count;
    double variance = 0;
    clear_lanes(rounder);
    for (int i = count - 1; i >= 0; i--) {
        const ws_rounding_block block = ws_rounding_block_of(i, count);
        const int place = i - block.first;
        const double *row = factor ? factor + block.matrix + (ptrdiff_t)place * block.size : NULL;
        double owed = 0;
        for (int j = place + 1; row && j < block.size; j++)
            owed += row[j] * rounder->errors[block.first + j];
        const double own = row ? row[place] : 1;
        const double wanted = weights[i] + owed / own;
        int *sum = &rounder->lane_sums[rounder->lanes[i]][wanted < 0];
        const int size = (int)lround(fmin(fabs(wanted) / scale, ws_min(INT8_MAX, WS_LANE_LIMIT - *sum)));
        *sum += size;
        rounder->bytes[i] = (int8_t)(wanted < 0 ? -size : size);
        rounder->errors[i] = weights[i] - (double)rounder->bytes[i] * scale;
        const double missed = own * rounder->errors[i] + owed;
        variance += missed * missed;
    }
    return variance;
}

/* In units of input scale * weight scale, with the mean of the present errors added. `mean` may be NULL. */
static double round_bias(const ws_rounder *rounder, const double *mean, float bias, float scale)
{
    double sum = bias;
    for (int i = 0; mean && i < rounder->count; i++)
        sum += rounder->errors[i] * mean[i];
    return round(sum / (rounder->input.scale * scale));
}

static bool fits(const ws_rounder *rounder, double bias)
{
    return fabs(bias) <= MAX_BIAS &&
           (!rounder->depthwise ||
            ws_depthwise_fits_16_bits(rounder->bytes, (int64_t)bias, rounder->input.zero));
}

static float search(const ws_rounder *rounder, ws_input_statistics inputs, float scale, int tries,
                    float *weights, float *bias)
{
    float best = 0;
    double least = INFINITY;
    for (; (tries > 0 || best == 0) && isfinite(scale); tries--) {
        const double variance = round_weights(rounder, inputs.factor, weights, scale);
        if (variance < least && fits(rounder, round_bias(rounder, inputs.mean, *bias, scale))) {
            least = variance;
            best = scale;
        }
        scale = next_scale(rounder, scale);
    }
    round_weights(rounder, inputs.factor, weights, best);
    *bias = (float)(round_bias(rounder, inputs.mean, *bias, best) * (rounder->input.scale * best));
    for (int i = 0; i < rounder->count; i++)
        weights[i] = (float)rounder->bytes[i] * best;
    return best;
}

float ws_round_channel(const ws_rounder *rounder, const ws_input_statistics *inputs, float *weights,
                       float *bias)
{
    const float first = next_scale(rounder, FIRST_SCALE * least_scale(rounder, weights, *bias));
    return search(rounder, *inputs, first, SCALES_TRIED, weights, bias);
}

float ws_snap_channel(const ws_rounder *rounder, float scale, float *weights, float *bias)
{
    return search(rounder, (ws_input_statistics){0}, scale, 1, weights, bias);
}
