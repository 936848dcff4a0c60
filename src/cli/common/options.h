/* From a command's declaration to parsed arguments and help. */
#ifndef WS_CLI_COMMON_OPTIONS_H
#define WS_CLI_COMMON_OPTIONS_H

#include "base/words.h"
#include <weedsight/processor.h>

#include "cli/common/command.h"

/* The options that every command has. */
typedef struct cli_common {
    int threads;
    ws_processor processor;
    bool json, help;
} cli_common;

/* The command's own options, then the common ones. */
int cli_option_count(const cli_command *command);
int cli_own_option_count(const cli_command *command);
const cli_option *cli_option_at(const cli_command *command, int index);

/* argv[0] is the command's last word. `settings` and `common` start zeroed. Reorders argv, and sets the
 * call's operands to its tail. With --help, nothing has to be present. */
ws_status cli_parse(const cli_command *command, int argc, char **argv, void *settings, cli_common *common,
                    cli_call *call, ws_error *err);

/* For cli_call's `stamp`. */
uint64_t cli_options_stamp(const cli_command *command, const void *settings);

typedef struct cli_help_text {
    char text[1024];
} cli_help_text;

/* With its choices and its default. */
cli_help_text cli_option_help(const cli_option *option);
void cli_help(const cli_command *command);
void cli_overview(const cli_command *const *commands, int count, FILE *stream);

/* The man page and the completion script. Both go to standard output. */
void cli_man_page(const cli_command *const *commands, int count);
void cli_bash_completion(const cli_command *const *commands, int count);

#endif
