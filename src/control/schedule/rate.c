#include "control/schedule/rate.h"

#include <math.h>

#include "base/num.h"

/* Above this share, the pauses would have to be so rare that they left gaps instead of thinning the spray. */
static const double nearly_full = 0.92;
/* For what the odometry may be wrong by. */
static const double speed_headroom = 1.05;

double ws_nozzle_l_per_ha(const ws_tool_settings *tool, double speed_mm_s)
{
    /* A litre a hectare is 1e-7 ml a square millimetre. */
    return tool->flow_ml_min / 60 / (1e-7 * tool->width_mm * speed_mm_s);
}

double ws_nozzle_mm_s(const ws_tool_settings *tool, double l_per_ha)
{
    return ws_nozzle_l_per_ha(tool, 1) / l_per_ha;
}

double ws_nozzle_lowest_mm_s(const ws_tool_settings *tool)
{
    return tool->highest_l_per_ha > 0 && tool->pwm_hz == 0
               ? speed_headroom * ws_nozzle_mm_s(tool, tool->highest_l_per_ha)
               : 0;
}

/* By how much the output is on for longer than the valve is open. */
static double lost_s(const ws_tool_settings *tool)
{
    return (tool->open_lag_ms - tool->close_lag_ms) / 1000;
}

double ws_tool_shortest_s(const ws_tool_settings *tool)
{
    return fmax(fmax(tool->shortest_pulse_ms, tool->open_lag_ms) / 1000 - lost_s(tool), 0.001);
}

/* At which each burst is still a shortest pulse, and the valve has closed before it is switched on again. */
static double fastest_hz(const ws_tool_settings *tool, double share)
{
    return fmin(share / ws_tool_shortest_s(tool), 1000 * (1 - share) / fmax(tool->open_lag_ms, 1));
}

ws_modulation ws_modulation_fit(const ws_tool_settings *tool, double share, double seconds)
{
    share = fmax(share, ws_tool_shortest_s(tool) / seconds);
    if (!(share < nearly_full))
        return (ws_modulation){1, 1, 0};
    const double periods =
        fmax(fmin(ceil(seconds * tool->pwm_hz), floor(seconds * fastest_hz(tool, share))), 1);
    const double switched_s = seconds + lost_s(tool);
    return (ws_modulation){share, (share * seconds + periods * lost_s(tool)) / switched_s,
                           periods / switched_s};
}

ws_modulation ws_modulation_go_on(const ws_tool_settings *tool, double share, double pwm_hz)
{
    if (!(share < nearly_full))
        return (ws_modulation){1, 1, 0};
    const double most_hz = fastest_hz(tool, share);
    const double hz = ws_limit(pwm_hz, fmin(tool->pwm_hz, most_hz) / 2, most_hz);
    return (ws_modulation){share, share + hz * lost_s(tool), hz};
}
