/* Weight models in the commands that use, score and time them. */
#ifndef WS_CLI_WEIGH_COMMON_H
#define WS_CLI_WEIGH_COMMON_H

#include <weedsight/bench.h>

#include "cli/console.h"
#include "train/weigh_eval.h"
#include "vision/survey.h"

/* The files behind a survey. Start with {0}. */
typedef struct cli_survey {
    ws_survey_setup setup;
    ws_model *models[WS_MAX_SPECIES], *detector;
    ws_product *product;
} cli_survey;

/* `detector` and `product` may be NULL. The caller frees `survey`, on failure too. */
ws_status cli_survey_load(cli_survey *survey, cli_list models, const char *detector, const char *product,
                          ws_error *err);
void cli_survey_free(cli_survey *survey);

/* Times the picture at `path`, with its depth and boxes, into result->frame. */
ws_status cli_survey_time(const cli_call *call, const cli_survey *survey, const char *path, double seconds,
                          ws_bench_result *result, ws_error *err);

/* Prints the tables, and adds the same to a JSON object. */
void cli_weigh_result_show(const cli_call *call, const ws_weigh_result *result, json_t *object);

/* For operands MODEL DATA. `detector` and `report` may be NULL. */
ws_status cli_weigh_eval(cli_call *call, const ws_model *model, const char *detector,
                         ws_weigh_scoring scoring, const char *report, ws_error *err);

#endif
