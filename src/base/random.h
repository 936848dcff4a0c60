/* Seeded random numbers (SplitMix64) that are the same on every machine. */
#ifndef WS_BASE_RANDOM_H
#define WS_BASE_RANDOM_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ws_random {
    uint64_t state;
} ws_random;

static inline uint64_t ws_random_bits(ws_random *random)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

/* Streams of one seed are independent, so work can be seeded by its index and done in any order. */
static inline ws_random ws_random_stream(uint64_t seed, uint64_t stream)
{
    ws_random random = {seed};
    random.state = ws_random_bits(&random) + stream;
    random.state = ws_random_bits(&random);
    return random;
}

/* 0 to count - 1. */
static inline int ws_random_below(ws_random *random, int count)
{
    return (int)(((ws_random_bits(random) >> 32) * (uint64_t)count) >> 32);
}

static inline float ws_random_uniform(ws_random *random, float low, float high)
{
    return low + (high - low) * (float)(ws_random_bits(random) >> 40) * 0x1p-24F;
}

static inline bool ws_random_chance(ws_random *random, float probability)
{
    return ws_random_uniform(random, 0, 1) < probability;
}

/* From 1 / most to most, evenly on a logarithmic scale. */
static inline float ws_random_factor(ws_random *random, float most)
{
    return powf(most, ws_random_uniform(random, -1, 1));
}

static inline float ws_random_normal(ws_random *random)
{
    const float radius = sqrtf(-2 * logf(1 - ws_random_uniform(random, 0, 1)));
    return radius * cosf(ws_random_uniform(random, 0, 2 * (float)M_PI));
}

#endif
