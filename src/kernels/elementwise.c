/* Float operations that treat each pixel alone. */
#include "kernels/vec.h"

void WS_KERNEL(add)(const float *a, const float *b, float *out, int count, float floor)
{
    for (int i = 0; i < count; i += LANES) {
        const vf sum = vf_load_upto(a + i, count - i) + vf_load_upto(b + i, count - i);
        vf_store_upto(out + i, vf_max(vf_set(floor), sum), count - i);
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

/* For x <= 0: 2^n times the Taylor series of what is left, which is good to 2e-7. */
INLINE vf exponential(vf x)
{
    x = vf_max(vf_set(-80), x);
    const vi n = vf_round(x * 1.44269504F);
    const vf rest =
        vf_fma(v_to_float(n), vf_set(-1.42860682e-6F), vf_fma(v_to_float(n), vf_set(-0.693145752F), x));
    vf series = vf_set(1);
    UNROLL
    for (int power = 6; power > 0; power--)
        series = vf_fma(series, rest * (1.0F / (float)power), vf_set(1));
    return series * (vf)(((vu)n + 127) << 23);
}

void WS_KERNEL(softmax)(const float *in, ptrdiff_t in_pitch, float *out, ptrdiff_t out_pitch, int planes,
                        int count)
{
    in_pitch /= WS_CELL;
    out_pitch /= WS_CELL;
    for (int i = 0; i < count; i += LANES) {
        const int left = count - i;
        vf largest = vf_load_upto(in + i, left);
        for (int p = 1; p < planes; p++)
            largest = vf_max(largest, vf_load_upto(in + p * in_pitch + i, left));
        vf total = vf_set(0);
        for (int p = 0; p < planes; p++) {
            const vf e = exponential(vf_load_upto(in + p * in_pitch + i, left) - largest);
            vf_store_upto(out + p * out_pitch + i, e, left);
            total += e;
        }
        const vf share = 1 / total;
        for (int p = 0; p < planes; p++)
            vf_store_upto(out + p * out_pitch + i, vf_load_upto(out + p * out_pitch + i, left) * share, left);
    }
}
