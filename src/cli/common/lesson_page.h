/* Following a lesson: in the terminal, or on its page until the person has done with it. */
#ifndef WS_CLI_COMMON_LESSON_PAGE_H
#define WS_CLI_COMMON_LESSON_PAGE_H

#include "label/lesson_runner.h"
#include "web/server.h"

/* The options, with callbacks that pass everything on to `progress`, which they borrow. */
ws_teach_options cli_lesson_followed(ws_teach_options options, ws_progress *progress);

typedef struct cli_lesson_page {
    ws_server_options server;
    const char *token;
    /* The page then stays until it is left, even if the lesson fails, since nobody reads the terminal. */
    bool on_machine;
} cli_lesson_page;

/* Succeeds once the model is written and accepted. Ctrl-C, and leaving without it, give WS_ERR_INTERRUPTED.
 */
ws_status cli_lesson_serve(const ws_lesson_plan *plan, const cli_lesson_page *settings,
                           ws_teach_report *report, ws_error *err);

#endif
