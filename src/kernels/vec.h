/* The thin vector layer that every kernel is written on. Arithmetic, comparisons and shuffles use the
 * compiler's vector types; the rest is in one small header per processor family. vec_c.h defines what each
 * of those operations means. */
#ifndef WS_KERNELS_VEC_H
#define WS_KERNELS_VEC_H

#include <string.h>

#include "base/num.h"
#include "kernels/kernels.h"

#define WS_KERNEL_JOIN(name, isa) ws_##name##_##isa
#define WS_KERNEL_EXPAND(name, isa) WS_KERNEL_JOIN(name, isa)
#define WS_KERNEL(name) WS_KERNEL_EXPAND(name, WS_ISA)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define WS_KERNEL_PROTOTYPE(name, parameters) void WS_KERNEL(name) parameters;
WS_KERNELS(WS_KERNEL_PROTOTYPE)

/* Kernels are specialised by passing constants to inlined functions. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

/* EACH_LANE(F) is F(0), F(1) and so on. */
#define FOUR_LANES(F, i) F(i), F((i) + 1), F((i) + 2), F((i) + 3)
#if defined(WS_BUILD_AVX512)
#define LANES 16
#define EACH_LANE(F) FOUR_LANES(F, 0), FOUR_LANES(F, 4), FOUR_LANES(F, 8), FOUR_LANES(F, 12)
#elif defined(WS_BUILD_AVX2)
#define LANES 8
#define EACH_LANE(F) FOUR_LANES(F, 0), FOUR_LANES(F, 4)
#else
#define LANES 4
#define EACH_LANE(F) FOUR_LANES(F, 0)
#endif
#define VECTOR_BYTES ((ptrdiff_t)LANES * WS_CELL)

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES))); /* also any cells, and masks */
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));
typedef int16_t vi16 __attribute__((vector_size(4 * LANES)));
typedef uint16_t vu16 __attribute__((vector_size(4 * LANES)));
typedef uint8_t vu8 __attribute__((vector_size(4 * LANES)));
typedef int64_t vi64 __attribute__((vector_size(4 * LANES)));

/* Two vectors whose arrangement is the processor's own business. */
typedef struct vpair {
    vi low, high;
} vpair;

/* The 16-bit sums of a chain of byte products, on a processor without dot-product instructions. */
#ifdef __ARM_NEON
typedef vpair vchain;
#else
typedef vi vchain;
#endif

#define LANE_VALUE(i) value
#define LANE_INDEX(i) (i)
#define LANE_EVEN(i) (2 * (i))
#define LANE_ODD(i) (2 * (i) + 1)
#define LANE_ZIP_LOW(i) ((i) / 2 + (i) % 2 * LANES)
#define LANE_ZIP_HIGH(i) (LANES / 2 + LANE_ZIP_LOW(i))
#define LANE_OF_FOUR(i) four[(i) % 4]

INLINE vi v_load(const void *from)
{
    vi v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void v_store(void *to, vi v)
{
    memcpy(to, &v, sizeof v);
}

INLINE vi v_set(int32_t value)
{
    return (vi){EACH_LANE(LANE_VALUE)};
}

INLINE vi v_set_shorts(int value)
{
    return (vi)((vu16){0} + (uint16_t)value);
}

INLINE vf vf_set(float value)
{
    return (vf){EACH_LANE(LANE_VALUE)};
}

INLINE vi v_repeat_cell(const void *cell)
{
    int32_t value;
    memcpy(&value, cell, sizeof value);
    return v_set(value);
}

INLINE vi v_repeat_four_cells(const void *cells)
{
    int32_t four[4];
    memcpy(four, cells, sizeof four);
    return (vi){EACH_LANE(LANE_OF_FOUR)};
}

INLINE vi v_repeat_four_shorts(const int16_t *shorts)
{
    int64_t value;
    memcpy(&value, shorts, sizeof value);
    return (vi)((vi64){0} + value);
}

INLINE vi v_lane_indices(void)
{
    return (vi){EACH_LANE(LANE_INDEX)};
}

INLINE vi v_select(vi mask, vi yes, vi no)
{
    return (mask & yes) | (~mask & no);
}

INLINE vf v_to_float(vi v)
{
    return __builtin_convertvector(v, vf);
}

INLINE vi v_zip_low(vi a, vi b)
{
    return __builtin_shufflevector(a, b, EACH_LANE(LANE_ZIP_LOW));
}

INLINE vi v_zip_high(vi a, vi b)
{
    return __builtin_shufflevector(a, b, EACH_LANE(LANE_ZIP_HIGH));
}

/* Rounds halves to even, for processors without an instruction for it. Exact for sizes below 2^22. */
INLINE vi vf_round_by_adding(vf v)
{
    const vf magic = vf_set(0x1.8p23F);
    const vf limit = vf_set(0x1p21F);
    v = (vf)v_select(v < limit, (vi)v, (vi)limit);
    v = (vf)v_select(v > -limit, (vi)v, (vi)-limit);
    return (vi)(v + magic) - (vi)magic;
}

#if defined(WS_BUILD_AVX2) || defined(WS_BUILD_AVX512)
#include "kernels/vec_x86.h"
#elif defined(WS_BUILD_NEON) || defined(WS_BUILD_NEON_DOT)
#include "kernels/vec_neon.h"
#else
#include "kernels/vec_c.h"
#endif

/* The even or odd cells of a and then b, in an order that v_reorder puts right; it is its own inverse.
 * Moving cells between the halves of an AVX2 vector is slow, so that is done once, on the result. */
#if defined(WS_BUILD_AVX2)
#define LANE_REORDERED(i) ((i) % 2 + (i) / 4 * 2 + (i) / 2 % 2 * 4)
#else
#define LANE_REORDERED(i) (i)
#endif
#define LANE_REORDERED_EVEN(i) LANE_EVEN(LANE_REORDERED(i))
#define LANE_REORDERED_ODD(i) LANE_ODD(LANE_REORDERED(i))

INLINE vi v_evens(vi a, vi b)
{
    return (vi)__builtin_shufflevector((vf)a, (vf)b, EACH_LANE(LANE_REORDERED_EVEN));
}

INLINE vi v_odds(vi a, vi b)
{
    return (vi)__builtin_shufflevector((vf)a, (vf)b, EACH_LANE(LANE_REORDERED_ODD));
}

INLINE vi v_reorder(vi v)
{
#if defined(WS_BUILD_AVX2)
    return (vi)__builtin_shufflevector((vi64)v, (vi64)v, 0, 2, 1, 3);
#else
    return v;
#endif
}

/* Only the first `count` cells are touched, if that is less than a vector; the rest load as 0. */
INLINE vi v_load_upto(const void *from, int count)
{
    return __builtin_expect(count >= LANES, 1) ? v_load(from) : v_load_part(from, count);
}

INLINE void v_store_upto(void *to, vi v, int count)
{
    if (__builtin_expect(count >= LANES, 1))
        v_store(to, v);
    else
        v_store_part(to, v, count);
}

/* The first `count` cells of even[0], odd[0], even[1] and so on. */
INLINE void v_store_zipped(void *to, vi even, vi odd, int count)
{
    v_store_upto(to, v_zip_low(even, odd), count);
    if (count > LANES)
        v_store_upto((char *)to + VECTOR_BYTES, v_zip_high(even, odd), count - LANES);
}

INLINE vf vf_load_upto(const float *from, int count)
{
    return (vf)v_load_upto(from, count);
}

INLINE void vf_store_upto(float *to, vf v, int count)
{
    v_store_upto(to, (vi)v, count);
}

/* Lane i of the first four becomes the sum of every fourth lane from i. */
INLINE vf vf_fold_to_four(vf v)
{
#define LANE_EIGHT_ON(i) (((i) + 8) % LANES)
#define LANE_FOUR_ON(i) (((i) + 4) % LANES)
    if (LANES > 8)
        v += __builtin_shufflevector(v, v, EACH_LANE(LANE_EIGHT_ON));
    if (LANES > 4)
        v += __builtin_shufflevector(v, v, EACH_LANE(LANE_FOUR_ON));
    return v;
}

INLINE float vf_sum(vf v)
{
    v = vf_fold_to_four(v);
    return (v[0] + v[2]) + (v[1] + v[3]);
}

/* An epilogue's constants, spread over vectors once. */
typedef struct vepilogue {
    vi zero, low;
    bool shifts, raises; /* after a Relu, usually neither */
} vepilogue;

INLINE vepilogue v_epilogue(const ws_epilogue *epilogue)
{
    return (vepilogue){v_set_shorts(epilogue->zero - BYTE_SHIFT),
                       (vi)((vu8){0} + (uint8_t)(epilogue->low - BYTE_SHIFT)),
                       BYTE_SHIFT != 0 || epilogue->zero != 0, epilogue->low != 0};
}

/* 16-bit values to bytes. Each group of 16 bytes takes 8 values from `low` and then 8 from `high`. */
INLINE vi v_finish_bytes(vi low, vi high, const vepilogue *e)
{
    const vi bytes = e->shifts ? v_pack_bytes(v_add_saturated(low, e->zero), v_add_saturated(high, e->zero))
                               : v_pack_bytes(low, high);
    return __builtin_expect(e->raises, 0) ? v_max_bytes(bytes, e->low) : bytes;
}

/* Rounds four vectors to bytes. Each group of 16 bytes takes 4 values from each in turn. */
INLINE vi v_round_to_bytes(const vf v[4], const vepilogue *e)
{
    return v_finish_bytes(v_pack_shorts(vf_round(v[0]), vf_round(v[1])),
                          v_pack_shorts(vf_round(v[2]), vf_round(v[3])), e);
}

/* One vector per channel to one vector of cells. */
INLINE vi v_round_to_cells(const vf channels[4], const vepilogue *e)
{
    return v_transpose_bytes(v_round_to_bytes(channels, e));
}

#endif
