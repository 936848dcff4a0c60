/* What the commands that take the options of "train segment" share with it. */
#ifndef WS_CLI_TRAIN_H
#define WS_CLI_TRAIN_H

#include "cli/train_common.h"
#include "train/agreement.h"
#include "train/segment.h"

enum { CLI_MAX_DATA_SETS = 64 };

/* The first member of those commands' settings. */
typedef struct cli_training {
    ws_training training;
    double minutes, aside_percent;
    const char *weights;
    int borders;
    bool fp32, float_only;
    double weight_values[CLI_MAX_DATA_SETS];
} cli_training;

/* Fills in the rest of chosen->training, which then points into `chosen` and `call`. */
ws_status cli_training_complete(const cli_call *call, cli_training *chosen, ws_error *err);

/* Trains one model, into runs/COMMAND-N if it has no output, and shows the result. The caller frees
 * trained->memory, on failure too. */
ws_status cli_training_run(cli_call *call, const char *command, ws_training *training, ws_trained *trained,
                           ws_error *err);

/* Shows the scores, and puts them under "results". */
void cli_results_show(cli_call *call, const ws_scored *results, int count);
/* Shows how far `who` agree, and puts it under "agreement". */
void cli_agreement_show(cli_call *call, const char *who, const ws_agreement *agreement);

#endif
