/* What the commands that train, quantise and score models share. */
#ifndef WS_CLI_COMMON_TRAIN_COMMON_H
#define WS_CLI_COMMON_TRAIN_COMMON_H

#include "cli/common/console.h"
#include "report/segment_report.h"
#include "train/segment/quantize.h"

/* Sets *path to `chosen` or, if that is NULL, to model.onnx in a new folder under runs/. The text holds until
 * the next call. */
ws_status cli_model_output(const char *chosen, const char *command, const char **path, ws_error *err);

/* Adds the data set's name and every score to a JSON object. */
void cli_scores_json(const ws_scored *result, json_t *object);
void cli_metric_print(const cli_call *call, const ws_metric *metric);
void cli_scores_table(const cli_call *call, const ws_scored *result);

/* Says how a model's threshold was chosen, with a warning if it cannot be relied on, and adds it to the JSON.
 */
void cli_threshold_show(cli_call *call, const ws_threshold *threshold);
/* The same for what int8 cost. */
void cli_quantized_show(cli_call *call, const ws_quantized *result, json_t *object);

#endif
