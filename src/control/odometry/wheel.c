#include "control/odometry/wheel.h"

#include <math.h>

#include <weedsight/control.h>

#include "base/num.h"

enum { SPACING_US = 15000, SPEED_SPAN_US = 200000, MEMORY_MM = 1500, TRUST_MM = 100 };

static int ring_index(const ws_wheel *wheel, int age)
{
    return (wheel->newest + WS_WHEEL_READINGS - age) % WS_WHEEL_READINGS;
}

int64_t ws_wheel_read_us(const ws_wheel *wheel)
{
    return wheel->count ? wheel->readings[wheel->newest].time_us : INT64_MIN / 2;
}

void ws_wheel_roll(ws_wheel *wheel, int64_t time_us, double step_mm)
{
    const double mm = wheel->readings[wheel->newest].mm + step_mm;
    /* A flood of readings must not shorten the time that the ring spans. */
    if (wheel->count < 2 ||
        ws_wheel_read_us(wheel) - wheel->readings[ring_index(wheel, 1)].time_us >= SPACING_US) {
        wheel->newest = (wheel->newest + 1) % WS_WHEEL_READINGS;
        wheel->count = ws_min(wheel->count + 1, WS_WHEEL_READINGS);
    }
    wheel->readings[wheel->newest].time_us = time_us;
    wheel->readings[wheel->newest].mm = mm;
}

/* Between two readings, or beyond the newest at the speed of the last moments. */
static double rolled_at(const ws_wheel *wheel, int64_t time_us)
{
    const int64_t newest_us = ws_wheel_read_us(wheel);
    const bool beyond = time_us > newest_us;
    const int64_t before_us = beyond ? newest_us - SPEED_SPAN_US : time_us;
    int age = 1;
    while (age + 1 < wheel->count && wheel->readings[ring_index(wheel, age)].time_us > before_us)
        age++;
    const int early = ring_index(wheel, age), late = ring_index(wheel, beyond ? 0 : age - 1);
    const double share = (double)(time_us - wheel->readings[early].time_us) /
                         fmax((double)(wheel->readings[late].time_us - wheel->readings[early].time_us), 1);
    return wheel->readings[early].mm + share * (wheel->readings[late].mm - wheel->readings[early].mm);
}

double ws_wheel_rolled_mm(const ws_wheel *wheel, int64_t time_us)
{
    enum { LONGEST_GAP_US = 1200000 }; /* some receivers report once a second */
    for (int age = 1; age < wheel->count; age++) {
        const int64_t early_us = wheel->readings[ring_index(wheel, age)].time_us;
        const int64_t late_us = wheel->readings[ring_index(wheel, age - 1)].time_us;
        if (early_us <= time_us)
            return time_us <= late_us && late_us - early_us <= LONGEST_GAP_US ? rolled_at(wheel, time_us)
                                                                              : NAN;
    }
    return NAN;
}

static bool has_readings(const ws_wheel *wheel, int64_t time_us)
{
    return wheel->count >= 2 && time_us - ws_wheel_read_us(wheel) < WS_STALE_US;
}

void ws_wheel_compare(ws_wheel *wheel, int64_t from_us, int64_t to_us, double seen_mm)
{
    if (!has_readings(wheel, to_us) || to_us - from_us > WS_STALE_US)
        return;
    const double rolled_mm = rolled_at(wheel, to_us) - rolled_at(wheel, from_us);
    const double kept = exp(-fmax(fabs(seen_mm), fabs(rolled_mm)) / MEMORY_MM);
    wheel->seen_mm = kept * wheel->seen_mm + fabs(seen_mm);
    wheel->rolled_mm = kept * wheel->rolled_mm + (seen_mm < 0 ? -rolled_mm : rolled_mm);
}

double ws_wheel_slip(const ws_wheel *wheel)
{
    return (wheel->rolled_mm + TRUST_MM) / (wheel->seen_mm + TRUST_MM) - 1;
}

bool ws_wheel_knows(const ws_wheel *wheel, int64_t time_us)
{
    return has_readings(wheel, time_us) && fabs(ws_wheel_slip(wheel)) < 0.4;
}

double ws_wheel_doubt(const ws_wheel *wheel)
{
    return 0.03 + 0.15 * TRUST_MM / (wheel->seen_mm + TRUST_MM);
}

double ws_wheel_distance_mm(const ws_wheel *wheel, int64_t from_us, int64_t to_us)
{
    return (rolled_at(wheel, to_us) - rolled_at(wheel, from_us)) / (1 + ws_wheel_slip(wheel));
}
