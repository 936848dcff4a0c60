/* From the ground map to pulses. Each plan is made afresh from where the tools are, so a change of speed or
 * course moves every pulse that has not begun. Only a running pulse and the treated ground carry over. */
#ifndef WS_CONTROL_SCHEDULE_SCHEDULER_H
#define WS_CONTROL_SCHEDULE_SCHEDULER_H

#include "control/geometry/machine.h"
#include "control/schedule/lane.h"
#include "control/schedule/rate.h"

/* A tool's straight way over the ground, as of one plan. */
typedef struct ws_track {
    ws_pose pose;
    int64_t time_us;
    double speed_mm_s;
} ws_track;

/* What a planned pulse is for. */
typedef struct ws_pulse_purpose {
    double l_per_ha;  /* of liquid; 0 for the full flow */
    double share;     /* of the full flow, which it gives */
    double serves_mm; /* a dose that is given by a short pulse also serves this much weed beyond it */
} ws_pulse_purpose;

typedef struct ws_tool_course {
    ws_track track;
    bool running;     /* the plan's first pulse has begun */
    ws_xy start;      /* where it began to land */
    int64_t ended_us; /* the one before */
    /* The running pulse has given as much as `flowed_us` of full flow, if it lasts until `counted_us`. */
    double flowed_us;
    int64_t counted_us;
    bool crawling; /* under its lowest speed */
    ws_pulse_purpose purposes[WS_PLAN_PULSES];
} ws_tool_course;

typedef struct ws_scheduler {
    const ws_machine *machine;
    ws_weed_list *weed_list;
    ws_plan plan;
    ws_tool_course courses[WS_MAX_TOOLS];
    ws_aim_doubt doubts[WS_MAX_TOOLS]; /* the caller keeps these up to date */
    ws_lane lane;
    int64_t starved_us; /* when a pulse was last planned that falls short of its rate */
} ws_scheduler;

/* Borrows the machine and the weed_list. */
void ws_scheduler_init(ws_scheduler *scheduler, const ws_machine *machine, ws_weed_list *weed_list);

/* From switching a tool on until it acts on the ground. */
static inline double ws_tool_lead_s(const ws_tool_settings *tool)
{
    return (tool->open_lag_ms + tool->flight_ms) / 1000;
}

/* Whether the tool must hold, because at its own speed it could pass its highest rate. */
bool ws_scheduler_crawls(ws_scheduler *scheduler, int tool, const ws_motion *now);

/* Takes the plan as carried out until now: reports the pulses that have ended, and marks their ground. */
void ws_scheduler_settle(ws_scheduler *scheduler, const ws_motion *now);
/* Settles, and plans each tool up to its deadline. One whose deadline has come is switched off. */
void ws_scheduler_plan(ws_scheduler *scheduler, const ws_motion *now, const int64_t *deadlines_us);

#endif
