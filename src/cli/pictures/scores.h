/* Showing how good a detector or a weight model is. */
#ifndef WS_CLI_PICTURES_SCORES_H
#define WS_CLI_PICTURES_SCORES_H

#include "cli/common/console.h"
#include "eval/detect_eval.h"
#include "eval/weigh_eval.h"
#include "train/detect/detect_int8.h"

/* Each prints, and adds to a JSON object. */
void cli_detect_scores_show(const cli_call *call, const ws_detect_scored *result, json_t *object);
void cli_detect_quantized_show(const cli_call *call, const ws_detect_quantized *result, json_t *object);

/* What "eval" does for a detector. `report` is the HTML file to write, or NULL. */
ws_status cli_detect_eval(cli_call *call, const ws_model *model, const ws_detect_scoring *scoring,
                          const char *report, ws_error *err);

/* Prints the tables, and adds the same to a JSON object. */
void cli_weigh_result_show(const cli_call *call, const ws_weigh_result *result, json_t *object);

/* For operands MODEL DATA. `detector` and `report` may be NULL. */
ws_status cli_weigh_eval(cli_call *call, const ws_model *model, const char *detector,
                         ws_weigh_scoring scoring, const char *report, ws_error *err);

#endif
