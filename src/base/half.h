/* Floats of 16 bits. */
#ifndef WS_BASE_HALF_H
#define WS_BASE_HALF_H

#include <math.h>
#include <stdint.h>

/* IEEE 754's binary16. */
static inline float ws_float_of_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexpf((float)fraction, -24)
                                       : ldexpf((float)(fraction + 1024), exponent - 25);
    return bits >> 15 ? -size : size;
}

#endif
