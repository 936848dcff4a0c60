/* Small arithmetic shared by every folder. */
#ifndef WS_BASE_NUM_H
#define WS_BASE_NUM_H

#include <stddef.h>

#include "base/everywhere.h"

#define WS_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int ws_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int ws_max(int a, int b)
{
    return a > b ? a : b;
}

static inline int ws_clamp(int value, int low, int high)
{
    return ws_min(ws_max(value, low), high);
}

static inline double ws_limit(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

/* Unlike fminf and fmaxf, which must mind NaN, these are one instruction. */
static inline float ws_minf(float a, float b)
{
    return a < b ? a : b;
}

static inline float ws_maxf(float a, float b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
WS_EVERYWHERE int ws_div_up(int a, int b)
{
    return a / b + (a % b != 0);
}

/* For any a, and b > 0. */
static inline int ws_div_down(int a, int b)
{
    return a / b - (a % b < 0);
}

static inline size_t ws_align_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

#endif
