/* A stage is a run of steps that threads take part by part, with no waiting between the steps. */
#ifndef WS_RUNTIME_STAGE_H
#define WS_RUNTIME_STAGE_H

#include "runtime/step.h"

typedef struct ws_stage {
    ws_step *steps;
    int step_count;
    unsigned split; /* WS_BY_ROWS, WS_BY_PLANES, both while either would do, or neither */
    int row_unit;   /* bands start at its multiples */
    int bands;      /* per image, when split by rows */
} ws_stage;

ws_stage ws_stage_begin(ws_step *step);

/* How a step reads what the stage before it writes. A later kind constrains more. */
typedef enum ws_link {
    WS_LINK_NONE,
    WS_LINK_DIRECT,
    WS_LINK_ALIAS, /* under other plane numbers */
    WS_LINK_WHOLE  /* as weights or statistics */
} ws_link;

/* Takes in the step that follows the stage's last, if the two can be split alike. */
bool ws_stage_extend(ws_stage *stage, ws_link link);

/* Settles the split, and sets the steps' `band_rows`. */
void ws_stage_finish(ws_stage *stage);

void ws_stage_run(ws_stage *stage);

#endif
