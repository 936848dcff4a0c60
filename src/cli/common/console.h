/* What commands say, and Ctrl-C. Users' text may go straight into these: it is escaped on the way out. */
#ifndef WS_CLI_COMMON_CONSOLE_H
#define WS_CLI_COMMON_CONSOLE_H

#include <stdatomic.h>

#include "base/json.h"
#include "base/progress.h"
#include "cli/common/command.h"

/* One line of results on standard output, or nothing under --json. Adds the newline; "%s", "" is a blank one.
 */
void cli_print(const cli_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* One line on standard error, above the progress bar, from any thread. A warning starts with "weedsight:
 * warning: ". */
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Draws a bar with the time left, if standard error is a terminal; cheap enough to call for every item.
 * `fraction` is 0 to 1, or negative where the end is unknown. The text follows the bar: "12 of 60 images".
 * The clock starts at the first call. Any other output wipes the bar, and so does the command's end. */
void cli_progress(double fraction, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Wipes the bar, so that the next one starts a new clock. */
void cli_progress_end(void);

/* From now on nothing is printed, on standard output or by the functions above. */
void cli_mute(void);

/* Null unless finite. */
json_t *cli_json_number(double value);

/* From now on the program ends with "out of memory" if jansson gets none. Its values would otherwise lack
 * parts without a word, and its parser can crash. Every file is safe against a sudden end. */
void cli_json_needs_memory(bool json_output);

/* From now on Ctrl-C and SIGTERM set the returned flag. A second one ends the program at once. */
const atomic_bool *cli_catch_interrupt(void);

/* Shows progress and notes on standard error, and catches Ctrl-C. */
ws_progress cli_follow(void);

/* Sets *folder to `chosen` or, if that is NULL, to a new folder runs/COMMAND-N. Creates it either way. The
 * text holds until the next call. Tell the user the folder with the results. */
ws_status cli_output_folder(const char *chosen, const char *command, const char **folder, ws_error *err);
/* Removes that new folder if nothing was put in it. */
void cli_drop_empty_output(void);

#endif
