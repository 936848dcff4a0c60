/* How `run` and `replay` end. */
#ifndef WS_CLI_MACHINE_PASS_SUMMARY_H
#define WS_CLI_MACHINE_PASS_SUMMARY_H

#include <weedsight/control.h>

#include "cli/common/command.h"

/* `folder` may be NULL. */
void cli_show_pass(cli_call *call, const ws_pass_summary *summary, const char *folder);

#endif
