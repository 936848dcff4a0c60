/* Running under mpirun or srun. */
#ifndef WS_CLI_COMMON_LAUNCH_H
#define WS_CLI_COMMON_LAUNCH_H

#include "base/ranks.h"

typedef struct cli_launch {
    const ws_ranks *ranks; /* NULL without a launcher, and where its ranks have different command lines */
    int cores;             /* this rank's share */
} cli_launch;

/* Joins the other ranks, if a launcher started any. cli_launch_end follows, on failure too. */
ws_status cli_launch_begin(int argc, char **argv, cli_launch *launch, ws_error *err);
/* Waits for the other ranks. `err` has the status WS_OK after success. */
void cli_launch_end(const ws_error *err);

#endif
