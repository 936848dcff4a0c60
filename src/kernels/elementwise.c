/* Float operations that treat each pixel alone. */
#include "kernels/vec.h"

void WS_KERNEL(add)(const float *a, const float *b, float *out, int count, float floor)
{
    for (int i = 0; i < count; i += LANES) {
        const vf sum = vf_load_upto(a + i, count - i) + vf_load_upto(b + i, count - i);
        vf_store_upto(out + i, vf_max(vf_set(floor), sum), count - i);
    }
}

void WS_KERNEL(arithmetic)(const ws_arithmetic *how, const float *a, const float *b, float *out, int count)
{
    const ws_arithmetic h = *how;
    for (int i = 0; i < count; i += LANES) {
        const vf x = h.single[0] ? vf_set(*a) : vf_load_upto(a + i, count - i);
        const vf y = h.single[1] ? vf_set(*b) : vf_load_upto(b + i, count - i);
        const vf result = h.sign == '+' ? x + y : h.sign == '-' ? x - y : h.sign == '*' ? x * y : x / y;
        vf_store_upto(out + i, vf_max(vf_set(h.floor), result), count - i);
    }
}

void WS_KERNEL(affine)(const ws_affine *map, const float *in, float *out, int count)
{
    const ws_affine m = *map;
    for (int i = 0; i < count; i += LANES) {
        const vf y = vf_fma(vf_load_upto(in + i, count - i), vf_set(m.scale), vf_set(m.shift));
        vf_store_upto(out + i, vf_max(vf_set(m.floor), y), count - i);
    }
}

void WS_KERNEL(relu_grad)(const float *dy, const float *y, float *dx, int count)
{
    for (int i = 0; i < count; i += LANES)
        v_store_upto(dx + i, v_load_upto(dy + i, count - i) & (vf_load_upto(y + i, count - i) > 0),
                     count - i);
}

void WS_KERNEL(fake_quantize)(const float *in, float *out, int count, float scale, int low, int high)
{
    for (int i = 0; i < count; i += LANES) {
        const vf steps = vf_load_upto(in + i, count - i) / scale;
        const vf clamped = vf_min(vf_set((float)high), vf_max(vf_set((float)low), steps));
        vf_store_upto(out + i, v_to_float(vf_round(clamped)) * scale, count - i);
    }
}
