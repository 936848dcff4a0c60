/* What the commands that train, quantise and score models share. */
#ifndef WS_CLI_TRAIN_COMMON_H
#define WS_CLI_TRAIN_COMMON_H

#include "cli/console.h"
#include "train/report.h"

/* Shows progress and notes on standard error, and catches Ctrl-C. */
ws_watch cli_watch(void);

/* Sets *path to `chosen` or, if that is NULL, to model.onnx in a new folder under runs/. The text holds until
 * the next call. */
ws_status cli_model_output(const char *chosen, const char *command, const char **path, ws_error *err);

/* Adds the data set's name and every score to a JSON object. */
void cli_scores_json(const ws_scored *result, json_t *object);
void cli_scores_table(const cli_call *call, const ws_scored *result);

#endif
