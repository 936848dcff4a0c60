#include <weedsight/control.h>

ws_tool_states ws_plan_at(const ws_plan *plan, int64_t now_us)
{
    ws_tool_states states = {.next_change_us = INT64_MAX};
    for (int tool = 0; tool < plan->tool_count; tool++) {
        const ws_pulse *pulse = plan->tools[tool].pulses, *end = pulse + plan->tools[tool].count;
        while (pulse < end && pulse->off_us <= now_us)
            pulse++;
        if (pulse == end)
            continue;
        const bool on = pulse->on_us <= now_us;
        const int64_t change_us = on ? pulse->off_us : pulse->on_us;
        states.on[tool] = on;
        states.duty[tool] = on ? pulse->duty : 0;
        states.pwm_hz[tool] = on ? pulse->pwm_hz : 0;
        if (change_us < states.next_change_us)
            states.next_change_us = change_us;
    }
    return states;
}
