/* A lesson with a person: it goes through the stages, and does the long ones on a thread of its own, so that
 * a page can show their progress. Safe to call from several threads. */
#ifndef WS_LABEL_LESSON_RUNNER_H
#define WS_LABEL_LESSON_RUNNER_H

#include <weedsight/teach.h>

#include "base/error.h"
#include "base/progress.h"

enum { WS_LAST_LOOK_PLANTS = 9, WS_LESSON_NOTES = 6 };

typedef struct ws_lesson_runner ws_lesson_runner;

typedef enum ws_lesson_stage {
    WS_LESSON_STUDYING,
    WS_LESSON_ASKING,
    WS_LESSON_TRAINING,
    WS_LESSON_LAST_LOOK,
    WS_LESSON_WRITING,
    WS_LESSON_DONE,
    WS_LESSON_FAILED /* to study. A later failure leads back to the stage before. */
} ws_lesson_stage;

/* All that it points to must outlive the runner. */
typedef struct ws_lesson_plan {
    ws_teach_options options; /* without callbacks */
    /* Adds the pictures, on the runner's thread. */
    ws_status (*add_pictures)(const void *context, ws_lesson *lesson, ws_error *err);
    const void *context;
    const char *output;
    ws_progress progress;
} ws_lesson_plan;

/* Starts to study. The caller frees the runner, on failure too, which stops any work that is under way. */
ws_status ws_lesson_runner_start(const ws_lesson_plan *plan, ws_lesson_runner **runner, ws_error *err);
void ws_lesson_runner_free(ws_lesson_runner *runner);

typedef struct ws_lesson_progress {
    ws_lesson_stage stage;
    double fraction;  /* of a long stage, or negative */
    ws_error problem; /* that ended the last long stage */
    char notes[WS_LESSON_NOTES][512];
    int note_count;
    int last_look[WS_LAST_LOOK_PLANTS], last_look_count; /* the plants' numbers */
    ws_teach_report report;                              /* once it is done */
} ws_lesson_progress;

/* Until ws_lesson_runner_leave, nothing changes *progress, and the caller alone has the lesson. That is NULL
 * unless the stage is one for a person. */
ws_lesson *ws_lesson_runner_enter(ws_lesson_runner *runner, const ws_lesson_progress **progress);
void ws_lesson_runner_leave(ws_lesson_runner *runner);

/* From inside. Goes on to asking, training or writing. A model is written only from a last look that has
 * found nothing wrong with it. */
ws_status ws_lesson_runner_go(ws_lesson_runner *runner, ws_lesson_stage stage, ws_error *err);

#endif
