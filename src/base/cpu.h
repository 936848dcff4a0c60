/* Which instruction sets this processor has. */
#ifndef WS_BASE_CPU_H
#define WS_BASE_CPU_H

#include <stdbool.h>

#include "base/error.h"

/* Within one family, a later level is faster. AVX-512 means F, BW, DQ, VL and VNNI. */
typedef enum ws_isa {
    WS_ISA_C,
    WS_ISA_AVX2,
    WS_ISA_AVX512,
    WS_ISA_NEON,
    WS_ISA_NEON_DOT,
    WS_ISA_COUNT
} ws_isa;

const char *ws_isa_name(ws_isa isa);
bool ws_isa_available(ws_isa isa);
/* Whether this processor multiplies bfloat16 at that level. */
bool ws_isa_has_bf16(ws_isa isa);

/* The best available level, capped by the environment's WEEDSIGHT_ISA. Fails on an unknown name. */
ws_status ws_isa_choose(ws_isa *isa, ws_error *err);

/* The cores that this process may run on. */
int ws_cpu_count(void);

#endif
