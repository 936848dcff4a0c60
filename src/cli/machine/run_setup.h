/* `run --setup`: the set-up page and passes in turn, at one address. */
#ifndef WS_CLI_MACHINE_RUN_SETUP_H
#define WS_CLI_MACHINE_RUN_SETUP_H

#include <stdatomic.h>

#include "cli/common/command.h"
#include "web/server.h"

typedef struct cli_setup_turns {
    const char *path;
    ws_server_options server;
    const char *token;
    atomic_bool wanted; /* the cab page sets it, and ends the pass */
    bool after_setup;   /* a person has been at the page, so the pass must not arm itself */
    char kept_token[WS_MAX_TOKEN + 1];
} cli_setup_turns;

typedef ws_status cli_pass_fn(cli_call *call, const void *settings, cli_setup_turns *turns, ws_error *err);

/* Start `turns` with its first three set. Returns when a pass ends well, and set-up is not wanted. */
ws_status cli_run_with_setup(cli_call *call, cli_setup_turns *turns, cli_pass_fn *pass, const void *settings,
                             ws_error *err);

#endif
