/* What the dataset commands share. */
#ifndef WS_CLI_DATA_DATASET_H
#define WS_CLI_DATA_DATASET_H

#include "cli/common/console.h"
#include "data/sets/export.h"

/* The start of their settings. */
typedef struct cli_dataset_settings {
    const char *output;
    cli_list crop, weed, soil, unlabelled;
} cli_dataset_settings;

/* Not a command, but the `base` of those that read a data set. */
extern const cli_command cli_dataset_base;

typedef ws_status cli_dataset_fn(cli_call *call, const void *settings, const ws_dataset *dataset,
                                 const ws_job *job, ws_error *err);

/* Opens the first operand, and runs `work` on it. */
ws_status cli_dataset_run(cli_call *call, const void *settings, cli_dataset_fn *work, ws_error *err);

/* Writes the set to `folder`, and says what went where. */
ws_status cli_dataset_write(cli_call *call, const ws_dataset *dataset, const ws_export_options *written,
                            const char *folder, const ws_job *job, ws_error *err);

#endif
