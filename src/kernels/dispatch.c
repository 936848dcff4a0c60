#include "kernels/kernels.h"

extern const ws_kernels ws_kernels_c, ws_kernels_avx2, ws_kernels_avx512, ws_kernels_neon,
    ws_kernels_neon_dot;

const ws_kernels *ws_kernels_for(ws_isa isa)
{
    static const ws_kernels *const tables[WS_ISA_COUNT] = {
        [WS_ISA_C] = &ws_kernels_c,
#if defined(__x86_64__)
        [WS_ISA_AVX2] = &ws_kernels_avx2,
        [WS_ISA_AVX512] = &ws_kernels_avx512,
#elif defined(__aarch64__)
        [WS_ISA_NEON] = &ws_kernels_neon,
        [WS_ISA_NEON_DOT] = &ws_kernels_neon_dot,
#elif defined(__arm__)
        [WS_ISA_NEON] = &ws_kernels_neon,
#endif
    };
    return tables[isa];
}
