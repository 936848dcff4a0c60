/* Loading and timing what `weigh` runs. */
#ifndef WS_CLI_PICTURES_WEIGH_SETUP_H
#define WS_CLI_PICTURES_WEIGH_SETUP_H

#include <weedsight/bench.h>

#include "cli/common/console.h"
#include "vision/dose/frame_doses.h"

/* Refuses a model for another task. The caller frees it, on failure too. */
ws_status cli_model_load_for(const char *path, ws_model_task task, ws_model **model, ws_error *err);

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

#endif
