/* Converting between floats and bytes, and adding bytes of different scales. */
#include "kernels/vec.h"

/* One channel of each cell, as the unsigned byte that it stands for. */
INLINE vi channel_of(vi cells, int channel)
{
    return (vi)((vu)((vu8)cells + BYTE_SHIFT) >> (8 * channel) & 0xFF);
}

void WS_KERNEL(quantize)(const float *const *in, int channels, void *out, int count, float scale,
                         const ws_epilogue *epilogue)
{
    const vepilogue e = v_epilogue(epilogue);
    const vf limit = vf_set(INT16_MAX);
    for (int i = 0; i < count; i += LANES) {
        vf steps[4];
        UNROLL
        for (int c = 0; c < 4; c++)
            steps[c] = c < channels ? vf_min(limit, vf_load_upto(in[c] + i, count - i) / scale) : vf_set(0);
        v_store_upto((uint32_t *)out + i, v_round_to_cells(steps, &e), count - i);
    }
}

void WS_KERNEL(dequantize)(const void *in, float *const *out, int channels, int count, float scale, int zero)
{
    for (int c = 0; c < channels; c++) {
        float *plane = out[c];
        for (int i = 0; i < count; i += LANES) {
            const vi cells = v_load_upto((const uint32_t *)in + i, count - i);
            vf_store_upto(plane + i, v_to_float(channel_of(cells, c) - zero) * scale, count - i);
        }
    }
}

INLINE vpair weights_of(const int8_t weights[2])
{
    return v_pair_weights((vi)((vu8){0} + (uint8_t)weights[0]), (vi)((vu8){0} + (uint8_t)weights[1]));
}

void WS_KERNEL(add_bytes)(const ws_byte_sum *sum, const void *a, const void *b, void *out, int count)
{
    const vepilogue e = v_epilogue(&sum->epilogue);
    const vpair coarse = weights_of(sum->coarse);
    const vpair fine = weights_of(sum->fine);
    const vu16 start = (vu16)v_set_shorts(sum->start);
    const vi scale = v_set_shorts(WS_MULTIPLIER_ONE >> sum->shift);
    for (int i = 0; i < count; i += LANES) {
        const vpair x = v_pair(v_load_upto((const uint32_t *)a + i, count - i),
                               v_load_upto((const uint32_t *)b + i, count - i));
        vi total[2] = {{0}, {0}};
        v_pair_add_shorts(total, x, fine);
        UNROLL
        for (int half = 0; half < 2; half++)
            total[half] =
                (vi)((vu16)v_scale_shorts(total[half], v_set_shorts(WS_MULTIPLIER_ONE / 128)) + start);
        v_pair_add_shorts(total, x, coarse);
        v_store_upto((uint32_t *)out + i,
                     v_finish_bytes(v_scale_shorts(total[0], scale), v_scale_shorts(total[1], scale), &e),
                     count - i);
    }
}
