/* The fastest that a core can multiply and accumulate. Written apart from the kernels that it judges. */
#include "base/clock.h"
#include "bridge.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Twelve independent sums cover the latency of two multipliers, and fit AVX2's sixteen registers. */
enum { SUMS = 12, STEPS = 200000, TRIALS = 40 };

/* Defines a function that returns its count of multiply-accumulates. The empty assembly stops the compiler
 * from hoisting or dropping them. */
#define DEFINE_LOOP(name, features, vector, constraint, macs, step)                                          \
    __attribute__((target(features))) static double name(void)                                               \
    {                                                                                                        \
        vector sums[SUMS] = {0}, a = {0}, b = {0};                                                           \
        for (int i = 0; i < STEPS; i++) {                                                                    \
            _Pragma("GCC unroll 12") for (int k = 0; k < SUMS; k++)                                          \
            {                                                                                                \
                vector sum = sums[k];                                                                        \
                __asm__ volatile("" : "+" constraint(a), "+" constraint(b));                                 \
                sum = (step);                                                                                \
                __asm__ volatile("" : "+" constraint(sum));                                                  \
                sums[k] = sum;                                                                               \
            }                                                                                                \
        }                                                                                                    \
        return (double)STEPS * SUMS * (macs);                                                                \
    }

typedef double loop_fn(void);

#if defined(__x86_64__)
DEFINE_LOOP(avx2_f32, "avx2,fma", __m256, "x", 8, _mm256_fmadd_ps(a, b, sum))
/* Sums that are never widened: a ceiling that no whole convolution can reach. */
DEFINE_LOOP(avx2_i8, "avx2", __m256i, "x", 32, _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, b)))
DEFINE_LOOP(avx512_f32, "avx512f", __m512, "v", 16, _mm512_fmadd_ps(a, b, sum))
DEFINE_LOOP(avx512_i8, "avx512f,avx512vnni", __m512i, "v", 64, _mm512_dpbusd_epi32(sum, a, b))
#define LOOPS [WS_ISA_AVX2] = {avx2_f32, avx2_i8}, [WS_ISA_AVX512] = {avx512_f32, avx512_i8}
#elif defined(__aarch64__)
DEFINE_LOOP(neon_f32, "+simd", float32x4_t, "w", 4, vfmaq_f32(sum, a, b))
DEFINE_LOOP(neon_i8, "+simd", int16x8_t, "w", 8,
            vmlal_high_s8(sum, vreinterpretq_s8_s16(a), vreinterpretq_s8_s16(b)))
DEFINE_LOOP(dot_i8, "arch=armv8.2-a+dotprod", int32x4_t, "w", 16,
            vdotq_s32(sum, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b)))
#define LOOPS [WS_ISA_NEON] = {neon_f32, neon_i8}, [WS_ISA_NEON_DOT] = {neon_f32, dot_i8}
#else
#define LOOPS                                                                                                \
    {                                                                                                        \
        NULL                                                                                                 \
    }
#endif

double bridge_peak(ws_isa isa, bool int8)
{
    static loop_fn *const loops[WS_ISA_COUNT][2] = {LOOPS};
    loop_fn *loop = loops[isa][int8];
    double best = 0;
    for (int trial = 0; loop && trial < TRIALS; trial++) {
        const double start_s = ws_clock_s();
        const double macs = loop();
        const double rate = macs / (ws_clock_s() - start_s);
        best = rate > best ? rate : best;
    }
    return best;
}
