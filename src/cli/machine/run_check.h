/* The two things that `run` does without a pass. */
#ifndef WS_CLI_MACHINE_RUN_CHECK_H
#define WS_CLI_MACHINE_RUN_CHECK_H

#include "cli/common/command.h"
#include "machine/config/machine_file.h"

/* --check */
ws_status cli_run_check(cli_call *call, const ws_machine_file *file, ws_error *err);
/* --make-safe, which does what it can with a file that has mistakes. */
ws_status cli_run_make_safe(const char *path, ws_error *err);

#endif
