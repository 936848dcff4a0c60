/* How `run` and `replay` end. */
#ifndef WS_CLI_MACHINE_PASS_SUMMARY_H
#define WS_CLI_MACHINE_PASS_SUMMARY_H

#include <weedsight/control.h>

#include "cli/common/command.h"

/* `folder` may be NULL. */
void cli_show_pass(cli_call *call, const ws_pass_summary *summary, const char *folder);
/* On standard error, each with its remedy. */
void cli_tell_warnings(uint64_t warnings);
/* Puts all of a pass's warnings into the result, and tells those that have not been `told`. */
void cli_show_warnings(cli_call *call, uint64_t warnings, uint64_t told);

#endif
