/* What the program finds in weedsight-mpi.so. Only a run under mpirun or srun opens that, so no other pays
 * for loading MPI's libraries. */
#ifndef WS_CLI_MPI_MODULE_H
#define WS_CLI_MPI_MODULE_H

#include "base/ranks.h"

typedef struct cli_mpi {
    const char *version; /* the program's, which it must match */
    /* Fills in `ranks`, and this rank's share of the cores that it may run on. False if MPI cannot be called
     * from a second thread. `leave` follows in either case. */
    bool (*join)(ws_ranks *ranks, int *cores);
    /* Whether all ranks have the same value. */
    bool (*same)(uint64_t value);
    /* Waits for the others. Those that still expect something of this rank fail, with `err` if it is set. */
    void (*leave)(const ws_error *err);
} cli_mpi;

extern const cli_mpi cli_mpi_module;

#endif
