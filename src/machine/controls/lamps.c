#include "machine/controls/lamps.h"

#include <math.h>

#define BEEP_S 0.15
#define ALARM_S 3.0
#define REMINDER_S 10.0
#define LASTING_HOLD_S 1.0 /* a shorter one is a jolt or a shadow */

static bool blinks(double since_s, double period_s, double on_s)
{
    return fmod(since_s, period_s) < on_s;
}

static bool buzzes(ws_lamp_memory *m, const ws_rig_status *status, double now_s)
{
    /* These the driver has brought about, and knows of. */
    const unsigned expected = 1U << WS_HOLD_DISARMED | 1U << WS_HOLD_STOPPED | 1U << WS_HOLD_SECTION;
    const bool armed = m->state == WS_ARMED;
    if (!armed || !(status->control.holds & ~expected))
        m->held_s = now_s;
    const bool news = now_s - m->held_s > LASTING_HOLD_S || (status->control.warnings & ~m->warnings);
    if (armed && news && now_s - m->alerted_s > REMINDER_S) {
        m->alerted_s = now_s;
        m->warnings = status->control.warnings;
    }
    m->warnings = armed ? m->warnings & status->control.warnings : status->control.warnings;
    const double since_s = now_s - m->changed_s, alert_s = now_s - m->alerted_s;
    if (m->state == WS_FAULTED)
        return since_s < ALARM_S ? blinks(since_s, 0.5, 0.4) : blinks(since_s, REMINDER_S, BEEP_S);
    return armed && (since_s < BEEP_S || (alert_s < 4 * BEEP_S && blinks(alert_s, 2 * BEEP_S, BEEP_S)));
}

unsigned ws_lamps_lit(ws_lamp_memory *memory, const ws_rig_status *status, double now_s)
{
    const ws_arm_state state = status->safety.state;
    if (state != memory->state || memory->changed_s == 0)
        *memory = (ws_lamp_memory){state, now_s, memory->warnings, now_s, -INFINITY};
    const double since_s = now_s - memory->changed_s;
    const bool armed = state == WS_ARMED, fault = state == WS_FAULTED;
    const bool holding = armed && (status->control.holds & ~(1U << WS_HOLD_DISARMED | 1U << WS_HOLD_SECTION));
    const uint64_t unmapped = UINT64_C(1) << WS_WARNING_GNSS_SILENT |
                              UINT64_C(1) << WS_WARNING_GNSS_UNREADABLE |
                              UINT64_C(1) << WS_WARNING_GNSS_NO_FIX | UINT64_C(1) << WS_WARNING_GNSS_NONSENSE;
    /* It winks, unlike one that a dead program has left on. */
    const bool alive = blinks(since_s, 2, 1.9);
    const bool lit[WS_LAMP_COUNT] = {[WS_LAMP_ARMED] = armed && alive,
                                     [WS_LAMP_HOLDING] = holding,
                                     [WS_LAMP_FAULT] = fault,
                                     [WS_LAMP_STATUS] = fault     ? blinks(since_s, 0.2, 0.1)
                                                        : holding ? blinks(since_s, 1, 0.5)
                                                                  : armed == alive,
                                     [WS_LAMP_GNSS] = status->control.warnings & unmapped
                                                          ? blinks(now_s, 1, 0.5)
                                                          : !isnan(status->fix.latitude_deg),
                                     [WS_LAMP_BUZZER] = buzzes(memory, status, now_s)};
    unsigned bits = 0;
    for (int i = 0; i < WS_LAMP_COUNT; i++)
        bits |= (unsigned)lit[i] << i;
    return bits;
}
