#include "cli/machine/run_lesson.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/lesson_page.h"
#include "label/machine_lesson.h"

ws_cab_teaching *cli_run_lesson_offer(cli_run_lesson *lesson, const ws_machine_file *file,
                                      const char *pass_folder)
{
    lesson->cab.wish = WS_WISH_NOTHING;
    if (!pass_folder || !ws_machine_can_be_taught(&file->machine))
        return NULL;
    lesson->pass_folder = ws_path_of("%s", pass_folder);
    lesson->cab.lesson_waits = ws_machine_lesson_waits(file);
    return &lesson->cab;
}

void cli_run_lesson_keep_address(cli_run_lesson *lesson, const ws_server_options *options,
                                 const ws_server *server)
{
    lesson->server = (ws_server_options){options->address, ws_server_port(server)};
    snprintf(lesson->token, sizeof lesson->token, "%s", ws_server_token(server));
}

static ws_status teach(cli_run_lesson *lesson, const cli_call *call, const ws_machine_file *file,
                       ws_error *err)
{
    ws_machine_lesson taught;
    WS_TRY(ws_machine_lesson_open(
        file, lesson->cab.wish == WS_WISH_NEW_LESSON ? lesson->pass_folder.text : NULL, &taught, err));
    taught.plan.options.threads = call->threads;
    taught.plan.options.steps = lesson->steps;
    const cli_lesson_page page = {lesson->server, *lesson->token ? lesson->token : NULL, .on_machine = true};
    ws_teach_report report;
    WS_TRY(cli_lesson_serve(&taught.plan, &page, &report, err));
    ws_path kept;
    WS_TRY(ws_machine_lesson_adopt(&taught, call->operands[0], &kept, err));
    cli_note("%s now names %s. The file as it was, with the old model, is %s. %s", call->operands[0],
             taught.model.text, kept.text, report.harm);
    return WS_OK;
}

/* A command to arm that came during the lesson was not meant for the pass after it. */
static void forget_commands(void)
{
    sigset_t arm;
    sigemptyset(&arm);
    sigaddset(&arm, SIGUSR1);
    while (sigtimedwait(&arm, NULL, &(struct timespec){0}) > 0)
        continue;
    if (tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcflush(STDIN_FILENO, TCIFLUSH);
}

bool cli_run_lesson_hold(cli_run_lesson *lesson, const cli_call *call, const ws_machine_file *file)
{
    const atomic_bool *interrupted = cli_catch_interrupt();
    if (lesson->cab.wish == WS_WISH_NOTHING || *interrupted)
        return false;
    ws_error problem;
    const ws_status status = teach(lesson, call, file, &problem);
    char *news = lesson->cab.news;
    if (status == WS_OK)
        snprintf(news, sizeof lesson->cab.news, "The new model is in use.");
    else if (status == WS_ERR_INTERRUPTED)
        snprintf(news, sizeof lesson->cab.news, "The old model is still in use. Your answers are saved.");
    else
        snprintf(news, sizeof lesson->cab.news, "The old model is still in use: %.900s", problem.message);
    cli_note("%s", news);
    forget_commands();
    return !*interrupted;
}
