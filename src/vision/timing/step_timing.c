#include "base/memory.h"
#include "vision/timing/timing.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/order.h"

enum { MIN_RUNS = 5, MAX_RUNS = 100000 };

/* Of the time, to let caches fill and the clock speed settle. */
static const double WARM_UP_SHARE = 0.1;

ws_status ws_time_step(ws_step_fn *step, void *context, double seconds, ws_timing *timing, ws_error *err)
{
    const double start_s = ws_clock_s();
    do
        WS_TRY(step(context, err));
    while (ws_clock_s() < start_s + WARM_UP_SHARE * seconds);

    double *times_ms = WS_TRY_ALLOC(malloc(MAX_RUNS * sizeof *times_ms), err);
    ws_status status = WS_OK;
    int runs = 0;
    double now_s = ws_clock_s();
    while (status == WS_OK && runs < MAX_RUNS && (runs < MIN_RUNS || now_s < start_s + seconds)) {
        const double before_s = now_s;
        status = step(context, err);
        now_s = ws_clock_s();
        times_ms[runs++] = (now_s - before_s) * 1e3;
    }
    if (status == WS_OK)
        *timing = (ws_timing){ws_quantile(times_ms, runs, 0.5), ws_quantile(times_ms, runs, 0.1),
                              ws_quantile(times_ms, runs, 0.9), runs};
    free(times_ms);
    return status;
}
