#include "sim/drive.h"

#include "base/num.h"
#include "base/random.h"

typedef enum wave { SPEED, SWAY, SHIMMY, WOBBLE, SWELL, BUMPS, SLIP } wave;

static double angle_of(const ws_drive *drive, wave which, double cycles)
{
    ws_random random = ws_random_stream(drive->seed, 100 + which);
    return 2 * M_PI * (cycles + ws_random_uniform(&random, 0, 1));
}

/* The time that the machine would have needed without its stops. */
static double driving_seconds(double seconds)
{
    static const struct {
        double second, pace;
    } cycle[] = {{0, 1}, {3, 1}, {4.5, 0}, {5.5, 0}, {6.2, -0.5}, {7.2, -0.5}, {7.9, 0}, {8.5, 0}, {10, 1}};
    const double period = cycle[WS_COUNT(cycle) - 1].second, laps = floor(seconds / period);
    double driven = 0;
    for (int i = 1; i < WS_COUNT(cycle); i++) {
        const double length = cycle[i].second - cycle[i - 1].second,
                     change = cycle[i].pace - cycle[i - 1].pace;
        const double part = ws_limit(seconds - laps * period - cycle[i - 1].second, 0, length);
        driven += laps * length * (cycle[i - 1].pace + change / 2) +
                  part * (cycle[i - 1].pace + change * part / length / 2);
    }
    return driven;
}

static double travel_mm(const ws_drive *drive, int64_t time_us)
{
    const double period_s = 5,
                 seconds = drive->stops ? driving_seconds((double)time_us * 1e-6) : (double)time_us * 1e-6;
    const double surge = sin(angle_of(drive, SPEED, seconds / period_s)) - sin(angle_of(drive, SPEED, 0));
    return drive->start_mm + drive->speed_mm_s * (seconds + 0.1 * period_s / (2 * M_PI) * surge);
}

/* A mounted machine turns by less than its course does, and slides the rest. */
ws_pose ws_drive_pose(const ws_drive *drive, int64_t time_us)
{
    const double wavelength_mm = 5000, y = travel_mm(drive, time_us),
                 sway = angle_of(drive, SWAY, y / wavelength_mm);
    const double course = atan(drive->sway_mm * 2 * M_PI / wavelength_mm * cos(sway));
    return (ws_pose){drive->sway_mm * sin(sway) + 2 * sin(angle_of(drive, SHIMMY, y / 1100)), y,
                     -0.7 * course + 0.002 * sin(angle_of(drive, WOBBLE, y / 1700))};
}

double ws_drive_rise_mm(const ws_drive *drive, int64_t time_us)
{
    const double y = travel_mm(drive, time_us);
    return drive->bounce_mm *
           (0.8 * sin(angle_of(drive, SWELL, y / 3700)) + 0.2 * sin(angle_of(drive, BUMPS, y / 900)));
}

double ws_drive_wheel_mm(const ws_drive *drive, int64_t time_us)
{
    const double wavelength_mm = 2900, y = travel_mm(drive, time_us);
    return y + drive->slip * (y + wavelength_mm / (4 * M_PI) * sin(angle_of(drive, SLIP, y / wavelength_mm)));
}

double ws_drive_reverse_mm(const ws_drive *drive)
{
    return drive->stops ? drive->speed_mm_s : 0;
}
