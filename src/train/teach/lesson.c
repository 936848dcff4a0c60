#include "train/teach/lesson.h"

#include "base/clock.h"

/* A ws_progress has no context, so its functions find the lesson here. */
static _Thread_local ws_lesson *current;

static void show(double fraction, const char *text)
{
    ws_lesson *lesson = current;
    if (lesson && lesson->options.progress &&
        !lesson->options.progress(lesson->options.context, fraction, text))
        lesson->stop = true;
}

static void note(const char *text)
{
    if (current && current->options.note)
        current->options.note(current->options.context, text);
}

ws_lesson *ws_lesson_enter(ws_lesson *lesson)
{
    lesson->progress = (ws_progress){show, note, &lesson->stop};
    lesson->stop = false;
    lesson->entered_s = ws_clock_s();
    return current = lesson;
}

void ws_lesson_leave(ws_lesson **lesson)
{
    (*lesson)->spent_s += ws_clock_s() - (*lesson)->entered_s;
    current = NULL;
}

ws_status ws_lesson_tick(ws_lesson *lesson, double fraction, const char *text, ws_error *err)
{
    show(fraction, text);
    return lesson->stop ? WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while %s", text) : WS_OK;
}

double ws_lesson_seconds_left(const ws_lesson *lesson)
{
    if (!(lesson->options.minutes > 0))
        return INFINITY;
    return 60 * lesson->options.minutes - lesson->spent_s - (ws_clock_s() - lesson->entered_s);
}

ws_status ws_lesson_check_studied(const ws_lesson *lesson, ws_error *err)
{
    return lesson->studied ? WS_OK
                           : WS_FAIL(err, WS_ERR_ARGUMENT, "the pictures are not studied yet; do that first");
}
