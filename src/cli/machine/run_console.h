/* The terminal's and the signals' part in a pass. Commands are taken on a thread that prints nothing, so a
 * terminal or a pipe that has stopped reading cannot hold up a stop. */
#ifndef WS_CLI_MACHINE_RUN_CONSOLE_H
#define WS_CLI_MACHINE_RUN_CONSOLE_H

#include "base/thread.h"
#include "machine/run/rig.h"

/* Start with {0}. */
typedef struct cli_run_console {
    ws_rig *rig;
    int signals;
    bool typing;
    ws_thread listener;
    atomic_bool ending;

    /* What the driver has been told. */
    ws_rig_status told;
    uint64_t warnings;                                                   /* so far */
    double hold_told_s[WS_HOLD_COUNT], warning_told_s[WS_WARNING_COUNT]; /* until when each counts as told */
    double start_s, held_s;
    bool holding_told;
    char not_ready[WS_PROBLEM_BYTES];
} cli_run_console;

/* Obeys the keyboard, and the signalfd of SIGUSR1 and SIGUSR2, from now on. If that cannot be done, it
 * latches a fault and ends the pass. */
void cli_run_console_listen(cli_run_console *console, ws_rig *rig, int signals);
/* Tells the driver what happens until the pass is over, and then stops listening. */
void cli_run_console_attend(cli_run_console *console);
/* Warns of a problem that is new. */
void cli_tell_problem(const char *told, const char *now);

#endif
