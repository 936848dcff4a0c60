#include "label/lesson_runner.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/thread.h"

struct ws_lesson_runner {
    ws_lesson_plan plan;
    atomic_bool stop;
    ws_lesson *lesson; /* the thread's during a long stage */
    ws_thread thread;
    pthread_mutex_t lock; /* of all else. It is recursive, as an answer may bring a note. */
    ws_lesson_progress now;
};

static bool take_progress(void *context, double fraction, const char *text)
{
    ws_lesson_runner *runner = context;
    ws_progress_show(&runner->plan.progress, fraction, "%s", text);
    WS_LOCKED(&runner->lock);
    runner->now.fraction = fraction;
    return !runner->stop && !ws_progress_stopped(&runner->plan.progress);
}

static void take_note(void *context, const char *text)
{
    ws_lesson_runner *runner = context;
    ws_progress_note(&runner->plan.progress, "%s", text);
    WS_LOCKED(&runner->lock);
    if (runner->now.note_count < WS_LESSON_NOTES)
        snprintf(runner->now.notes[runner->now.note_count++], sizeof *runner->now.notes, "%.*s",
                 (int)sizeof *runner->now.notes - 1, text);
}

static void *end_stage(ws_lesson_runner *runner, ws_lesson_stage next, const ws_error *problem)
{
    WS_LOCKED(&runner->lock);
    runner->now.stage = next;
    runner->now.problem = *problem;
    return NULL;
}

static ws_status open_and_study(ws_lesson_runner *runner, ws_error *err)
{
    WS_TRY(ws_lesson_open(&runner->plan.options, &runner->lesson, err));
    WS_TRY(runner->plan.add_pictures(runner->plan.context, runner->lesson, err));
    WS_TRY(ws_lesson_check_output(runner->lesson, runner->plan.output, err));
    WS_TRY(ws_lesson_study(runner->lesson, err));
    const ws_lesson_state state = ws_lesson_describe(runner->lesson);
    const int answers = state.crop_answers + state.weed_answers + state.other_answers;
    if (answers > 0)
        take_note(
            runner,
            ws_path_of("Going on from %d earlier answers in %s.", answers, runner->plan.options.taps).text);
    return WS_OK;
}

static void *study(void *runner)
{
    ws_error problem = {0};
    const ws_status status = open_and_study(runner, &problem);
    return end_stage(runner, status == WS_OK ? WS_LESSON_ASKING : WS_LESSON_FAILED, &problem);
}

static void *train(void *context)
{
    ws_lesson_runner *runner = context;
    ws_error problem = {0};
    if (!ws_lesson_describe(runner->lesson).trained && ws_lesson_train(runner->lesson, &problem) != WS_OK)
        return end_stage(runner, WS_LESSON_ASKING, &problem);
    ws_plant_question plants[WS_LAST_LOOK_PLANTS];
    const int count = ws_lesson_last_look(runner->lesson, plants, WS_LAST_LOOK_PLANTS);
    WS_LOCKED(&runner->lock);
    runner->now.last_look_count = count;
    for (int i = 0; i < count; i++)
        runner->now.last_look[i] = plants[i].plant;
    return end_stage(runner, WS_LESSON_LAST_LOOK, &problem);
}

static void *write_model(void *context)
{
    ws_lesson_runner *runner = context;
    ws_error problem = {0};
    ws_teach_report report = {0};
    const ws_status status = ws_lesson_finish(runner->lesson, runner->plan.output, &report, &problem);
    WS_LOCKED(&runner->lock);
    runner->now.report = report;
    return end_stage(runner, status == WS_OK ? WS_LESSON_DONE : WS_LESSON_LAST_LOOK, &problem);
}

ws_status ws_lesson_runner_start(const ws_lesson_plan *plan, ws_lesson_runner **runner, ws_error *err)
{
    *runner = NULL;
    ws_lesson_runner *made = *runner = WS_TRY_ALLOC(calloc(1, sizeof *made), err);
    made->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    made->plan = *plan;
    made->plan.options.progress = take_progress;
    made->plan.options.note = take_note;
    made->plan.options.context = made;
    made->now.fraction = -1;
    WS_LOCKED(&made->lock);
    return ws_thread_start(&made->thread, "ws-lesson", study, made, err);
}

void ws_lesson_runner_free(ws_lesson_runner *runner)
{
    if (!runner)
        return;
    runner->stop = true;
    ws_thread_join(&runner->thread);
    ws_lesson_free(runner->lesson);
    pthread_mutex_destroy(&runner->lock);
    free(runner);
}

static bool is_for_a_person(ws_lesson_stage stage)
{
    return stage == WS_LESSON_ASKING || stage == WS_LESSON_LAST_LOOK;
}

ws_lesson *ws_lesson_runner_enter(ws_lesson_runner *runner, const ws_lesson_progress **progress)
{
    pthread_mutex_lock(&runner->lock);
    *progress = &runner->now;
    return is_for_a_person(runner->now.stage) ? runner->lesson : NULL;
}

void ws_lesson_runner_leave(ws_lesson_runner *runner)
{
    pthread_mutex_unlock(&runner->lock);
}

ws_status ws_lesson_runner_go(ws_lesson_runner *runner, ws_lesson_stage stage, ws_error *err)
{
    ws_lesson_progress *now = &runner->now;
    if (!is_for_a_person(now->stage))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the lesson is not waiting for that");
    if (stage == WS_LESSON_WRITING &&
        (now->stage != WS_LESSON_LAST_LOOK || !ws_lesson_describe(runner->lesson).trained))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the model has not learnt every answer yet; make it again");
    if (stage != WS_LESSON_ASKING) {
        ws_thread_join(&runner->thread);
        WS_TRY(ws_thread_start(&runner->thread, "ws-lesson", stage == WS_LESSON_WRITING ? write_model : train,
                               runner, err));
    }
    now->stage = stage;
    now->fraction = -1;
    now->problem = (ws_error){0};
    return WS_OK;
}
