#include "cli/common/launch.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weedsight/version.h>

#include "base/cpu.h"
#include "base/num.h"
#include "base/stamp.h"
#include "cli/mpi/module.h"

static const cli_mpi *mpi;
static ws_ranks ranks = {.count = 1};

/* 0 without a launcher. Slurm's comes last, because mpirun starts its own helpers with srun. */
static long launched_ranks(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *wanted = getenv("WEEDSIGHT_MPI");
    if (wanted && strcmp(wanted, "0") == 0)
        return 0;
    for (int i = 0; i < WS_COUNT(names); i++) {
        const char *count = getenv(names[i]);
        if (count)
            return strtol(count, NULL, 10);
    }
    return 0;
}

static ws_status open_module(long launched, ws_error *err)
{
    /* Open MPI's own modules look for its symbols among the global ones. */
    void *module = dlopen("weedsight-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    const cli_mpi *found = module ? dlsym(module, "cli_mpi_module") : NULL;
    if (!found || strcmp(found->version, WS_VERSION) != 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "started as one of %ld ranks, but without MPI (%s); build with MPI installed, or set "
                       "WEEDSIGHT_MPI=0 if each rank has its own output",
                       launched, found ? "weedsight-mpi.so is of another version" : dlerror());
    mpi = found;
    return WS_OK;
}

static uint64_t stamp_of_command(int argc, char **argv)
{
    char folder[PATH_MAX];
    uint64_t stamp = ws_stamp_text(0, getcwd(folder, sizeof folder) ? folder : "");
    for (int i = 1; i < argc; i++)
        stamp = ws_stamp_text(stamp, argv[i]);
    return stamp;
}

ws_status cli_launch_begin(int argc, char **argv, cli_launch *launch, ws_error *err)
{
    const long launched = launched_ranks();
    *launch = (cli_launch){launched == 1 ? &ranks : NULL, ws_cpu_count()};
    if (launched <= 1)
        return WS_OK;
    WS_TRY(open_module(launched, err));
    const bool threads = mpi->join(&ranks, &launch->cores);
    if (ranks.count == 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "started as one of %ld ranks, but MPI sees no others; try 'srun --mpi=pmix', or the "
                       "mpirun of the MPI that Weedsight was built with",
                       launched);
    if (!threads)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this MPI lacks MPI_THREAD_SERIALIZED; build with another");
    if (mpi->same(stamp_of_command(argc, argv)))
        launch->ranks = &ranks;
    return WS_OK;
}

void cli_launch_end(const ws_error *err)
{
    if (mpi)
        mpi->leave(err);
}
