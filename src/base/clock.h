#ifndef WS_BASE_CLOCK_H
#define WS_BASE_CLOCK_H

#include <time.h>

/* Seconds from an arbitrary start; never steps back. */
static inline double ws_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
