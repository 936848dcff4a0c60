/* Weight models in the commands that score and time any model. */
#ifndef WS_CLI_WEIGH_SCORES_H
#define WS_CLI_WEIGH_SCORES_H

#include "cli/console.h"
#include "train/weigh_eval.h"

/* Loads a model that must have this task. The caller frees it, on failure too. */
ws_status cli_model_for(const char *path, ws_model_task task, ws_model **model, ws_error *err);

/* Prints the tables, and adds the same to a JSON object. */
void cli_weigh_result_show(const cli_call *call, const ws_weigh_result *result, json_t *object);

typedef struct cli_weigh_evaluation {
    const char *path, *data; /* of the model and of the plants */
    const char *detector;    /* NULL for the true boxes */
    double min_score;
    const char *report; /* or NULL */
} cli_weigh_evaluation;

ws_status cli_eval_weigh(cli_call *call, const ws_model *model, const cli_weigh_evaluation *asked,
                         ws_error *err);

#endif
