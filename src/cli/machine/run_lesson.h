/* The lesson that the driver asks for on the cab page. It comes between two passes of `run`, at the cab
 * page's address. */
#ifndef WS_CLI_MACHINE_RUN_LESSON_H
#define WS_CLI_MACHINE_RUN_LESSON_H

#include "base/path.h"
#include "cli/common/command.h"
#include "web/cab_teaching.h"
#include "web/server.h"

/* Start with {0}, and set `steps`. It lasts from pass to pass. */
typedef struct cli_run_lesson {
    int steps;
    ws_cab_teaching cab;
    ws_path pass_folder;
    ws_server_options server; /* with the port and the token that the driver's phone knows */
    char token[WS_MAX_TOKEN + 1];
} cli_run_lesson;

/* Before a pass, whose folder may be NULL. Gives NULL if the machine cannot be taught. */
ws_cab_teaching *cli_run_lesson_offer(cli_run_lesson *lesson, const ws_machine_file *file,
                                      const char *pass_folder);
/* Once the cab page is served. */
void cli_run_lesson_keep_address(cli_run_lesson *lesson, const ws_server_options *options,
                                 const ws_server *server);
/* After the pass. Holds the lesson if one was asked for, and then says whether another pass is to follow.
 * What came of it goes to the terminal and to the cab page. */
bool cli_run_lesson_hold(cli_run_lesson *lesson, const cli_call *call, const ws_machine_file *file);

#endif
