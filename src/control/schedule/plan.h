/* What each tool does over the next moments. A plan is plain data without pointers: the thread that runs
 * vision hands copies to the thread that drives the tools, which so never waits for a frame. */
#ifndef WS_CONTROL_SCHEDULE_PLAN_H
#define WS_CONTROL_SCHEDULE_PLAN_H

#include "control/geometry/machine.h"

enum { WS_PLAN_PULSES = 12 };

/* The times at which to switch the output. Lag has been allowed for. */
typedef struct ws_pulse {
    int64_t on_us, off_us;
    float duty; /* above 0 and up to 1; below 1 only for a tool with PWM */
} ws_pulse;

typedef struct ws_tool_plan {
    ws_pulse pulses[WS_PLAN_PULSES]; /* in order of time */
    int count;
} ws_tool_plan;

/* Zeros are a plan with every tool off. No pulse lasts beyond WS_STALE_US after the newest frame of its
 * tool's cameras, or the newest odometry, so a plan that is not replaced ends with every tool off. */
typedef struct ws_plan {
    ws_tool_plan tools[WS_MAX_TOOLS];
    int tool_count;
} ws_plan;

enum { WS_STALE_US = 250000 };

typedef struct ws_tool_states {
    uint64_t on;              /* bit i is tool i */
    float duty[WS_MAX_TOOLS]; /* 0 where off */
    int64_t next_change_us;   /* INT64_MAX if the plan has no more */
} ws_tool_states;

ws_tool_states ws_plan_at(const ws_plan *plan, int64_t now_us);

#endif
