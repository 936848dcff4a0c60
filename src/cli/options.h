/* From a command's declaration to parsed arguments and help. */
#ifndef WS_CLI_OPTIONS_H
#define WS_CLI_OPTIONS_H

#include "cli/command.h"

/* The options that every command has. */
typedef struct cli_common {
    int threads;
    bool json, help;
} cli_common;

/* The command's own options, then the common ones. */
int cli_option_count(const cli_command *command);
const cli_option *cli_option_at(const cli_command *command, int index);
/* Writes "a, b or c" and returns `out`. */
const char *cli_list_choices(const char *const *choices, char *out, size_t size);

/* argv[0] is the command's last word. `settings` and `common` start zeroed. Reorders argv, and sets the
 * call's operands to its tail. With --help, nothing has to be present. */
ws_status cli_parse(const cli_command *command, int argc, char **argv, void *settings, cli_common *common,
                    cli_call *call, ws_error *err);

/* Finds what a mistyped word was meant to be. Start with {.typed = WORD}; `best` stays NULL if nothing is
 * close. */
typedef struct cli_guess {
    const char *typed, *best;
    int distance;
} cli_guess;

void cli_guess_consider(cli_guess *guess, const char *candidate);

void cli_help(const cli_command *command);
void cli_overview(const cli_command *const *commands, int count, FILE *stream);

#endif
