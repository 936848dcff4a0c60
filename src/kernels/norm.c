/* The passes of batch norm in training, with the Relu after it folded in. */
#include "kernels/vec.h"

/* Independent sums hide the latency of an addition. */
enum { WAYS = 4 };

INLINE void report(const vf first[WAYS], const vf second[WAYS], double *sums)
{
    sums[0] += vf_sum((first[0] + first[1]) + (first[2] + first[3]));
    sums[1] += vf_sum((second[0] + second[1]) + (second[2] + second[3]));
}

INLINE void add_moments(vf deviation, vf *sum, vf *squares)
{
    *sum += deviation;
    *squares = vf_fma(deviation, deviation, *squares);
}

void WS_KERNEL(moments)(const float *in, int count, float centre, double *sums)
{
    vf sum[WAYS] = {{0}};
    vf squares[WAYS] = {{0}};
    int i = 0;
    for (; i + WAYS * LANES <= count; i += WAYS * LANES) {
        UNROLL
        for (ptrdiff_t w = 0; w < WAYS; w++)
            add_moments((vf)v_load(in + i + w * LANES) - centre, &sum[w], &squares[w]);
    }
    for (; i < count; i += LANES)
        add_moments((vf)((vi)(vf_load_upto(in + i, count - i) - centre) & (v_lane_indices() < count - i)),
                    sum, squares);
    report(sum, squares, sums);
}

INLINE vf passed_gradient(const ws_affine *map, vf dy, vf x)
{
    return (vf)((vi)dy & (vf_fma(x, vf_set(map->scale), vf_set(map->shift)) > map->floor));
}

INLINE void add_gradient(const ws_affine *map, vf dy, vf x, float centre, vf *sum, vf *products)
{
    const vf g = passed_gradient(map, dy, x);
    *sum += g;
    *products = vf_fma(g, x - centre, *products);
}

void WS_KERNEL(norm_grad_sums)(const ws_affine *map, const float *dy, const float *x, int count, float centre,
                               double *sums)
{
    vf sum[WAYS] = {{0}};
    vf products[WAYS] = {{0}};
    int i = 0;
    for (; i + WAYS * LANES <= count; i += WAYS * LANES) {
        UNROLL
        for (ptrdiff_t w = 0; w < WAYS; w++)
            add_gradient(map, (vf)v_load(dy + i + w * LANES), (vf)v_load(x + i + w * LANES), centre, &sum[w],
                         &products[w]);
    }
    for (; i < count; i += LANES)
        add_gradient(map, vf_load_upto(dy + i, count - i), vf_load_upto(x + i, count - i), centre, sum,
                     products);
    report(sum, products, sums);
}

void WS_KERNEL(norm_grad)(const ws_affine *map, const float *dy, const float *x, float *dx, int count,
                          float slope, float shift)
{
    const ws_affine m = *map;
    for (int i = 0; i < count; i += LANES) {
        const vf input = vf_load_upto(x + i, count - i);
        const vf g = passed_gradient(&m, vf_load_upto(dy + i, count - i), input);
        vf_store_upto(dx + i, vf_fma(g, vf_set(m.scale), vf_fma(input, vf_set(slope), vf_set(shift))),
                      count - i);
    }
}
