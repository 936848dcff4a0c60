#include "cli/machine/run_setup.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "cli/common/console.h"
#include "web/setup_site.h"

/* A camera or a receiver may only be late, so a machine that failed is tried again while nobody looks. */
enum { RETRY_US = 3000000, LOOK_EVERY_US = 50000 };

/* A free port and a random token are chosen once, so that a page that is open goes on working. */
static void settle_address(cli_setup_turns *turns)
{
    ws_server *server = NULL;
    if (ws_server_start(&(ws_site){.pages = "setup", .token = turns->token}, &turns->server, &server, NULL) !=
        WS_OK)
        return;
    turns->server.port = ws_server_port(server);
    snprintf(turns->kept_token, sizeof turns->kept_token, "%s", ws_server_token(server));
    turns->token = *turns->kept_token ? turns->kept_token : NULL;
    ws_server_stop(server);
}

static ws_status serve_page(cli_setup_turns *turns, const char *problem, bool tells, ws_error *err)
{
    const atomic_bool *quit = cli_catch_interrupt();
    const int64_t start_us = ws_clock_us();
    ws_setup_page page = {.problem = problem, .visited_us = start_us};
    WS_TRY(ws_setup_open(turns->path, quit, &page.setup, err));
    ws_site site = ws_setup_site(&page);
    site.token = turns->token;
    ws_server *server = NULL;
    const ws_status status = ws_server_start(&site, &turns->server, &server, err);
    if (status == WS_OK && tells)
        cli_note("The set-up page is at %s", ws_server_url(server));
    while (status == WS_OK && !*quit && !ws_setup_describe(page.setup).done &&
           !(*problem && ws_clock_us() - page.visited_us > RETRY_US))
        usleep(LOOK_EVERY_US);
    turns->after_setup |= !*problem || page.visited_us != start_us;
    ws_setup_end(page.setup);
    ws_server_stop(server);
    ws_setup_free(page.setup);
    return status;
}

ws_status cli_run_with_setup(cli_call *call, cli_setup_turns *turns, cli_pass_fn *pass, const void *settings,
                             ws_error *err)
{
    const atomic_bool *quit = cli_catch_interrupt();
    WS_TRY(ws_server_check(&turns->server, turns->token, err));
    settle_address(turns);
    sigset_t commands;
    sigemptyset(&commands);
    sigaddset(&commands, SIGUSR1);
    sigaddset(&commands, SIGUSR2);
    sigprocmask(SIG_BLOCK, &commands, NULL);
    ws_error told = {0};
    while (!*quit) {
        ws_error problem = {0};
        turns->wanted = !ws_is_file(turns->path);
        if (!turns->wanted && pass(call, settings, turns, &problem) == WS_OK)
            problem = (ws_error){0};
        if (*quit || (!turns->wanted && problem.status == WS_OK)) {
            *err = problem;
            return problem.status;
        }
        cli_drop_empty_output();
        const bool news = !*problem.message || strcmp(problem.message, told.message) != 0;
        if (news && *problem.message)
            cli_note("weedsight: %s", problem.message);
        told = problem;
        WS_TRY(serve_page(turns, problem.message, news, err));
        /* A command to arm that came meanwhile was not meant for this pass. */
        while (sigtimedwait(&commands, NULL, &(struct timespec){0}) > 0)
            continue;
    }
    return WS_OK;
}
