/* What the commands that train share. */
#ifndef WS_CLI_TRAINING_TRAIN_H
#define WS_CLI_TRAINING_TRAIN_H

#include "cli/common/train_common.h"
#include "eval/agreement.h"
#include "train/segment/segment.h"

enum { CLI_MAX_DATA_SETS = 64 };

/* The first member of those commands' settings. */
typedef struct cli_training {
    ws_training training;
    double minutes, aside_percent;
    const char *weights, *scales;
    int borders;
    bool fp32, float_only;
    double weight_values[CLI_MAX_DATA_SETS], scale_values[CLI_MAX_DATA_SETS];
} cli_training;

/* Bases: the options of any training, and with them those of training on a corpus of whole images. */
extern const cli_command cli_training_any, cli_training_on_images;

/* Moves what the bases' options and the operands say into chosen->training, which then points into `chosen`
 * and `call`. */
ws_status cli_training_gather(const cli_call *call, cli_training *chosen, ws_error *err);
/* Without an output, chooses one in runs/COMMAND-N. */
ws_status cli_training_output(const char *command, ws_training *training, ws_error *err);
void cli_history_show(cli_call *call, const ws_history *history);
void cli_files_show(cli_call *call, const ws_training *training, const char *float_model, const char *report);

/* The rest is for the commands that take the options of "train segment". */

/* Gathers, and fills in all that is left of chosen->training. */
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
