/* The man page and the completion script, made from the commands' declarations. Both go to standard output.
 */
#ifndef WS_CLI_COMMON_MANUAL_H
#define WS_CLI_COMMON_MANUAL_H

#include "cli/common/command.h"

void cli_man_page(const cli_command *const *commands, int count);
void cli_bash_completion(const cli_command *const *commands, int count);

#endif
