/* The weights for which byte kernels can sum in 16 bits, which doubles their speed on AVX2 and plain NEON.
 *
 * Any int8 weights give exact results: the runtime checks these limits when it packs them, and takes a wider
 * path where they do not hold. A quantiser that wants the fast path picks each channel's scale to meet them.
 *
 * Dense convolutions. Take one output channel's weights in the order kernel row, kernel column, input
 * channel, with the channels padded by zeros to a multiple of 4, and cut them into runs of 4 * WS_CHAIN. In a
 * run, the weights with index % 4 < 2 share one 16-bit lane and the rest share another. In each lane the
 * positive weights, and the negative ones, may sum to at most WS_LANE_LIMIT in size. The last run may be
 * shorter.
 *
 * Depthwise 3x3. ws_depthwise_fits_16_bits must hold, and input scale * weight scale / output scale must be a
 * whole number of 1 / WS_MULTIPLIER_ONE (to 1 part in 100,000) and below 1. */
#ifndef WS_KERNELS_INT8_LIMITS_H
#define WS_KERNELS_INT8_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WS_CHAIN_LENGTHS = 4,
    WS_CHAIN = 1 << (WS_CHAIN_LENGTHS - 1),
    WS_LANE_LIMIT = INT16_MAX / UINT8_MAX,
    WS_MULTIPLIER_ONE = 32768
};

/* Whether bias + the sum of weight * (byte - input_zero) is an int16 for all bytes, and no two neighbouring
 * products can overflow on their way there. `bias` is in units of input scale * weight scale. */
static inline bool ws_depthwise_fits_16_bits(const int8_t weights[9], int64_t bias, int input_zero)
{
    static const int pairs[4][2] = {{0, 1}, {3, 4}, {6, 7}, {2, 5}};
    for (int i = 0; i < 4; i++) {
        const int sum = weights[pairs[i][0]] + weights[pairs[i][1]];
        if (sum > WS_LANE_LIMIT || sum < -WS_LANE_LIMIT)
            return false;
    }
    int64_t lowest = bias;
    int64_t highest = bias;
    for (int i = 0; i < 9; i++) {
        const int at_zero = weights[i] * -input_zero;
        const int at_full = weights[i] * (UINT8_MAX - input_zero);
        lowest += at_zero < at_full ? at_zero : at_full;
        highest += at_zero < at_full ? at_full : at_zero;
    }
    return lowest >= INT16_MIN && highest <= INT16_MAX;
}

#endif
