/* What the commands that run a model over many inputs share. */
#ifndef WS_CLI_COMMON_BATCH_H
#define WS_CLI_COMMON_BATCH_H

#include <weedsight/model.h>

#include "base/path.h"
#include "batch/batch.h"
#include "cli/common/console.h"

/* Start with {0}. */
typedef struct cli_batch {
    ws_inputs inputs;
    ws_batch_options options; /* `overlays` is the caller's to set */
    ws_batch_totals totals;
    double start_s, seconds;
    ws_path folder;
    bool fresh; /* the folder was made for this run */
} cli_batch;

/* For settings with `const char *output`, `bool no_overlays` and `double mm_per_pixel`. */
/* clang-format off */
#define CLI_BATCH_OPTIONS(settings) \
    CLI_OUTPUT_OPTION(settings, output, "DIR", "the folder for the results (default: a new one under runs/)"), \
    {.name = "no-overlays", CLI_FIELD(settings, no_overlays), \
     .help = "leave out the overlays, to save time and space"}
#define CLI_GROUND_SCALE_OPTION(settings) \
    {.name = "mm-per-pixel", .value = "X", CLI_FIELD(settings, mm_per_pixel), \
     .min = 0.001, .max = 1000, \
     .help = "the pictures' ground scale, to show plants to the model at the size that it learnt"}
#define CLI_MIN_SCORE_OPTION(settings, text) \
    {.name = "min-score", .value = "S", CLI_FIELD(settings, min_score), .min = WS_LEAST_SCORE, .max = 1, .help = (text)}
/* clang-format on */

/* Other commands take the model first, so people put it among the inputs. */
ws_status cli_batch_check_operands(const cli_call *call, ws_error *err);

typedef ws_status cli_batch_fn(cli_call *call, const void *settings, const ws_model *model, cli_batch *batch,
                               ws_error *err);
/* Calls `run` with the model at `path`, which must be for `task`, and an empty batch. Frees both. `crop` may
 * be NULL. */
ws_status cli_batch_with_model(cli_call *call, const char *path, const char *crop, ws_model_task task,
                               cli_batch_fn *run, const void *settings, ws_error *err);
/* Warns if a ground scale was given that the model cannot use. */
void cli_ground_scale_warn(const char *path, const ws_model *model, double mm_per_pixel);

/* Asks for a ground scale if some pictures were shrunk much without one, and counts them in the result. */
void cli_shrunk_warn(cli_call *call, const ws_model *model, int64_t shrunk);

/* Collects the operands, makes the output folder and fills in the options. The caller frees `batch`, on
 * failure too. */
ws_status cli_batch_begin(cli_call *call, const char *command, const char *output, cli_batch *batch,
                          ws_error *err);
void cli_batch_free(cli_batch *batch);
/* Puts the totals in the result. Passes on the run's `status`, or fails if any input did. */
ws_status cli_batch_end(cli_call *call, cli_batch *batch, ws_status status, ws_error *err);

#endif
