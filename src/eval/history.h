/* The losses and scores of a training run. */
#ifndef WS_EVAL_HISTORY_H
#define WS_EVAL_HISTORY_H

#include <stdint.h>

enum { WS_CURVE_POINTS = 100, WS_MAX_SCORINGS = 20 };

/* Part of a checkpoint, so it has no pointers and the same layout on every processor. */
typedef struct ws_history {
    double seconds, step_seconds; /* in all, and in steps alone */
    struct ws_curve_point {
        double value;
        int32_t step, count; /* the last step, and how many were averaged */
    } losses[WS_CURVE_POINTS], scores[WS_MAX_SCORINGS + 1], best; /* count is 0 in an unused one */
    int32_t steps, scorings;
    int32_t resumed_at; /* the step that the last start began from */
    int32_t scored_stage;
    int32_t batch_shape[4];
    int64_t on_gpu; /* whether the last start was */
} ws_history;

/* The step whose weights training ended with. */
static inline int ws_history_kept_step(const ws_history *history)
{
    return history->best.count > 0 ? history->best.step : history->steps;
}

#endif
