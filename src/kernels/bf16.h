/* Cells that hold two factors in bfloat16. Their products are summed in float. Only AVX-512 BF16 is faster
 * that way, and the other levels serve to check it. */
#ifndef WS_KERNELS_BF16_H
#define WS_KERNELS_BF16_H

#include "kernels/vec.h"

INLINE vi pair(vf low, vf high)
{
    return (vi)(((vu)low + 0x8000) >> 16 | (((vu)high + 0x8000) & 0xFFFF0000));
}

INLINE vf add_pair_products(vf sum, vi a, vi b)
{
#ifdef __AVX512BF16__
    return (vf)_mm512_dpbf16_ps((xf)sum, (__m512bh)a, (__m512bh)b);
#else
    sum = vf_fma((vf)((vu)a & 0xFFFF0000), (vf)((vu)b & 0xFFFF0000), sum);
    return vf_fma((vf)((vu)a << 16), (vf)((vu)b << 16), sum);
#endif
}

#endif
