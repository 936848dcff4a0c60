#include "cli/common/lesson_page.h"

#include <time.h>

#include "cli/common/console.h"
#include "web/teach_site.h"

enum { LOOK_EVERY_MS = 50, LAST_WORDS_MS = 3000 };

static bool show(void *context, double fraction, const char *text)
{
    const ws_progress *progress = context;
    ws_progress_show(progress, fraction, "%s", text);
    return !ws_progress_stopped(progress);
}

static void note(void *context, const char *text)
{
    ws_progress_note(context, "%s", text);
}

ws_teach_options cli_lesson_followed(ws_teach_options options, ws_progress *progress)
{
    options.progress = show;
    options.note = note;
    options.context = progress;
    return options;
}

static ws_lesson_progress look_at(ws_lesson_runner *runner)
{
    const ws_lesson_progress *progress = NULL;
    ws_lesson_runner_enter(runner, &progress);
    const ws_lesson_progress copy = *progress;
    ws_lesson_runner_leave(runner);
    return copy;
}

/* A page that is open gets to show how the lesson ended, and one that was closed is not waited for long. */
static void attend(const ws_teach_page *page)
{
    for (int ended_ms = 0; ended_ms < LAST_WORDS_MS && page->ending == WS_LESSON_OPEN &&
                           !ws_progress_stopped(&page->plan->progress);) {
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY_MS * 1000000L}, NULL);
        const ws_lesson_stage stage = look_at(page->runner).stage;
        if (!page->on_machine && (stage == WS_LESSON_DONE || stage == WS_LESSON_FAILED))
            ended_ms += page->visited ? LOOK_EVERY_MS : LAST_WORDS_MS;
    }
}

static ws_status serve(ws_teach_page *page, const cli_lesson_page *settings, ws_teach_report *report,
                       ws_error *err)
{
    ws_site site = ws_teach_site(page);
    site.token = settings->token;
    ws_server *server = NULL;
    WS_TRY(ws_server_start(&site, &settings->server, &server, err));
    cli_note("Open %s in a browser. Every answer is saved at once, in %s; Ctrl-C stops.",
             ws_server_url(server), page->plan->options.taps);
    attend(page);
    ws_server_stop(server);
    const ws_lesson_progress end = look_at(page->runner);
    *report = end.report;
    if (end.stage == WS_LESSON_FAILED)
        return WS_FAIL(err, end.problem.status, "%s", end.problem.message);
    if (page->on_machine ? page->ending == WS_LESSON_ACCEPTED : end.stage == WS_LESSON_DONE)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_INTERRUPTED,
                   "stopped; your answers are in %s, and the same command with -o %s goes on from them",
                   page->plan->options.taps, page->plan->output);
}

ws_status cli_lesson_serve(const ws_lesson_plan *plan, const cli_lesson_page *settings,
                           ws_teach_report *report, ws_error *err)
{
    WS_TRY(ws_server_check(&settings->server, settings->token, err));
    ws_lesson_plan followed = *plan;
    followed.progress = cli_follow();
    ws_teach_page page = {.plan = &followed, .on_machine = settings->on_machine};
    ws_status status = ws_lesson_runner_start(&followed, &page.runner, err);
    if (status == WS_OK)
        status = serve(&page, settings, report, err);
    ws_lesson_runner_free(page.runner);
    return status;
}
