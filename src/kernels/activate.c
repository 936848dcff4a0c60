/* What is built on the exponential: the smooth activations, their slopes, and Softmax. */
#include "kernels/vec.h"

#include <math.h>

/* For x up to 80: 2^n times the Taylor series of what is left, which is good to 2e-7. */
INLINE vf exponential(vf x)
{
    static const float series[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    /* Adding this rounds, and leaves n + 127 in the lowest bits. */
    const vf magic = vf_set(0x1.8p23F + 127);
    x = vf_max(vf_set(-80), x);
    const vf biased = vf_fma(x, vf_set(1.44269504F), magic);
    const vf n = biased - magic;
    const vf rest = vf_fma(n, vf_set(-1.42860682e-6F), vf_fma(n, vf_set(-0.693145752F), x));
    vf sum = vf_set(1.0F / 720);
    UNROLL
    for (int i = 0; i < WS_COUNT(series); i++)
        sum = vf_fma(sum, rest, vf_set(series[i]));
    return sum * (vf)((vu)biased << 23);
}

/* 1 / sigmoid(x) */
INLINE vf sigmoid_divisor(vf x)
{
    return 1 + exponential(vf_min(vf_set(80), -x));
}

/* tanh(log(1 + e)) is n / (n + 2), with n = e * (e + 2). It is 1 to the last bit long before x is 20. */
INLINE vf tanh_of_softplus(vf x)
{
    const vf e = exponential(vf_min(vf_set(20), x));
    const vf n = e * (e + 2);
    return n / (n + 2);
}

/* Only seen inside Mish, which does without it, so it need not be fast. */
static vf softplus(vf x)
{
    for (int i = 0; i < LANES; i++)
        x[i] = fmaxf(x[i], 0) + log1pf(expf(-fabsf(x[i])));
    return x;
}

INLINE vf value_at(ws_activation function, vf x, float alpha)
{
    switch (function) {
    case WS_SIGMOID:
        return 1 / sigmoid_divisor(x);
    case WS_SILU:
        return x / sigmoid_divisor(x);
    case WS_MISH:
        return x * tanh_of_softplus(x);
    case WS_SOFTPLUS:
        return softplus(x);
    case WS_TANH:
        return 2 / sigmoid_divisor(2 * x) - 1;
    case WS_LEAKY_RELU:
        break;
    }
    return (vf)v_select(x > 0, (vi)x, (vi)(x * alpha));
}

INLINE vf slope_at(ws_activation function, vf x, float alpha)
{
    const vf s = value_at(function == WS_TANH ? WS_TANH : WS_SIGMOID, x, alpha);
    const vf t = tanh_of_softplus(x);
    switch (function) {
    case WS_SIGMOID:
        return s * (1 - s);
    case WS_SILU:
        return s * (1 + x * (1 - s));
    case WS_MISH:
        return t + x * s * (1 - t * t);
    case WS_SOFTPLUS:
        return s;
    case WS_TANH:
        return 1 - s * s;
    case WS_LEAKY_RELU:
        break;
    }
    return (vf)v_select(x > 0, (vi)vf_set(1), (vi)vf_set(alpha));
}

/* The function's values, or with `dy` its gradient. */
INLINE void map(ws_activation function, float alpha, bool backward, const float *dy, const float *in,
                float *out, int count)
{
    for (int i = 0; i < count; i += LANES) {
        const vf x = vf_load_upto(in + i, count - i);
        vf_store_upto(out + i,
                      backward ? vf_load_upto(dy + i, count - i) * slope_at(function, x, alpha)
                               : value_at(function, x, alpha),
                      count - i);
    }
}

/* Gives each function a loop of its own. */
INLINE void map_any(const ws_activate *how, bool backward, const float *dy, const float *in, float *out,
                    int count)
{
    UNROLL
    for (int function = WS_SIGMOID; function <= WS_TANH; function++) {
        if (function == (int)how->function)
            map((ws_activation)function, how->alpha, backward, dy, in, out, count);
    }
}

void WS_KERNEL(activate)(const ws_activate *how, const float *in, float *out, int count)
{
    map_any(how, false, NULL, in, out, count);
}

void WS_KERNEL(activate_grad)(const ws_activate *how, const float *dy, const float *x, float *dx, int count)
{
    map_any(how, true, dy, x, dx, count);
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

void WS_KERNEL(softmax_run)(const float *in, float *out, int count)
{
    vf tops = vf_set(in[0]);
    for (int i = 0; i < count; i += LANES)
        tops = vf_max(tops,
                      (vf)v_select(v_lane_indices() < count - i, v_load_upto(in + i, count - i), (vi)tops));
    float largest = tops[0];
    for (int i = 1; i < LANES; i++)
        largest = tops[i] > largest ? tops[i] : largest;
    vf total = vf_set(0);
    for (int i = 0; i < count; i += LANES) {
        const vf e = exponential(vf_min(vf_set(0), vf_load_upto(in + i, count - i) - largest));
        vf_store_upto(out + i, e, count - i);
        total += (vf)((vi)e & (v_lane_indices() < count - i));
    }
    WS_KERNEL(affine)(&(ws_affine){.scale = 1 / vf_sum(total)}, out, out, count);
}
