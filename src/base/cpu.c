#include "base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

const char *ws_isa_name(ws_isa isa)
{
    static const char *const names[WS_ISA_COUNT] = {"c", "avx2", "avx512", "neon", "neon-dot"};
    return names[isa];
}

bool ws_isa_available(ws_isa isa)
{
    switch (isa) {
    case WS_ISA_C:
        return true;
#if defined(__x86_64__)
    case WS_ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case WS_ISA_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    case WS_ISA_NEON:
        return getauxval(AT_HWCAP) & HWCAP_ASIMD;
    case WS_ISA_NEON_DOT:
        return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__arm__)
    case WS_ISA_NEON:
        return (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) && (getauxval(AT_HWCAP) & HWCAP_ARM_VFPv4);
#endif
    default:
        return false;
    }
}

bool ws_isa_has_bf16(ws_isa isa)
{
#if defined(__x86_64__)
    return isa == WS_ISA_AVX512 && __builtin_cpu_supports("avx512bf16");
#else
    (void)isa;
    return false;
#endif
}

ws_status ws_isa_choose(ws_isa *isa, ws_error *err)
{
    const char *name = getenv("WEEDSIGHT_ISA");
    int level = WS_ISA_COUNT - 1;
    if (name && *name) {
        while (level >= 0 && strcasecmp(name, ws_isa_name((ws_isa)level)) != 0)
            level--;
        if (level < 0)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "WEEDSIGHT_ISA is '%s': use c, avx2, avx512, neon or neon-dot, or unset it", name);
    }
    while (!ws_isa_available((ws_isa)level))
        level--;
    *isa = (ws_isa)level;
    return WS_OK;
}

int ws_cpu_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
