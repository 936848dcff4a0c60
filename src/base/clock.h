#ifndef WS_BASE_CLOCK_H
#define WS_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Seconds from an arbitrary start; never steps back. */
static inline double ws_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The same clock. */
static inline int64_t ws_clock_us(void)
{
    return (int64_t)(ws_clock_s() * 1e6);
}

/* For `seconds` of 0 or more. */
static inline struct timespec ws_timespec(double seconds)
{
    const time_t whole = (time_t)seconds;
    return (struct timespec){.tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9)};
}

#endif
