/* Scoring a weight model, and showing the scores. */
#ifndef WS_CLI_PICTURES_WEIGH_SCORES_H
#define WS_CLI_PICTURES_WEIGH_SCORES_H

#include "cli/common/console.h"
#include "eval/weigh_eval.h"

/* Prints the tables, and adds the same to a JSON object. */
void cli_weigh_result_show(const cli_call *call, const ws_weigh_result *result, json_t *object);

/* For operands MODEL DATA. `detector` and `report` may be NULL. */
ws_status cli_weigh_eval(cli_call *call, const ws_model *model, const char *detector,
                         ws_weigh_scoring scoring, const char *report, ws_error *err);

#endif
