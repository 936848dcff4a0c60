#include "cli/machine/run_console.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/console.h"
#include "cli/machine/pass_summary.h"

#define REPEAT_S 10.0  /* a hold or a warning is told again once it has been gone this long */
#define STARTING_S 3.0 /* that cameras and sensors get before their silence is told */
#define RELEASED_S 2.0 /* without a hold, after which its end is told */

enum { LOOK_EVERY_MS = 20 };

static void obey(cli_run_console *c, bool arm)
{
    if (arm)
        ws_safety_press_arm(ws_rig_safety(c->rig));
    else
        ws_safety_stop(ws_rig_safety(c->rig));
}

/* Anything that is typed, other than the word, stops the tools. */
static void *take_commands(void *context)
{
    cli_run_console *c = context;
    struct pollfd polled[] = {{.fd = c->signals, .events = POLLIN},
                              {.fd = c->typing ? STDIN_FILENO : -1, .events = POLLIN}};
    while (!atomic_load(&c->ending)) {
        if (poll(polled, 2, LOOK_EVERY_MS) <= 0)
            continue;
        struct signalfd_siginfo heard;
        if (polled[0].revents && read(polled[0].fd, &heard, sizeof heard) == (ssize_t)sizeof heard)
            obey(c, heard.ssi_signo == SIGUSR1);
        if (polled[1].revents) {
            char line[256] = "";
            if (read(polled[1].fd, line, sizeof line - 1) <= 0)
                polled[1].fd = -1;
            obey(c, strcasecmp(line, "arm\n") == 0);
        }
    }
    return NULL;
}

void cli_run_console_listen(cli_run_console *c, ws_rig *rig, int signals)
{
    c->rig = rig;
    c->signals = signals;
    c->typing = tcgetpgrp(STDIN_FILENO) == getpgrp();
    ws_error failure;
    if (ws_thread_start(&c->listener, "ws-commands", take_commands, c, &failure) != WS_OK) {
        ws_safety_fault(ws_rig_safety(rig), failure.message);
        ws_safety_quit(ws_rig_safety(rig));
    }
}

static void tell_state(const cli_run_console *c, const ws_safety_status *now)
{
    const char *how = c->typing ? "Type arm and Enter" : "Press the arm button, or send SIGUSR1,";
    if (now->state == WS_FAULTED)
        cli_note("FAULT: %s. The tools are off. %s to go on.", now->fault, how);
    else if (now->state == WS_ARMED)
        cli_note("Armed%s.%s", now->real_outputs ? "" : " (dry run)",
                 c->typing ? " Enter stops the tools." : "");
    else if (now->state == WS_DISARMED && !now->quitting)
        cli_note("Disarmed. %s to start.", how);
}

void cli_tell_problem(const char *told, const char *now)
{
    if (*now && strcmp(told, now) != 0)
        cli_warn("%s", now);
}

static void tell_readiness(cli_run_console *c, const ws_safety_status *now, double now_s)
{
    if (now->refused_presses != c->told.safety.refused_presses)
        cli_note("weedsight: %s", now->refusal);
    if (now->quitting || now_s - c->start_s < STARTING_S || strcmp(c->not_ready, now->not_ready) == 0)
        return;
    memcpy(c->not_ready, now->not_ready, sizeof c->not_ready);
    if (*now->not_ready)
        cli_note("Not ready: %s.", now->not_ready);
    else if (now->state != WS_ARMED)
        cli_note("Ready to be armed.");
}

static void tell_holds(cli_run_console *c, const ws_controller_status *now, double now_s)
{
    c->holding_told &= now->armed;
    for (ws_hold hold = WS_HOLD_DISARMED + 1; hold < WS_HOLD_COUNT && now->armed; hold++) {
        if (!(now->holds >> hold & 1))
            continue;
        if (now_s > c->hold_told_s[hold]) {
            cli_note("Holding fire: %s %s", ws_hold_text(hold), ws_hold_remedy(hold));
            c->holding_told = true;
        }
        c->hold_told_s[hold] = now_s + REPEAT_S;
        c->held_s = now_s;
    }
    if (c->holding_told && now_s - c->held_s > RELEASED_S) {
        cli_note("Armed, and no longer holding fire.");
        c->holding_told = false;
        memset(c->hold_told_s, 0, sizeof c->hold_told_s);
    }
}

static void tell_warnings(cli_run_console *c, uint64_t warnings, double now_s)
{
    for (int warning = 0; warning < WS_WARNING_COUNT; warning++) {
        if (!(warnings >> warning & 1))
            continue;
        if (now_s > c->warning_told_s[warning])
            cli_tell_warnings(UINT64_C(1) << warning);
        c->warning_told_s[warning] = now_s + REPEAT_S;
    }
    c->warnings |= warnings;
}

static void tell_changes(cli_run_console *c, const ws_rig_status *now)
{
    const double now_s = ws_clock_s();
    if (now->safety.state != c->told.safety.state || strcmp(now->safety.fault, c->told.safety.fault) != 0)
        tell_state(c, &now->safety);
    tell_readiness(c, &now->safety, now_s);
    cli_tell_problem(c->told.log_problem, now->log_problem);
    cli_tell_problem(c->told.safety.latch_problem, now->safety.latch_problem);
    for (int i = 0; i < WS_MAX_CAMERAS; i++)
        if (strcmp(c->told.camera_problems[i], now->camera_problems[i]) != 0)
            cli_note("Camera %d: %s.", i + 1,
                     *now->camera_problems[i] ? now->camera_problems[i] : "working again");
    tell_holds(c, &now->control, now_s);
    tell_warnings(c, now->control.warnings, now_s);
    c->told = *now;
}

void cli_run_console_attend(cli_run_console *c)
{
    c->start_s = ws_clock_s();
    ws_rig_status now;
    ws_rig_describe(c->rig, &now);
    c->told.safety.state = now.safety.state;
    memcpy(c->told.safety.fault, now.safety.fault, sizeof now.safety.fault);
    tell_state(c, &now.safety);
    while (!now.over) {
        usleep(1000 * LOOK_EVERY_MS);
        ws_rig_describe(c->rig, &now);
        tell_changes(c, &now);
    }
    atomic_store(&c->ending, true);
    ws_thread_join(&c->listener);
}
